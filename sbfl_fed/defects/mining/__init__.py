"""Metric tables from git repositories."""
