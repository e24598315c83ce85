"""`--fedrak-deep`: reruns pytest's tests in confined workers, for `sbfl_fed.experiments.mutation`."""
