"""The team server and its members."""
