"""Chances, log-odds and the balance between defective and clean modules."""

import numpy as np

from sbfl_fed.defects.tables.table import Floats

USUAL_RATE = 0.2  # of defective modules, assumed until labels say otherwise
USUAL_RATE_ROWS = 10  # the number of labels that this assumption is worth


def sigmoid(scores: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(scores / 2))


def log_odds(chance: float | Floats) -> Floats:
    inside = np.clip(chance, 1e-9, 1 - 1e-9)
    return np.asarray(np.log(inside / (1 - inside)))


def rate_of_defects(labels: Floats) -> float:
    return float((labels.sum() + USUAL_RATE * USUAL_RATE_ROWS) / (len(labels) + USUAL_RATE_ROWS))


def class_shares(labels: Floats) -> Floats:
    """Row weights that give each class one half; zeros unless both are present."""
    defective, clean = labels.sum(), (1 - labels).sum()
    return np.where(labels == 1, 0.5 / defective, 0.5 / clean) if defective and clean else np.zeros(len(labels))
