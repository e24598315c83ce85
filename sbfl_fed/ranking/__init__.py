"""Formulas, signals and the prior ρ."""
