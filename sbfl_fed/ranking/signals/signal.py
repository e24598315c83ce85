"""One row of the table of signals."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from sbfl_fed.ranking.evidence import Evidence

Measure = Callable[[Evidence], NDArray[Any]]
"""From 0 to 1 for each suspect."""


class Signal(NamedTuple):
    name: str
    measure: Measure
    words: str | Callable[[Evidence, int], str]  # what a high value says about the suspect at a position
    needs_source: bool = True
    is_reason: bool | Callable[[Evidence, int], bool] = True  # False where the counts or the source already show it

    def is_reason_at(self, evidence: Evidence, position: int) -> bool:
        return self.is_reason if isinstance(self.is_reason, bool) else self.is_reason(evidence, position)

    def describe(self, evidence: Evidence, position: int) -> str:
        return self.words if isinstance(self.words, str) else self.words(evidence, position)
