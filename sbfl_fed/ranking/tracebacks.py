"""Errors at import or collection, where no test has run and the traceback is all there is."""

from collections.abc import Sequence

import numpy as np

from sbfl_fed.ranking.formulas import Counts
from sbfl_fed.ranking.suspects import Scored
from sbfl_fed.results import Contribution
from sbfl_fed.spectra.recording import Recording
from sbfl_fed.spectra.run import Failure
from sbfl_fed.spectra.spectrum import Indices, Values


class _Depths:
    def __init__(self, scores: Values) -> None:
        self._scores = scores

    def reasons(self, position: int) -> tuple[str, ...]:
        if self._scores[position] == 1:
            return ("the innermost project line of an error at import",)
        return ("on the way to an error at import",) if self._scores[position] else ()

    def contributions(self, position: int) -> list[Contribution]:
        return []


def score_by_traceback(recording: Recording, failures: Sequence[Failure], columns: Indices, counts: Counts) -> Scored:
    """1 for the innermost project line, then 1/2, 1/3 and so on outwards."""
    depths: dict[object, int] = {}
    for failure in failures:
        for depth, frame in enumerate(failure.frames, 1):
            statement = recording.files[frame.file].at(frame.line) if frame.file in recording.files else None
            depths[frame.file, statement] = min(depth, depths.get((frame.file, statement), depth))
    keys = [(recording.spectrum.places[column].file, recording.statements[column]) for column in columns.tolist()]
    scores = np.array([1 / depths[key] if key in depths else 0.0 for key in keys])
    return Scored(columns, counts, scores, explanation=_Depths(scores))
