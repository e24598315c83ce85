"""Finds the smallest set of recent edits whose undoing cures each failure, and gives it as a patch."""
