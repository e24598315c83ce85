"""Making the most of the interpreter and the machine. Each setting is put back afterwards."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sbfl_fed.errors import FedrakError

BLAS_THREADS = "OPENBLAS_NUM_THREADS"


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For importing NumPy: starting OpenBLAS's threads costs more than a whole ranking."""
    was_set = BLAS_THREADS in os.environ
    os.environ.setdefault(BLAS_THREADS, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(BLAS_THREADS, None)


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """Parsing makes many objects that all stay alive, and each collection would walk them again."""
    if not gc.isenabled():  # touch nothing, or another thread that is about to switch it on could be undone
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def ready_for_numpy() -> Iterator[None]:
    """Import NumPy quickly, and set it up as ranking needs it, whatever the tests have done to its settings."""
    with no_garbage_collection():
        with one_blas_thread() if _is_own_process() else nullcontext():
            import numpy as np
        if not hasattr(np, "ndarray"):
            raise FedrakError("this project's numpy hides the one that ranking needs. Try `fedrak rank`.")
        with np.errstate(all="ignore"):
            yield


def _is_own_process() -> bool:
    """Whether pytest or fedrak is the program. One that embeds pytest or the API may go on to need NumPy's threads."""
    program = Path(sys.argv[0] if sys.argv else "")
    return not {"pytest", "fedrak", "sbfl_fed", "sbfl_fed_cli"}.isdisjoint([program.stem, program.parent.name])


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
