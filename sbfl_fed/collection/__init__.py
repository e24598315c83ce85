"""Recording the lines that tests run. Nothing here imports NumPy."""
