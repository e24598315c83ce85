"""Fault localization and defect prediction.

PYTEST_DONT_REWRITE
"""
