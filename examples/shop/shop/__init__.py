"""A small checkout library. Prices are in cents."""
