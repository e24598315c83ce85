"""Fitting weights by the likelihood that the faulty statements get the suspicion."""

from collections.abc import Sequence

import numpy as np

from sbfl_fed.ranking.prior import log_odds
from sbfl_fed.spectra.spectrum import Mask, Values
from sbfl_fed.tuning.faults import Batch, Fault

MAX_STEPS = 40


def shares(batch: Batch, vector: Values) -> tuple[Values, Values]:
    """Each suspect's share of its fault's suspicion, and the faulty suspects' total share for each fault."""
    logits = batch.logits(vector)
    odds = np.exp(np.maximum(logits - batch.spread(batch.highest(logits)), -500))
    each = odds / batch.spread(batch.sums(odds))
    return each, batch.sums(each * batch.faulty)


def _residuals(batch: Batch, each: Values, found: Values) -> Values:
    residuals: Values = each - each * batch.faulty / batch.spread(found)
    return residuals


def fault_gradients(faults: Sequence[Fault], vector: Values) -> Values:
    """Faults × signals: the gradient of each fault's loss, -log(the faulty statements' share). All lie in -1 to 1."""
    batch = Batch(faults)
    return batch.sums(batch.values.T * _residuals(batch, *shares(batch, vector))).T


def fit_gradient(faults: Sequence[Fault], start: Values, stiffness: float, free: Mask | None = None) -> Values:
    """Newton's method on the summed loss plus `stiffness`/2 × the squared distance from `start`.

    Only the `free` weights move.
    """
    free = np.ones(len(start), bool) if free is None else free
    batch = Batch(faults)
    batch.offsets, batch.values = batch.offsets + batch.values @ start, batch.values[:, free]

    def loss(change: Values) -> float:
        return float(stiffness / 2 * change @ change - np.log(shares(batch, change)[1]).sum())

    change = np.zeros(int(free.sum()))
    for _ in range(MAX_STEPS):
        each, found = shares(batch, change)
        gradient = _residuals(batch, each, found) @ batch.values + stiffness * change
        # The curvature of the normaliser alone bounds the loss's own, and is never negative.
        heavy = each > 1e-4
        means = np.add.reduceat(batch.values * each[:, None], batch.starts)
        spread = (batch.values[heavy] - np.repeat(means, batch.sizes, axis=0)[heavy]) * np.sqrt(each[heavy])[:, None]
        step = np.linalg.solve(spread.T @ spread + stiffness * np.eye(len(change)), gradient)
        before = loss(change)
        while loss(change - step) > before and np.abs(step).max() > 1e-6:
            step /= 2
        change -= step
        if gradient @ step < 1e-2:
            break
    fitted = start.copy()
    fitted[free] += change
    return fitted


def fit_calibration(each: Values, faulty: Mask) -> tuple[float, float]:
    """Logistic regression of being faulty on a share's log-odds, among the rows that a report could show."""
    shown = each >= 0.005
    design, line = np.column_stack([log_odds(each[shown]), np.ones(shown.sum())]), np.array([1.0, 0.0])
    for _ in range(MAX_STEPS):
        chance = 1 / (1 + np.exp(-design @ line))
        curvature = (design.T * chance * (1 - chance)) @ design + 1e-3 * np.eye(2)
        line -= np.linalg.solve(curvature, design.T @ (chance - faulty[shown]))
    return round(float(line[0]), 4), round(float(line[1]), 4)
