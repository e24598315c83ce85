"""What `rank`, `explain` and `confirm` share: getting a ranking quickly, or else with progress."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sbfl_fed.runtime import no_garbage_collection, one_blas_thread
from sbfl_fed_cli.progress import progress_if_slow

if TYPE_CHECKING:
    from sbfl_fed.review import Review


@contextmanager
def ranking() -> Iterator[None]:
    with progress_if_slow("Ranking"), one_blas_thread(), no_garbage_collection():
        yield
        gc.freeze()  # or the syntax trees would be scanned once more at exit


@contextmanager
def reviewing(
    inputs: list[Path] | None, junit: list[Path] | None, tests: list[str] | None, **flags: Any
) -> Iterator["Review"]:
    with ranking():
        from sbfl_fed.reports.console import Console
        from sbfl_fed.review import Review

        yield Review(inputs or (), junit or (), tests or (), Console.of(sys.stdout), **flags)
