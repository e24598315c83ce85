"""The Laplace mechanism over a sum of clipped gradients.

Gradients are moved onto an integer grid before they are added up, and OpenDP draws exact discrete Laplace noise. The
sensitivity therefore holds to the last unit, and the low bits of a float reveal nothing (Mironov 2012).
"""

import math

import numpy as np
from numpy.typing import NDArray
from opendp.domains import atom_domain, vector_domain
from opendp.measurements import make_laplace
from opendp.metrics import l1_distance
from opendp.mod import enable_features

from sbfl_fed.federation.arrays import Floats

Integers = NDArray[np.int64]

GRID = 2**20  # units in one clipping bound


def clip_to_grid(gradients: Floats, clip: float) -> Integers:
    """Each row as whole units, with an L1 norm of at most `GRID`. A row that is not finite counts as zero."""
    with np.errstate(over="ignore", invalid="ignore"):
        gradients = np.asarray(gradients, dtype=np.float64)
        norms = np.abs(gradients).sum(axis=1, keepdims=True)
        shares: Floats = np.where(np.isfinite(norms), gradients / np.maximum(norms, clip), 0.0)
    # Truncation only shrinks, and the float error in `shares` is far below the one unit that would break the bound.
    return np.trunc(shares * GRID).astype(np.int64)


def add_noise(values: Integers, sensitivity: int, epsilon: float) -> Integers:
    """ε-differentially private, if one record moves `values` by at most `sensitivity` in L1. Infinite ε adds none."""
    if not epsilon > 0:
        raise ValueError(f"epsilon must be above 0, not {epsilon}")
    if math.isinf(epsilon):
        return values
    enable_features("contrib")
    scale = math.nextafter(sensitivity / epsilon, math.inf)
    mechanism = make_laplace(vector_domain(atom_domain(T="i64")), l1_distance(T="i64"), scale=scale)
    return np.array(mechanism(values.tolist()), dtype=np.int64)


def noised_sum(gradients: Floats, clip: float, epsilon: float, *, sensitivity: int = 1) -> Floats:
    """The sum of the rows, each clipped to an L1 norm of `clip`, plus noise of scale `sensitivity × clip / ε`.

    `sensitivity` is 1 if a record adds or removes one row of `gradients`, and 2 if it can change one.
    """
    units = add_noise(clip_to_grid(gradients, clip).sum(axis=0), sensitivity * GRID, epsilon)
    return units.astype(np.float64) * (clip / GRID)


def noised_count(count: int, epsilon: float) -> int:
    """The count plus noise of scale 1 / ε. It may be negative."""
    return int(add_noise(np.array([count], dtype=np.int64), 1, epsilon)[0])
