"""The only place that touches Flower's internals. `tests/federation/test_flower.py` is the contract with them."""
