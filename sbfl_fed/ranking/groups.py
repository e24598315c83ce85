"""Splits failing tests into groups that seem to share a cause.

Two failures are related when they ran the same statements among those that passing tests rarely run.
"""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.suspects import Explanation, Scored
from sbfl_fed.results import Contribution
from sbfl_fed.spectra.spectrum import Coverage, Indices, Mask, Values

MAX_GROUPS = 12
RARITY_EXPONENT = 1.5
MIN_SIMILARITY = 0.2
CAUSE_COST = 0.5  # one cause fewer is worth this much in the logarithm of the passing tests that ran it
MAX_PASSING_SHARE = 0.2  # a statement that more of the passing tests run joins nothing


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
    groups = _rejoin(failing, groups, passed, int((~tests).sum())) if len(groups) > 1 else groups
    return _largest_first(groups)


def _largest_first(groups: Iterable[Mask]) -> list[Mask]:
    return sorted(groups, key=lambda group: -int(group.sum()))


def _run_by_all(failing: Coverage, group: Mask) -> Mask:
    complete: Mask = failing.only(group).counts() == group.sum()
    return complete


def _rejoin(failing: Coverage, groups: list[Mask], passed: Values, total_passed: int) -> list[Mask]:
    """A fault in a helper with many callers looks like many causes. Prefer one, if it explains them nearly as well."""
    complete = np.array([_run_by_all(failing, group) for group in groups])
    doubts = np.log1p(passed)
    own_doubts = np.where(complete, doubts, doubts.max()).min(axis=1)
    joined = complete.sum(axis=0)
    savings = CAUSE_COST * (joined - 1) - doubts + own_doubts @ complete / np.maximum(joined, 1)
    savings[(joined < 2) | (passed > MAX_PASSING_SHARE * total_passed)] = -1
    if savings.max() < 0:
        return groups
    together = complete[:, np.argmax(savings)].tolist()
    union = np.any(list(compress(groups, together)), axis=0)
    return [union, *(group for group, is_joined in zip(groups, together, strict=True) if not is_joined)]


def join_by_edits(failing: Coverage, groups: list[Mask], edited: Mask) -> list[Mask]:
    """One edit to code that much depends on breaks tests all over. Groups that ran just the same edits are one."""
    joined: dict[bytes | int, Mask] = {}
    for number, group in enumerate(groups):
        shared = edited & _run_by_all(failing, group)
        key = shared.tobytes() if shared.any() else number
        joined[key] = joined[key] | group if key in joined else group
    return _largest_first(joined.values())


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
