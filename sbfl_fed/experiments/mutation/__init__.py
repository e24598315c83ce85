"""Mutants of a project's statements, and probing suspects with them."""
