"""Gaussian feature selection (FEDRak, Eq. 1 to 3)."""

import numpy as np

from sbfl_fed.spectra.spectrum import Mask, Values

GRID_POINTS = 512
MIN_SEPARATION = 0.03
MIN_DEVIATION = 1e-3  # of the feature's range, so that a constant class still has a density


def gaussian_density(points: Values, mean: Values, deviation: Values) -> Values:
    """Eq. 1."""
    density: Values = np.exp(-0.5 * ((points - mean) / deviation) ** 2) / (deviation * np.sqrt(2 * np.pi))
    return density


def separation(values: Values, labels: Mask) -> Values:
    """For each column, the share of probability that the two classes' Gaussians do not have in common."""
    spread = np.ptp(values, axis=0)
    classes = [values[labels], values[~labels]]
    means = np.array([rows.mean(axis=0) for rows in classes])
    deviations = np.maximum([rows.std(axis=0) for rows in classes], MIN_DEVIATION * np.where(spread > 0, spread, 1))
    narrow = np.argmin(deviations, axis=0), np.arange(values.shape[1])
    # What they share lies under the narrower one. Each strip's probability is its width times the density (Eq. 3).
    offsets, width = np.linspace(-6, 6, GRID_POINTS, retstep=True)
    points = means[narrow] + offsets[:, None] * deviations[narrow]
    shared = np.minimum(*(gaussian_density(points, *moments) for moments in zip(means, deviations, strict=True)))
    distinct: Values = np.clip(1 - shared.sum(axis=0) * width * deviations[narrow], 0, 1)
    return distinct


def select_features(values: Values, labels: Mask, threshold: float = MIN_SEPARATION) -> Mask:
    """The columns that tell the classes apart. With one class only, there is no ground to drop any."""
    labels = np.asarray(labels, bool)
    if labels.all() or not labels.any():
        return np.ones(values.shape[1], bool)
    return separation(values, labels) >= threshold
