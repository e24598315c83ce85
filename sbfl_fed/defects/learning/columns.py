"""Puts metrics of any kind and scale on one footing, without looking at labels."""

import numpy as np

from sbfl_fed.defects.learning.learners import Indices
from sbfl_fed.defects.tables.table import Floats, Table
from sbfl_fed.defects.tables.vocabulary import size_column

SAMPLE = 20_000  # rows that suffice to describe a column
RANK_RANGE = 12**0.5
FEWEST_TO_COMPARE = 30
DISTINCT = 3.0  # standard errors, by which two projects' columns typically differ in their mean rank
TRAITS = ("any", "size", "typical", "like size", "much like size", "tied", "zero", "whole", "spread", "large")


def quantiles(values: Floats, among: Floats | None = None) -> Floats:
    """Each value's place in its column, from 0 to 1. Ties share the middle place, and a missing value gets 0.5."""
    places = np.full(values.shape, 0.5, order="F")
    for column, peers, place in zip(values.T, (values if among is None else among).T, places.T, strict=True):
        known, peers = ~np.isnan(column), np.sort(peers[~np.isnan(peers)])
        if len(peers):
            levels, level = np.unique(column[known], return_inverse=True)
            place[known] = (peers.searchsorted(levels) + peers.searchsorted(levels, "right"))[level] / (2 * len(peers))
    return places


def ranks(values: Floats, among: Floats | None = None) -> Floats:
    """Quantiles with mean 0 and, without ties, variance 1."""
    places = quantiles(values, among)
    places -= 0.5
    places *= RANK_RANGE
    return places


def on_scale_of(values: Floats, target: Floats) -> Floats:
    """Another project's values, each replaced by the target's at the same quantile.

    Values that could well be a sample of the target stay as they are.
    """
    if min(len(values), len(target)) < FEWEST_TO_COMPARE:
        return values
    shifts = (quantiles(values, among=target).mean(axis=0) - 0.5) * RANK_RANGE
    if np.sqrt((shifts**2).mean() / (1 / len(values) + 1 / len(target))) < DISTINCT:
        return values
    moved = values.copy()
    for column, places, peers in zip(moved.T, quantiles(values).T, target.T, strict=True):
        known, peers = ~np.isnan(column), np.sort(peers[~np.isnan(peers)])
        if len(peers):
            column[known] = peers[(places[known] * len(peers)).astype(np.intp)]
    return moved


def sample_rows(count: int, most: int = SAMPLE) -> Indices:
    return np.arange(count) if count <= most else np.random.default_rng(0).choice(count, most, replace=False)


def traits(table: Table, ranked: Floats) -> Floats:
    """Describes each column by `TRAITS`, which need no name. A constant column has none."""
    rows = sample_rows(len(table))
    values, ranked = np.nan_to_num(table.values[rows]).clip(-1e100, 1e100), ranked[rows]
    varies = np.ptp(ranked, axis=0) > 0
    unit = ranked / np.maximum(np.linalg.norm(ranked, axis=0), 1e-9)
    lines = table.lines
    size = ranked.sum(axis=1) if lines is None else ranks(lines[rows, None])[:, 0]
    like_size = unit.T @ size / max(float(np.linalg.norm(size)), 1e-9)
    magnitude = np.abs(values).mean(axis=0)
    described = [
        np.ones(len(varies)),
        (np.arange(len(varies)) == size_column(table.metrics)) * varies.sum() / 3,
        2 * unit.T @ unit.sum(axis=1) / max(int(varies.sum()), 1),
        like_size,
        like_size * np.abs(like_size),
        [np.unique(column, return_counts=True)[1].max() / len(rows) for column in ranked.T],
        (values == 0).mean(axis=0),
        (values % 1 == 0).all(axis=0),
        np.tanh(values.std(axis=0) / np.maximum(2 * magnitude, 1e-9)),
        np.tanh(np.log1p(magnitude) / 4),
    ]
    return np.asarray(np.array(described).T * varies[:, None])
