"""Experiments that find the cause of a failure by rerunning tests. table.py lists them in the order in which they run.

Trials import the observers that live here, so this file imports nothing.
"""
