"""A manifest of real bugs from large projects. README.md says how it was made."""
