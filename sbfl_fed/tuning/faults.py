"""Known faults: the evidence at a failure, and which statements turned out to be wrong."""

import hashlib
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.ranking.contrast import Contrast
from sbfl_fed.ranking.signals import measure_signals
from sbfl_fed.results import Place
from sbfl_fed.runs.run import Run
from sbfl_fed.spectra.of_run import spectrum_of_run
from sbfl_fed.spectra.spectrum import Mask, Values

MAX_SUSPECTS = 1000


class Fault(NamedTuple):
    """It holds numbers only: no source, path or test name."""

    id: str  # the same for the same failure, however often and wherever it is recorded
    values: NDArray[np.floating[Any]]  # suspects × signals, in the order of NAMES; single precision, as stored
    ochiai: Values
    faulty: Mask

    def take(self, suspects: Mask) -> "Fault":
        return Fault(self.id, self.values[suspects], self.ochiai[suspects], self.faulty[suspects])


def fault_from_run(run: Run, is_faulty: Callable[[Place], bool], tests: Collection[str] = ()) -> Fault | None:
    """None if no failing test, among `tests` if given, ran a faulty statement."""
    recording = spectrum_of_run(run, tests)
    evidence = Contrast(recording.spectrum, recording).evidence()
    faulty = np.array([is_faulty(place) for place in evidence.places], bool)
    if not faulty.any():
        return None
    kept = faulty.copy()
    kept[np.argsort(-evidence.ochiai, kind="stable")[:MAX_SUSPECTS]] = True
    identity = hashlib.sha256(repr([test.id for test in recording.spectrum.tests if test.failed]).encode())
    for file in sorted({place.file for place in evidence.places}):
        identity.update(run.sources[file].replace(b"\r\n", b"\n"))
    values = measure_signals(evidence).astype(np.float32)
    return Fault(identity.hexdigest()[:16], values, evidence.ochiai, faulty).take(kept)
