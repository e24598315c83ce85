"""A finished test run: its model, its archive, its history, and what changed since the last green one."""
