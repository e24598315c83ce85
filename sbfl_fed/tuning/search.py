"""Searching ρ's weights directly for rank quality, which has no gradient."""

from collections.abc import Sequence

import numpy as np

from sbfl_fed.spectra.spectrum import Mask, Values
from sbfl_fed.tuning.batch import Batch
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.gradient import fit_gradient
from sbfl_fed.tuning.quality import standings
from sbfl_fed.tuning.spider_monkey import Objective, minimize

RADIUS = 0.25  # how far each weight may move from the gradient fit
RIVALS, TRAINING_RIVALS = 40, 200  # for the search, and for a gradient fit
EVALUATIONS = 2000
DISTANCE_COST = 10.0  # in reciprocal ranks, for each unit of squared distance
PERSONAL_PENALTY = 8.0  # on the squared distance from the starting weights


def rank_objective(faults: Sequence[Fault], centre: Values, free: Mask) -> Objective:
    """The cost of changes to the `free` weights: lost reciprocal rank, plus a charge for straying from `centre`."""
    batch = Batch([contenders(fault, centre, RIVALS) for fault in faults])
    batch.recentre(centre, free)

    def cost(changes: Values) -> Values:
        above, tied, faulty = standings(batch, changes)
        reciprocal = 1 / (above + (tied + 1) / (faulty + 1))
        costs: Values = (1 - reciprocal).sum(axis=1) + DISTANCE_COST * (changes**2).sum(axis=1)
        return costs

    return cost


def search_weights(
    faults: Sequence[Fault], centre: Values, free: Mask, *, seed: int = 0, evaluations: int = EVALUATIONS
) -> Values:
    """Move the `free` weights, by at most RADIUS each, to where they rank the faults best."""
    bound = np.full(int(free.sum()), RADIUS)
    objective = rank_objective(faults, centre, free)
    change, _ = minimize(objective, -bound, bound, evaluations, seed=seed, start=np.zeros(len(bound)))
    found = centre.copy()
    found[free] += change
    return found


def personalise(start: Values, faults: Sequence[Fault], *, seed: int = 0) -> Values:
    """Weights near `start` that suit these faults: a gradient fit, then Spider Monkey Optimization."""
    faults = [contenders(fault, start, TRAINING_RIVALS) for fault in faults]
    varies = np.any([np.ptp(fault.values, axis=0) > 0 for fault in faults], axis=0)
    if not varies.any():
        return start
    return search_weights(faults, fit_gradient(faults, start, PERSONAL_PENALTY, varies), varies, seed=seed)


def contenders(fault: Fault, vector: Values, count: int) -> Fault:
    """The faulty suspects and the `count` best. A small change of weights cannot lift one from far down the list."""
    kept = fault.faulty.copy()
    kept[np.argsort(-(fault.values @ vector + np.log(fault.ochiai)), kind="stable")[:count]] = True
    return fault.take(kept)
