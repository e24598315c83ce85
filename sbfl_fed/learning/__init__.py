"""The public home of the scikit-learn estimator. The models themselves are in `sbfl_fed.defects`."""
