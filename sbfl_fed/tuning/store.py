"""Known faults on disk. See docs/reference/formats.md."""

import io
import zipfile
import zlib
from pathlib import Path

import numpy as np

from sbfl_fed.errors import InputError
from sbfl_fed.project.files import check_format, write_atomically
from sbfl_fed.project.state import State
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.tuning.faults import Fault

FORMAT = 1
MAX_FAULTS = 500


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
        values = np.column_stack([columns.get(name, np.zeros(len(ochiai))) for name in NAMES]).astype(np.float32)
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
