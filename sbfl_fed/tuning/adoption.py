"""`fedrak tune`: fit weights to a project's faults, and keep them only if they rank held-back faults better."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sbfl_fed.spectra.spectrum import Values
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.quality import reciprocal_ranks
from sbfl_fed.tuning.search import personalise

FOLDS = 5
MARGIN = 1.7  # standard errors
FEWEST_FAULTS = 10
FEWEST_REAL_FAULTS = 5  # to judge by; with fewer, the seeded ones judge too


class Trial(NamedTuple):
    """Reciprocal ranks of the judging faults, each from weights that were fitted without it."""

    vector: Values
    before: Values
    after: Values

    @property
    def is_better(self) -> bool:
        """Whether the tuned weights win by a margin that luck gives about one time in twenty."""
        gains = self.after - self.before
        return bool(gains.mean() > MARGIN * gains.std(ddof=1) / np.sqrt(len(gains)))


def try_tuning(
    current: Values, real: Sequence[Fault], seeded: Sequence[Fault], on_progress: Callable[[int, int], None]
) -> Trial:
    """Fit weights to all the faults, and cross-validate that fit against the `current` weights."""
    faults = [*real, *seeded]
    judges = len(real) if len(real) >= FEWEST_REAL_FAULTS else len(faults)
    after = np.zeros(judges)
    for fold in range(FOLDS):
        on_progress(fold, FOLDS + 1)
        held_back = range(fold, judges, FOLDS)
        vector = personalise(current, [fault for index, fault in enumerate(faults) if index not in held_back])
        after[held_back] = reciprocal_ranks([faults[index] for index in held_back], vector)
    on_progress(FOLDS, FOLDS + 1)
    return Trial(personalise(current, faults), reciprocal_ranks(faults[:judges], current), after)
