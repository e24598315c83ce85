"""The user's project: its settings, its own code, its state folder and its git history."""
