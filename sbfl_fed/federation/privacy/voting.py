"""Private votes for the columns of a table that best foretell its defects.

A small table's gradient is lost in its noise, because every column takes a share of ε. Picking one costs far less.
"""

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
    """Casts `VOTES` noisy votes, each for the column that best tells defective rows from clean ones.

    A vote is "up" if defective rows have the higher values in its column, and "down" if they have the lower. The result
    has one value for each column: (up votes − down votes) / `VOTES`, times the noised number of rows.
    """
    scores = concordance(values, labels)
    candidates = np.concatenate([scores, -scores])  # every column's "up", then every column's "down"
    # One row moves a true score by at most `GRID`. `concordance` rounds down to an integer, which can add one more.
    votes = [noisy_best(candidates, GRID + 1, budget.epsilon / VOTES) for _ in range(VOTES)]
    up, down = np.split(np.bincount(votes, minlength=len(candidates)), 2)
    return Release((up - down) * budget.count / VOTES, budget.count)


def concordance(values: Floats, labels: Floats) -> Integers:
    """Scores each column by comparing every defective row with every clean one.

    The score is the number of pairs in which the defective row is higher, less the number in which it is lower, divided
    by the number of rows. One row moves that by at most 1. It is returned times `GRID`, rounded down to an integer.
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
