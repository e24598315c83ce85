"""Trains ranking weights from nothing, as the shipped ones are."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from sbfl_fed.ranking.selection import select_features
from sbfl_fed.ranking.signals import FAMILIES, NAMES
from sbfl_fed.spectra.spectrum import Mask, Values
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.gradient import fit_gradient
from sbfl_fed.tuning.search import contenders, search_weights

STIFFNESS = 3.0
CHANGE_STIFFNESS = 0.1
TRAINING_RIVALS = 200
SELECTION_RIVALS = 30

# Corpora of reverted functions hold no faulty constant, which says nothing about real projects. So this
# weight is set, not learned: a constant gets a quarter of the odds of the statement that reads it.
CONSTANT_WEIGHT = -1.4
CONSTANT = NAMES.index("constant")

# Of every four failures that follow edits, one is taken to have an older cause.
RECENT_FOR_EACH_UNRELATED = 3


class Examples(NamedTuple):
    """The same faults with no edit known, as one of several recent edits, and beside unrelated edits."""

    plain: Sequence[Fault]
    recent: Sequence[Fault] = ()
    unrelated: Sequence[Fault] = ()


def in_families(*families: str) -> Mask:
    names = {signal.name for family in families for signal in FAMILIES.get(family, ())}
    return np.array([name in names for name in NAMES])


def selected_signals(faults: Sequence[Fault]) -> Mask:
    """Gaussian selection, with faulty statements set against the rivals that Ochiai ranks highest."""
    close = [contenders(fault, np.zeros(len(NAMES)), SELECTION_RIVALS) for fault in faults]
    return select_features(np.concatenate([f.values for f in close]), np.concatenate([f.faulty for f in close]))


def train_weights(
    examples: Examples, *, without: Collection[str] = (), select: bool = True, search: bool = True
) -> Values:
    """Select signals, fit by gradient, refine by Spider Monkey Optimization, then weigh recent edits."""
    untrained = np.zeros(len(NAMES))
    faults = [contenders(_without_constants(fault), untrained, TRAINING_RIVALS) for fault in examples.plain]
    free = ~in_families("changes", "constants", "probes") & np.array([name not in without for name in NAMES])
    if select:
        free &= selected_signals(faults)
    vector = fit_gradient(faults, untrained, STIFFNESS, free)
    if search:
        vector = search_weights(faults, vector, free)
    if edited := [*examples.recent] * RECENT_FOR_EACH_UNRELATED + [*examples.unrelated]:
        vector = fit_gradient(list(map(_without_constants, edited)), vector, CHANGE_STIFFNESS, in_families("changes"))
    vector[CONSTANT] = CONSTANT_WEIGHT
    return vector


def _without_constants(fault: Fault) -> Fault:
    return fault.take((fault.values[:, CONSTANT] == 0) | fault.faulty)
