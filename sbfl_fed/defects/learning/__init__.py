"""Defect models: learners, meta-training and evaluation."""
