"""Reads Python source: its statements, words, names and classes, and how two versions differ."""
