"""Scores put in order: statements, functions and files, with honest ties."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sbfl_fed.ranking.formulas import Counts
from sbfl_fed.results import Contribution, Place, Region, Suspect
from sbfl_fed.spectra.spectrum import Indices, Values


class Explanation(Protocol):
    """Puts scores into words. Positions are those of `Scored.columns`."""

    def reasons(self, position: int) -> tuple[str, ...]: ...

    def contributions(self, position: int) -> list[Contribution]: ...


class Scored(NamedTuple):
    """The statements that some failing tests ran, in source order."""

    columns: Indices
    counts: Counts
    scores: Values
    probabilities: Values | None = None
    explanation: Explanation | None = None


class RankedSuspects:
    def __init__(self, places: Sequence[Place], scored: Scored) -> None:
        self._places, self.scored = places, scored
        self._order = np.argsort(-scored.scores, kind="stable")
        self._ranks, self._tie_sizes = _ranks(scored.scores)

    def __len__(self) -> int:
        return len(self._order)

    def __iter__(self) -> Iterator[Suspect]:
        return map(self._suspect, self._order.tolist())

    def top(self, count: int) -> list[Suspect]:
        return [self._suspect(position) for position in self._order[:count].tolist()]

    def find(self, file: str, line: int) -> Suspect | None:
        for position, column in enumerate(self.scored.columns.tolist()):
            place = self._places[column]
            if place.file == file and place.line <= line <= place.end_line:
                return self._suspect(position)
        return None

    def tie_size(self, suspect: Suspect) -> int:
        return int(self._tie_sizes[self._position(suspect)])

    def contributions(self, suspect: Suspect) -> list[Contribution]:
        explanation = self.scored.explanation
        return explanation.contributions(self._position(suspect)) if explanation else []

    def functions(self) -> list[Region]:
        return self._regions(lambda place: (place.file, place.function_line, place.function))

    def files(self) -> list[Region]:
        return self._regions(lambda place: (place.file, 1, ""))

    def _position(self, suspect: Suspect) -> int:
        return int(np.searchsorted(self.scored.columns, suspect.column))

    def _suspect(self, position: int) -> Suspect:
        columns, counts, scores, probabilities, explanation = self.scored
        column = columns.item(position)
        return Suspect(
            rank=self._ranks.item(position),
            tied=self._tie_sizes.item(position) > 1,
            place=self._places[column],
            score=scores.item(position),
            probability=None if probabilities is None else probabilities.item(position),
            failed=int(counts.failed.item(position)),
            passed=int(counts.passed.item(position)),
            reasons=explanation.reasons(position) if explanation else (),
            column=column,
        )

    def _regions(self, key: Callable[[Place], tuple[str, int, str]]) -> list[Region]:
        """Chances add up over a region; a formula's score is that of the region's best statement."""
        additive = self.scored.probabilities is not None
        best: dict[tuple[str, int, str], Place] = {}
        totals: dict[tuple[str, int, str], float] = {}
        columns, scores = self.scored.columns[self._order].tolist(), self.scored.scores[self._order].tolist()
        for column, score in zip(columns, scores, strict=True):
            region = key(self._places[column])
            if region not in best:
                best[region], totals[region] = self._places[column], score
            elif additive:
                totals[region] += score
        ranks, tie_sizes = _ranks(np.array(list(totals.values())))
        regions = [
            Region(rank, tied > 1, *region, totals[region], best[region])
            for region, rank, tied in zip(totals, ranks.tolist(), tie_sizes.tolist(), strict=True)
        ]
        return sorted(regions, key=lambda region: region.rank)


def _ranks(scores: Values) -> tuple[Indices, Indices]:
    """Each score's rank, shared by its ties, and how many share it."""
    ascending = np.sort(scores)
    not_above = np.searchsorted(ascending, scores, "right")
    return len(scores) - not_above + 1, not_above - np.searchsorted(ascending, scores)
