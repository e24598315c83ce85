"""Splits failing tests into groups that seem to share a cause.

Two failures are related when they ran the same statements among those that passing tests rarely run.
"""

import numpy as np

from sbfl_fed.spectra.spectrum import Coverage, Mask, Values

MAX_GROUPS = 12
RARITY_EXPONENT = 1.0
MIN_SIMILARITY = 0.15


def group_failures(failing: Coverage, tests: Mask, passed: Values) -> list[Mask]:
    """Groups of `tests`, largest first. `failing` holds their rows; `passed` counts passing tests by column."""
    weights = (1 + passed) ** -RARITY_EXPONENT
    masses = failing.test_sums(weights)
    waiting = tests & (masses > 0)
    groups: list[Mask] = []
    while waiting.any() and len(groups) < MAX_GROUPS - 1:
        # Start from the most typical failure, so that the result does not depend on test names.
        popularity = failing.test_sums(weights * failing.column_sums(waiting / np.where(waiting, masses, 1)))
        leader = int(np.argmax(np.where(waiting, popularity / np.where(waiting, masses, 1) ** 0.5, -1)))
        shared = failing.test_sums(weights * failing.columns_of(leader))
        groups.append(waiting & (shared >= MIN_SIMILARITY * np.sqrt(masses * masses[leader])))
        waiting = waiting & ~groups[-1]
    if waiting.any():
        groups.append(waiting)
    return sorted(groups, key=lambda group: -int(group.sum()))
