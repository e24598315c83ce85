"""Puts metrics of any kind and scale on one footing, without looking at labels."""

import numpy as np

from sbfl_fed.tables.table import Floats, Table

SAMPLE = 20_000  # rows that suffice to describe a column
TRAITS = ("any", "typical", "like size", "much like size", "tied", "zero", "whole", "spread", "large")


def quantiles(values: Floats) -> Floats:
    """Each value's place in its column, from 0 to 1. Ties share the middle place, and a missing value gets 0.5."""
    places = np.full(values.shape, 0.5, order="F")
    for column, place in zip(values.T, places.T, strict=True):
        known = ~np.isnan(column)
        _, level, counts = np.unique(column[known], return_inverse=True, return_counts=True)
        place[known] = ((counts.cumsum() - counts / 2) / max(counts.sum(), 1))[level]
    return places


def ranks(values: Floats) -> Floats:
    """Quantiles with mean 0 and, without ties, variance 1."""
    places = quantiles(values)
    places -= 0.5
    places *= np.sqrt(12)
    return places


def traits(table: Table, ranked: Floats) -> Floats:
    """Describes each column by `TRAITS`, which need no name. A constant column has none."""
    rows = np.random.default_rng(0).choice(len(table), min(len(table), SAMPLE), replace=False)
    values, ranked = np.nan_to_num(table.values[rows]).clip(-1e100, 1e100), ranked[rows]
    varies = np.ptp(ranked, axis=0) > 0
    unit = ranked / np.maximum(np.linalg.norm(ranked, axis=0), 1e-9)
    lines = table.lines
    size = ranked.sum(axis=1) if lines is None else ranks(lines[rows, None])[:, 0]
    like_size = unit.T @ size / max(float(np.linalg.norm(size)), 1e-9)
    magnitude = np.abs(values).mean(axis=0)
    described = [
        np.ones(len(varies)),
        2 * unit.T @ unit.sum(axis=1) / max(varies.sum(), 1),
        like_size,
        like_size * np.abs(like_size),
        [np.unique(column, return_counts=True)[1].max() / len(rows) for column in ranked.T],
        (values == 0).mean(axis=0),
        (values % 1 == 0).all(axis=0),
        np.tanh(values.std(axis=0) / np.maximum(2 * magnitude, 1e-9)),
        np.tanh(np.log1p(magnitude) / 4),
    ]
    return np.asarray(np.array(described).T * varies[:, None])
