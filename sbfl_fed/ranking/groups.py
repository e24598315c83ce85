"""Splits failing tests into groups that seem to share a cause.

Two failures are related when they ran the same statements among those that passing tests rarely run.
"""

from collections.abc import Sequence

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.suspects import Explanation, Scored
from sbfl_fed.results import Contribution
from sbfl_fed.spectra.spectrum import Coverage, Indices, Mask, Values

MAX_GROUPS = 12
RARITY_EXPONENT = 1.5
MIN_SIMILARITY = 0.2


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


def merge_groups(whole: Evidence, groups: Sequence[Scored]) -> Scored:
    """One list for all the failures, in which each statement stands as it does in the group that suspects it most."""
    owners, positions = np.zeros((2, len(whole)), np.intp)
    scores, probabilities = np.full(len(whole), -1.0), np.zeros(len(whole))
    for number, group in enumerate(groups):
        rows = np.searchsorted(whole.columns, group.columns)
        better = np.flatnonzero(group.scores > scores[rows])
        owners[rows[better]], positions[rows[better]], scores[rows[better]] = number, better, group.scores[better]
        probabilities[rows[better]] = np.nan if group.probabilities is None else group.probabilities[better]
    explanation = _ByOwner([group.explanation for group in groups], owners, positions)
    return Scored(
        whole.columns, whole.counts, scores, None if np.isnan(probabilities).any() else probabilities, explanation
    )


class _ByOwner:
    def __init__(self, explanations: Sequence[Explanation | None], owners: Indices, positions: Indices) -> None:
        self._explanations, self._owners, self._positions = explanations, owners, positions

    def reasons(self, position: int) -> tuple[str, ...]:
        explanation = self._explanations[self._owners.item(position)]
        return explanation.reasons(self._positions.item(position)) if explanation else ()

    def contributions(self, position: int) -> list[Contribution]:
        explanation = self._explanations[self._owners.item(position)]
        return explanation.contributions(self._positions.item(position)) if explanation else []
