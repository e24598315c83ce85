"""Weights and gradients as flat arrays by name, which is how members with different features line up."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Named = dict[str, Floats]
Lists = dict[str, list[float]]

# Far above real values, and far below where arithmetic overflows.
LARGEST_WEIGHT = 1e3
LARGEST_SUM = 1e9


def from_lists(values: Mapping[str, Sequence[float]]) -> Named:
    return {name: np.array(array, dtype=np.float64) for name, array in values.items()}


def to_lists(values: Named) -> Lists:
    return {name: array.tolist() for name, array in values.items()}


def flatten(values: Named, like: Named) -> Floats:
    """One vector in the order of `like`, with zeros for the names that `values` lacks (FEDRak Eq. 15 to 20)."""
    return np.concatenate([values.get(name, np.zeros_like(array)) for name, array in like.items()])


def unflatten(vector: Floats, like: Named) -> Named:
    ends = np.cumsum([array.size for array in like.values()])
    return dict(zip(like, np.split(vector, ends[:-1]), strict=True))


def find_flaw(values: Named, like: Named, largest: float) -> str | None:
    """Why `values` cannot be used with a model shaped `like`. Never repeats text that came with `values`."""
    if not values:
        return "it holds no values"
    if not values.keys() <= like.keys():
        return "it names a feature that the model does not have"
    for name, array in values.items():
        if array.shape != like[name].shape:
            return f"{name} has the wrong shape: {array.size} values, not {like[name].size}"
        if not np.isfinite(array).all():
            return f"{name} holds NaN or infinity"
        if np.abs(array).max() > largest:
            return f"{name} holds a value above {largest:g}"
    return None
