"""Reads spectra from files: saved runs, and the output of other tools."""
