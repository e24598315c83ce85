"""Differential privacy for what a member releases."""
