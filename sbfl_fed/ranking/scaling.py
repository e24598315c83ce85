"""Min-max scaling (FEDRak, Eq. 4 and 5)."""

import numpy as np

from sbfl_fed.spectra.spectrum import Values


def min_max(values: Values, low: float | None = None, high: float | None = None) -> Values:
    """Map `low` to 0 and `high` to 1. They default to the values' own extremes; a constant becomes 0."""
    if not len(values):
        return values
    low = float(values.min()) if low is None else low
    high = float(values.max()) if high is None else high
    scaled: Values = np.clip((values - low) / (high - low), 0, 1) if high > low else np.zeros(len(values))
    return scaled


def log_scaled(counts: Values, high: float) -> Values:
    """Counts from 1 to `high`, as 0 to 1."""
    return min_max(np.log(np.maximum(counts, 1)), 0, float(np.log(high)))


def log_ochiai(scores: Values) -> Values:
    return min_max(np.log(scores), -5, 0)


def standing(scores: Values) -> Values:
    """1 for the highest score, falling to 0 at the thousandth. Ties share their middle place."""
    ascending = np.sort(scores)
    middle = (np.searchsorted(ascending, scores) + np.searchsorted(ascending, scores, "right")) / 2
    return 1 - log_scaled(len(scores) - middle + 0.5, 1000)
