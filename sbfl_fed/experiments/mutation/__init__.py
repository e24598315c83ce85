"""Mutants of a project's statements, and telling suspects apart by what their mutants do to the tests."""
