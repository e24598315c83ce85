"""Trains ranking weights from nothing, as the shipped ones are."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from sbfl_fed.ranking.selection import select_features
from sbfl_fed.ranking.signals import MUTANT_FAMILY, NAMES, in_families
from sbfl_fed.spectra.spectrum import Values
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.gradient import fit_gradient
from sbfl_fed.tuning.search import TRAINING_RIVALS, contenders, search_weights

PENALTY = 3.0  # on the squared weights
TOLERANCE = 0.3
CHANGE_PENALTY = 0.1
CLOSE_RIVALS = 30

# Corpora of reverted functions hold no faulty constant, which says nothing about real projects. So this
# weight is set, not learned: a constant gets a quarter of the odds of the statement that reads it.
CONSTANT_WEIGHT = -1.4
CONSTANT = NAMES.index("constant")
# Too few recorded bugs have a `__repr__` near the top to learn this one from.
UNASKED_WEIGHT = -2.0

# Of every six failures that follow edits, one is taken to have an older cause.
RECENT_FOR_EACH_UNRELATED = 5


class Examples(NamedTuple):
    """The same faults with no edit known, as one of several recent edits, and beside unrelated edits."""

    plain: Sequence[Fault]
    recent: Sequence[Fault] = ()
    unrelated: Sequence[Fault] = ()


def train_weights(
    examples: Examples, *, without: Collection[str] = (), select: bool = True, search: bool = True
) -> Values:
    """Select signals, fit by gradient, refine by Spider Monkey Optimization, then weigh recent edits."""
    untrained = np.zeros(len(NAMES))
    faults = [contenders(_without_constants(fault), untrained, TRAINING_RIVALS) for fault in examples.plain]
    free = ~in_families("changes", "constants", MUTANT_FAMILY) & np.array([name not in without for name in NAMES])
    close = [contenders(fault, untrained, CLOSE_RIVALS) for fault in faults]
    if select:
        free &= select_features(
            np.concatenate([f.values for f in close], dtype=float), np.concatenate([f.faulty for f in close])
        )
    # A signal that varies little between close rivals needs a large weight to count at all.
    deviations = np.sqrt(np.mean([fault.values.var(axis=0, dtype=float) for fault in close], axis=0)) + 0.02
    vector = fit_gradient(faults, untrained, PENALTY * (deviations / 0.25) ** 1.5, free, TOLERANCE)
    if search:
        vector = search_weights(faults, vector, free)
    edited = list(examples.recent) * RECENT_FOR_EACH_UNRELATED + list(examples.unrelated)
    if edited:
        vector = fit_gradient(list(map(_without_constants, edited)), vector, CHANGE_PENALTY, in_families("changes"))
    vector[CONSTANT] = CONSTANT_WEIGHT
    vector[NAMES.index("runs_unasked")] = UNASKED_WEIGHT
    return vector


def _without_constants(fault: Fault) -> Fault:
    return fault.take((fault.values[:, CONSTANT] == 0) | fault.faulty)
