"""Errors at import or collection, where no test has run and the traceback is all there is."""

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.suspects import Scored
from sbfl_fed.results import Contribution
from sbfl_fed.spectra.spectrum import Indices, Values


class _Depths:
    """Explains a score by the statement's depth in the traceback."""

    def __init__(self, columns: Indices, scores: Values) -> None:
        self._scores = dict(zip(columns.tolist(), scores.tolist(), strict=True))

    def reasons(self, column: int) -> tuple[str, ...]:
        if self._scores[column] == 1:
            return ("the innermost project line of an error at import",)
        return ("on the way to an error at import",) if self._scores[column] else ()

    def contributions(self, column: int) -> list[Contribution]:
        return []


def failed_at_import(evidence: Evidence) -> bool:
    """Whether there are suspects, and every failure was an error in importing project code."""
    return bool(evidence.recording and len(evidence)) and all(test.failure.at_import for test in evidence.failures)


def score_by_traceback(evidence: Evidence) -> Scored:
    """Score 1 for the innermost project line, then 1/2, 1/3 and so on outwards."""
    scores = np.zeros(len(evidence))
    for test in evidence.failures:
        frames = evidence.frames(test)
        np.maximum.at(scores, frames, 1 / np.arange(1, len(frames) + 1))
    return Scored(evidence.columns, evidence.counts, scores, explanation=_Depths(evidence.columns, scores))
