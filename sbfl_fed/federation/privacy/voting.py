"""Private votes for the columns of a table that best foretell its defects."""

import math

import numpy as np
from opendp.domains import atom_domain, vector_domain
from opendp.measurements import make_noisy_max
from opendp.measures import max_divergence
from opendp.metrics import linf_distance
from opendp.mod import enable_features

from sbfl_fed.federation.arrays import Floats
from sbfl_fed.federation.privacy.laplace import GRID, Integers
from sbfl_fed.federation.privacy.releases import Budget, Release

VOTES = 3


def release_votes(values: Floats, labels: Floats, budget: Budget) -> Release:
    """Votes for the columns that best tell defective rows from clean ones: up if high values do, and down if low.

    The total is each column's share of the votes, times the count. The noise in a vote grows with the logarithm of the
    number of columns, where that in a sum grows with the number itself.
    """
    scores = concordance(values, labels)
    candidates = np.concatenate([scores, -scores])
    # Rounding a score down to the grid adds one unit to its sensitivity.
    votes = [noisy_best(candidates, GRID + 1, budget.epsilon / VOTES) for _ in range(VOTES)]
    up, down = np.split(np.bincount(votes, minlength=len(candidates)), 2)
    return Release((up - down) * budget.count / VOTES, budget.count)


def concordance(values: Floats, labels: Floats) -> Integers:
    """Scores each column on the grid: pairs in which the defective row is higher, less those in which it is lower.

    The difference is divided by the number of rows, so that adding or removing one row moves it by at most `GRID`.
    """
    scores = []
    for column in values.T:
        present = ~np.isnan(column)
        defective, clean = column[present & (labels == 1)], np.sort(column[present & (labels == 0)])
        higher = clean.searchsorted(defective, "left")
        lower = len(clean) - clean.searchsorted(defective, "right")
        scores.append(int((higher - lower).sum()) * GRID // max(len(values), 1))
    return np.array(scores, dtype=np.int64)


def noisy_best(scores: Integers, sensitivity: int, epsilon: float) -> int:
    """The position of a high score, by permute-and-flip (McKenna and Sheldon 2020).

    ε-differentially private, if one record moves each score by at most `sensitivity`.
    """
    if math.isinf(epsilon):
        return int(scores.argmax())
    enable_features("contrib")
    scale = math.nextafter(2 * sensitivity / epsilon, math.inf)
    mechanism = make_noisy_max(vector_domain(atom_domain(T="i64")), linf_distance(T="i64"), max_divergence(), scale)
    return int(mechanism(scores.tolist()))
