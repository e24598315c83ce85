"""Known faults: the evidence at a failure, and which statements turned out to be wrong."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sbfl_fed.errors import InputError
from sbfl_fed.project.files import check_format, write_atomically
from sbfl_fed.project.state import State
from sbfl_fed.ranking.evidence import gather_evidence
from sbfl_fed.ranking.signals import NAMES, measure_signals
from sbfl_fed.results import Place
from sbfl_fed.spectra.recording import build_recording
from sbfl_fed.spectra.run import Run
from sbfl_fed.spectra.spectrum import Mask, Values

FORMAT = 1
MAX_FAULTS = 500
MAX_SUSPECTS = 1000


class Fault(NamedTuple):
    """It holds numbers only: no source, path or test name."""

    id: str  # the same for the same failure, however often and wherever it is recorded
    values: Values  # suspects × signals, in the order of NAMES
    ochiai: Values
    faulty: Mask

    def take(self, suspects: Mask) -> "Fault":
        return Fault(self.id, self.values[suspects], self.ochiai[suspects], self.faulty[suspects])


def fault_from_run(run: Run, is_faulty: Callable[[Place], bool], tests: Collection[str] = ()) -> Fault | None:
    """None if no failing test, among `tests` if given, ran a faulty statement."""
    recording = build_recording(run, tests)
    evidence = gather_evidence(recording.spectrum, recording.spectrum.failing, recording)
    faulty = np.array([is_faulty(place) for place in evidence.places], bool)
    if not faulty.any():
        return None
    kept = faulty.copy()
    kept[np.argsort(-evidence.ochiai, kind="stable")[:MAX_SUSPECTS]] = True
    identity = hashlib.sha256(repr([test.id for test in recording.spectrum.tests if test.failed]).encode())
    for file in sorted({place.file for place in evidence.places}):
        identity.update(run.sources[file].replace(b"\r\n", b"\n"))
    return Fault(identity.hexdigest()[:16], measure_signals(evidence), evidence.ochiai, faulty).take(kept)


def write_fault(fault: Fault, path: Path) -> None:
    buffer = io.BytesIO()
    values = fault.values.astype(np.float32)
    np.savez_compressed(buffer, format=FORMAT, names=NAMES, values=values, ochiai=fault.ochiai, faulty=fault.faulty)
    write_atomically(path, buffer.getvalue())


def read_fault(path: Path) -> Fault:
    """Signals are matched by name, so one that is newer than the fault is 0."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            check_format({"format": int(stored["format"])}, FORMAT, path)
            ochiai, faulty = stored["ochiai"].astype(float), stored["faulty"].astype(bool)
            columns = dict(zip(stored["names"].tolist(), stored["values"].T, strict=True))
        values = np.column_stack([columns.get(name, np.zeros(len(ochiai))) for name in NAMES]).astype(float)
        in_range = ((values >= 0) & (values <= 1)).all() and ((ochiai > 0) & (ochiai <= 1)).all()
        if not (in_range and faulty.any() and faulty.shape == ochiai.shape == values.shape[:1]):
            raise ValueError("its numbers are out of range")
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Delete it.") from error
    return Fault(path.stem.rpartition("-")[2], values, ochiai, faulty)


def stored_faults(state: State) -> list[Path]:
    """Oldest first."""
    return sorted(state.faults.glob("[0-9]*-*.npz"))


def load_faults(state: State) -> list[Fault]:
    return [read_fault(path) for path in stored_faults(state)]


def keep_fault(state: State, fault: Fault, *, replace: bool = True) -> bool:
    """Store a fault, and forget the oldest beyond the limit. Returns whether it was stored."""
    stored = stored_faults(state)
    earlier = next((path for path in stored if path.stem.endswith(fault.id)), None)
    if earlier and not replace:
        return False
    serial = int(stored[-1].stem.partition("-")[0]) + 1 if stored else 1
    state.create()
    write_fault(fault, earlier or state.faults / f"{serial:08}-{fault.id}.npz")
    for path in stored_faults(state)[:-MAX_FAULTS]:
        path.unlink(missing_ok=True)
    return True


class Batch:
    """Many faults' suspects in one array, for arithmetic without loops."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        self.values = np.concatenate([fault.values for fault in faults])
        self.offsets = np.log(np.concatenate([fault.ochiai for fault in faults]))
        self.faulty = np.concatenate([fault.faulty for fault in faults])
        self.sizes = np.array([len(fault.faulty) for fault in faults])
        self.starts = np.cumsum(self.sizes) - self.sizes

    def logits(self, vectors: Values) -> Values:
        """For one weight vector, or for several as rows; suspects run along the last axis."""
        logits: Values = np.round(vectors @ self.values.T + self.offsets, 6)
        return logits

    def sums(self, values: Values | Mask) -> Values:
        return np.add.reduceat(values, self.starts, axis=-1, dtype=float)

    def highest(self, values: Values) -> Values:
        return np.maximum.reduceat(values, self.starts, axis=-1)

    def spread(self, per_fault: Values) -> Values:
        return np.repeat(per_fault, self.sizes, axis=-1)
