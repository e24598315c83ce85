"""The scripts that build the shipped weights. Run each from the top of the checkout, as `python -m training.NAME`."""
