"""Known faults, and fitting the ranking weights to them."""
