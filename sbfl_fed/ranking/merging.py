"""Makes one list of suspects for all the groups of failures."""

from collections.abc import Sequence

import numpy as np

from sbfl_fed.ranking.contrast import Contrast
from sbfl_fed.ranking.suspects import Explanation, Scored
from sbfl_fed.results import Contribution
from sbfl_fed.spectra.spectrum import Indices, Mask


def merge_groups(contrast: Contrast, tests: Mask, groups: Sequence[Scored], weights: Sequence[float]) -> Scored:
    """List the suspects of `tests` so that each stands as it does in the group that suspects it most.

    A group's scores are multiplied by its weight, so that one whose cause is probably no line sinks.
    """
    suspected = sorted({column for group in groups for column in group.columns.tolist()})
    columns, counts = contrast.counts(tests, np.array(suspected, np.intp))
    owners, tiers = np.zeros((2, len(columns)), np.intp)
    scores, probabilities = np.full(len(columns), -np.inf), np.zeros(len(columns))
    for number, (group, weight) in enumerate(zip(groups, weights, strict=True)):
        rows = np.searchsorted(columns, group.columns)
        own_scores = group.scores * weight
        own_tiers = np.zeros(len(rows), np.intp) if group.tiers is None else group.tiers
        better = (own_tiers > tiers[rows]) | ((own_tiers == tiers[rows]) & (own_scores > scores[rows]))
        taken = rows[better]
        owners[taken] = number
        scores[taken] = own_scores[better]
        tiers[taken] = own_tiers[better]
        probabilities[taken] = np.nan if group.probabilities is None else group.probabilities[better]
    explanation = _FromOwner([group.explanation for group in groups], columns, owners)
    is_calibrated = not np.isnan(probabilities).any()
    return Scored(columns, counts, scores, probabilities if is_calibrated else None, explanation, tiers, owners)


def with_nominees_of(groups: Sequence[Scored], together: Scored, contrast: Contrast, tests: Mask) -> Scored:
    """Put the statements that experiments raised in any of the groups first in `together`, the list for `tests`."""
    lists = [together]
    for group in groups:
        if group.tiers is not None:
            raised = group.tiers > 0
            lists.append(
                group._replace(columns=group.columns[raised], scores=group.scores[raised], tiers=group.tiers[raised])
            )
    return merge_groups(contrast, tests, lists, [1.0] * len(lists)) if len(lists) > 1 else together


class _FromOwner:
    """Explains each statement as the group that gave it its score does."""

    def __init__(self, explanations: Sequence[Explanation | None], columns: Indices, owners: Indices) -> None:
        self._explanations = explanations
        self._owners = dict(zip(columns.tolist(), owners.tolist(), strict=True))

    def reasons(self, column: int) -> tuple[str, ...]:
        explanation = self._explanations[self._owners[column]]
        return explanation.reasons(column) if explanation else ()

    def contributions(self, column: int) -> list[Contribution]:
        explanation = self._explanations[self._owners[column]]
        return explanation.contributions(column) if explanation else []
