"""Finds the tests that break another by running before it, and those that another needs."""
