"""What `fedrak join` runs."""
