"""Making the most of the interpreter and the machine. Each setting is put back afterwards."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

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


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
