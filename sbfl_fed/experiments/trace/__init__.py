"""Follows a failing test line by line, for what flowed into its failure and the values on the way."""
