"""What every importer returns."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sbfl_fed.errors import InputError
from sbfl_fed.runs.run import Run

if TYPE_CHECKING:  # the plugin builds one of these before it knows that NumPy can be imported
    from sbfl_fed.spectra.spectrum import Spectrum

MAX_FILE_BYTES = 4 << 30


class Loaded(NamedTuple):
    """A run, which holds its Python source, or a bare spectrum with whatever source was found for display."""

    data: "Run | Spectrum"
    root: Path  # what its file names are relative to
    notes: Sequence[str] = ()
    sources: Mapping[str, bytes] = {}
    foreign: bool = False  # a run put together from another tool's data, which lacks some of the plugin's signals


def check_size(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    if (size := path.stat().st_size) > limit:
        raise InputError(f"{path} is too large: {size >> 20:,} MiB, and the limit is {limit >> 20:,}. Record less.")
