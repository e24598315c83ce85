"""Known faults on disk. See docs/reference/formats.md."""

import io
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from sbfl_fed.errors import InputError
from sbfl_fed.project.files import check_format, write_atomically
from sbfl_fed.project.state import State
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.tuning.faults import Fault

FORMAT = 1
MAX_FAULTS = 500
MAX_MARKS = 1000
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError)


def write_fault(fault: Fault, path: Path) -> None:
    buffer = io.BytesIO()
    values = fault.values.astype(np.float32)
    np.savez_compressed(buffer, format=FORMAT, names=NAMES, values=values, ochiai=fault.ochiai, faulty=fault.faulty)
    with zipfile.ZipFile(buffer, "a") as archive:  # in the comment, all faults' marks are read without unpacking any
        archive.comment = " ".join(fault.marks[:MAX_MARKS]).encode()
    write_atomically(path, buffer.getvalue())


def read_fault(path: Path) -> Fault:
    """Read a fault. Signals are matched by name, so one that is newer than the fault is 0."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            check_format({"format": int(stored["format"])}, FORMAT, path)
            ochiai, faulty = stored["ochiai"].astype(float), stored["faulty"].astype(bool)
            columns = dict(zip(stored["names"].tolist(), stored["values"].T, strict=True))
        values = np.column_stack([columns.get(name, np.zeros(len(ochiai))) for name in NAMES]).astype(np.float32)
        in_range = ((values >= 0) & (values <= 1)).all() and ((ochiai > 0) & (ochiai <= 1)).all()
        if not (in_range and faulty.any() and faulty.shape == ochiai.shape == values.shape[:1]):
            raise ValueError("its numbers are out of range")
    except DAMAGE as error:
        raise InputError(f"{path} is damaged ({error}). Delete it.") from error
    return Fault(_id_of(path), values, ochiai, faulty)


def stored_faults(state: State) -> list[Path]:
    """List every known fault's file, oldest first."""
    return sorted(state.faults.glob("[0-9]*-*.npz"))


def load_faults(state: State) -> list[Fault]:
    """Read the faults that tuning learns from, which are the newest."""
    return [read_fault(path) for path in stored_faults(state)[-MAX_FAULTS:]]


def keep_fault(state: State, fault: Fault, *, replace: bool = True) -> bool:
    """Store a fault, and return whether it was stored. A bug that is known already keeps its file and its id.

    No fault is ever dropped for another, because the privacy of each must not depend on how many there are.
    """
    stored = stored_faults(state)
    marks = {fault.id, *fault.marks}
    earlier = next((path for path in stored if not marks.isdisjoint(_marks_of(path))), None)
    if earlier and not replace:
        return False
    state.create()
    if earlier:
        write_fault(fault._replace(marks=tuple(sorted(marks | _marks_of(earlier)))), earlier)
    else:
        serial = int(stored[-1].stem.partition("-")[0]) + 1 if stored else 1
        write_fault(fault, state.faults / f"{serial:08}-{fault.id}.npz")
    return True


def _marks_of(path: Path) -> set[str]:
    """Read the digests by which a stored fault is recognised. A damaged or early one has only its id."""
    marks = {_id_of(path)}
    with suppress(OSError, *DAMAGE), zipfile.ZipFile(path) as archive:
        marks.update(archive.comment.decode().split())
    return marks


def _id_of(path: Path) -> str:
    return path.stem.rpartition("-")[2]
