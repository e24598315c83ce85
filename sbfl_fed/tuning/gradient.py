"""Fitting weights by the likelihood that the faulty statements get the suspicion."""

from collections.abc import Sequence

import numpy as np

from sbfl_fed.ranking.prior import calibrated
from sbfl_fed.spectra.spectrum import Mask, Values
from sbfl_fed.tuning.batch import Batch
from sbfl_fed.tuning.faults import Fault

MAX_STEPS = 40
MAX_TOTAL = 0.97
SHARPNESSES = [step / 10 for step in range(5, 21)]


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


def fit_gradient(
    faults: Sequence[Fault], start: Values, penalty: float | Values, free: Mask | None = None, tolerance: float = 0
) -> Values:
    """Minimize, by Newton's method, the summed loss plus `penalty`/2 × the squared distance from `start`.

    Only the `free` weights move. With `tolerance` above 0 the loss is bounded (Zhang and Sabuncu 2018), so that
    faults that no weights could find do not sway the fit.
    """
    free = np.ones(len(start), bool) if free is None else free
    penalties = np.broadcast_to(penalty, start.shape)[free]
    batch = Batch(faults)
    batch.recentre(start, free)

    def loss(change: Values) -> float:
        found = shares(batch, change)[1]
        losses = (1 - found**tolerance) / tolerance if tolerance else -np.log(found)
        return float(penalties @ change**2 / 2 + losses.sum())

    change = np.zeros(int(free.sum()))
    for _ in range(MAX_STEPS):
        each, found = shares(batch, change)
        influence = batch.spread(found**tolerance)
        gradient = (influence * _residuals(batch, each, found)) @ batch.values + penalties * change
        # The curvature of the normaliser alone bounds the loss's own, and is never negative.
        heavy = each > 1e-4
        means = np.add.reduceat(batch.values * each[:, None], batch.starts)
        centred = batch.values[heavy] - np.repeat(means, batch.sizes, axis=0)[heavy]
        scaled = centred * np.sqrt(influence * each)[heavy, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalties), gradient)
        before = loss(change)
        while loss(change - step) > before and np.abs(step).max() > 1e-6:
            step /= 2
        change -= step
        if gradient @ step < 1e-2:
            break
    fitted = start.copy()
    fitted[free] += change
    return fitted


def fit_calibration(lists: Sequence[tuple[Values, Mask]]) -> tuple[float, float]:
    """From each held-out fault's shares and faulty suspects: the calibration with the least squared error."""

    def error(sharpness: float) -> float:
        return float(sum(((calibrated(each, (sharpness, MAX_TOTAL)) - faulty) ** 2).sum() for each, faulty in lists))

    return min(SHARPNESSES, key=error), MAX_TOTAL
