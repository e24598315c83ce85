"""Known faults: the evidence at a failure, and which statements turned out to be wrong."""

import ast
import copy
import hashlib
from collections.abc import Callable, Collection, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.ranking.contrast import Contrast
from sbfl_fed.ranking.signals import measure_signals
from sbfl_fed.results import Place
from sbfl_fed.runs.run import Run
from sbfl_fed.source.statements import BLOCKS, parse_source
from sbfl_fed.spectra.of_run import spectrum_of_run
from sbfl_fed.spectra.spectrum import Mask, Values

MAX_SUSPECTS = 1000


class Fault(NamedTuple):
    """One bug's evidence. It holds numbers and digests only: no source, path or test name."""

    id: str  # the same for the same wrong statements, however often and wherever it is recorded
    values: NDArray[np.floating[Any]]  # suspects × signals, in the order of NAMES; single precision, as stored
    ochiai: Values
    faulty: Mask
    marks: tuple[str, ...] = ()  # digests of each wrong statement and of the failure; faults that share one are one bug

    def take(self, suspects: Mask) -> "Fault":
        return self._replace(values=self.values[suspects], ochiai=self.ochiai[suspects], faulty=self.faulty[suspects])


def fault_from_run(run: Run, is_faulty: Callable[[Place], bool], tests: Collection[str] = ()) -> Fault | None:
    """Label a red run's suspects. None if no failing test, among `tests` if given, ran a faulty statement."""
    recording = spectrum_of_run(run, tests)
    evidence = Contrast(recording.spectrum, recording).evidence()
    faulty = np.array([is_faulty(place) for place in evidence.places], bool)
    if not faulty.any():
        return None
    kept = faulty.copy()
    kept[np.argsort(-evidence.ochiai, kind="stable")[:MAX_SUSPECTS]] = True
    values = measure_signals(evidence).astype(np.float32)
    wrong = sorted({_digest(_identity(run, place)) for place in compress(evidence.places, faulty)})
    failing = [test.id for test in recording.spectrum.tests if test.failed]
    failure = _digest([failing, sorted(_identity(run, place) for place in evidence.places)])
    marks = (*wrong, failure, _released_id(run, failing, evidence.places))
    return Fault(_digest(wrong), values, evidence.ochiai, faulty, marks).take(kept)


def _identity(run: Run, place: Place) -> tuple[str, str, str]:
    """Describe a statement in a way that outlasts comments, layout, edits elsewhere and a move to another folder."""
    statement = parse_source(run.sources[place.file]).at(place.line)
    header = copy.copy(statement.node) if statement else ast.Pass()
    for block in BLOCKS:
        if statement and statement.children and hasattr(header, block):
            setattr(header, block, [])
    return place.file.rpartition("/")[2], place.function, ast.unparse(header)


def _released_id(run: Run, failing: list[str], places: Sequence[Place]) -> str:
    """Compute the id that the first release gave this failure, so that a fault which it stored is recognised."""
    identity = hashlib.sha256(repr(failing).encode())
    for file in sorted({place.file for place in places}):
        identity.update(run.sources[file].replace(b"\r\n", b"\n"))
    return identity.hexdigest()[:16]


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
