"""Scores put in order: statements, functions and files, with honest ties."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sbfl_fed.ranking.formulas import Counts
from sbfl_fed.results import Contribution, Place, Region, Suspect
from sbfl_fed.spectra.spectrum import Indices, Values, sum_by

SUSPECTS_OF_A_REGION = 5

RegionKey = tuple[str, int, str]  # a file, a line and a function


class Explanation(Protocol):
    """Puts the scores of a spectrum's columns into words."""

    def reasons(self, column: int) -> tuple[str, ...]: ...

    def contributions(self, column: int) -> list[Contribution]: ...


class Scored(NamedTuple):
    """The suspects of some failing tests. Each array has a value for each of `columns`, which ascend."""

    columns: Indices
    counts: Counts
    scores: Values
    probabilities: Values | None = None
    explanation: Explanation | None = None
    tiers: Indices | None = None  # a statement of a higher tier comes first, whatever its score
    groups: Indices | None = None  # in a list of several groups' suspects, the group that each figure comes from

    @property
    def final_scores(self) -> Values:
        """The scores as reports give them, in which the tiers count."""
        return self.scores if self.tiers is None else _raised_by_tier(self.scores, self.tiers)


class RankedSuspects:
    """Implements `results.Suspects`."""

    def __init__(self, places: Sequence[Place], scored: Scored) -> None:
        self._places, self._scored = places, scored
        self._scores = scored.final_scores
        self._order = np.argsort(-self._scores, kind="stable")
        self._ranks, self._tie_sizes = _ranks(self._scores)

    def __len__(self) -> int:
        return len(self._order)

    def __iter__(self) -> Iterator[Suspect]:
        return map(self._suspect, self._order.tolist())

    def top(self, count: int) -> list[Suspect]:
        return [self._suspect(position) for position in self._order[:count].tolist()]

    def find(self, file: str, line: int) -> Suspect | None:
        for position, column in enumerate(self._scored.columns.tolist()):
            place = self._places[column]
            if place.file == file and place.line <= line <= place.end_line:
                return self._suspect(position)
        return None

    def tie_size(self, suspect: Suspect) -> int:
        return int(self._tie_sizes[np.searchsorted(self._scored.columns, suspect.column)])

    def contributions(self, suspect: Suspect) -> list[Contribution]:
        explanation = self._scored.explanation
        return explanation.contributions(suspect.column) if explanation else []

    def functions(self, count: int | None = None) -> list[Region]:
        return self._regions(function_of, count)

    def files(self, count: int | None = None) -> list[Region]:
        return self._regions(lambda place: (place.file, 1, ""), count)

    def _suspect(self, position: int) -> Suspect:
        scored = self._scored
        column = scored.columns.item(position)
        return Suspect(
            rank=self._ranks.item(position),
            tied=self._tie_sizes.item(position) > 1,
            place=self._places[column],
            score=self._scores.item(position),
            probability=None if scored.probabilities is None else scored.probabilities.item(position),
            failed=int(scored.counts.failed.item(position)),
            passed=int(scored.counts.passed.item(position)),
            reasons=scored.explanation.reasons(column) if scored.explanation else (),
            column=column,
        )

    def _regions(self, key_of: Callable[[Place], RegionKey], count: int | None) -> list[Region]:
        """Rank the regions that `key_of` puts the statements in."""
        members: dict[RegionKey, list[int]] = {}  # positions, best first
        for position, column in zip(self._order.tolist(), self._scored.columns[self._order].tolist(), strict=True):
            members.setdefault(key_of(self._places[column]), []).append(position)
        keys = list(members)
        scores = self._region_scores(list(members.values()))
        ranks, tie_sizes = _ranks(scores)
        regions = []
        for index in np.argsort(ranks, kind="stable")[:count].tolist():
            positions = members[keys[index]]
            suspects = tuple(map(self._suspect, positions[:SUSPECTS_OF_A_REGION]))
            file, line, function = keys[index]
            region = Region(
                rank=ranks.item(index),
                tied=tie_sizes.item(index) > 1,
                file=file,
                line=line,
                function=function,
                score=scores.item(index),
                best=suspects[0].place,
                probability=self._chance_of(positions),
                suspects=suspects,
            )
            regions.append(region)
        return regions

    def _region_scores(self, regions: Sequence[list[int]]) -> Values:
        """Shares of the suspicion add up over a region. Any other score is that of its best statement."""
        scored = self._scored
        best = [positions[0] for positions in regions]
        if scored.probabilities is None:
            return self._scores[best]
        shares = scored.scores.tolist()
        totals = np.array([sum(shares[position] for position in positions) for positions in regions], float)
        return totals if scored.tiers is None else _raised_by_tier(totals, scored.tiers[best])

    def _chance_of(self, positions: list[int]) -> float | None:
        """Sum the statements' chances. Those of different groups are of different faults, and do not add up."""
        chances, groups = self._scored.probabilities, self._scored.groups
        if chances is None:
            return None
        if groups is None:
            return float(chances[positions].sum())
        return float(np.bincount(groups[positions], chances[positions]).max())


def function_of(place: Place) -> RegionKey:
    return place.file, place.function_line, place.function


def highest_function_total(places: Sequence[Place], columns: Indices, values: Values) -> float:
    """The largest sum of `values` over the statements of one function."""
    functions = numbered(function_of(places[column]) for column in columns.tolist())
    return float(sum_by(functions, values, 1).max())


def numbered(keys: Iterable[Hashable]) -> Indices:
    """Number the keys from 0, so that equal keys get equal numbers."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _raised_by_tier(scores: Values, tiers: Indices) -> Values:
    """Add enough for each tier to pass the ones below it. Scores above the lowest tier must be positive."""
    raised: Values = scores + tiers * math.ceil(scores.max(initial=1.0))
    return raised


def _ranks(scores: Values) -> tuple[Indices, Indices]:
    """Each score's rank, shared by its ties, and how many share it."""
    ascending = np.sort(scores)
    not_above = np.searchsorted(ascending, scores, "right")
    return len(scores) - not_above + 1, not_above - np.searchsorted(ascending, scores)
