"""What the commands that show a ranking share: getting it quickly or else with progress, and printing it."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sbfl_fed.errors import InputError
from sbfl_fed.reports.formats import parse_requests
from sbfl_fed.runtime import no_garbage_collection, one_blas_thread
from sbfl_fed_cli.progress import progress_if_slow

if TYPE_CHECKING:
    from sbfl_fed.review import Output, Review
    from sbfl_fed.spectra.importers.loaded import Loaded


@contextmanager
def ranking() -> Iterator[None]:
    with progress_if_slow("Ranking"), one_blas_thread(), no_garbage_collection():
        yield
        gc.freeze()  # or the syntax trees would be scanned once more at exit


@contextmanager
def reviewing(
    inputs: list[Path] | None, junit: list[Path] | None, tests: list[str] | None, **flags: Any
) -> Iterator["Review"]:
    """Load and rank a command's inputs. `flags` override the settings of the same names."""
    check_reports(flags.get("report"))
    with ranking():
        from sbfl_fed import api
        from sbfl_fed.reports.console import Console
        from sbfl_fed.review import Review

        loaded = api.load(*inputs or (), junit=junit or ())
        yield Review(loaded, Console.of(sys.stdout), tests or (), inputs or (), junit or (), **flags)


def check_reports(reports: Sequence[str] | None) -> None:
    """Refuse a malformed `--report` before any slow work."""
    parse_requests(reports or (), Path.cwd())


def show_diagnosis(loaded: "Loaded", tests: Sequence[str] | None = None, reports: list[str] | None = None) -> None:
    """Rank a project's last run after its reruns, then write its reports and print it."""
    with ranking():
        from sbfl_fed.reports.console import Console
        from sbfl_fed.review import Review

        output = Review(loaded, Console.of(sys.stdout), tests or (), report=reports).report(after_reruns=True)
    show(output)


def show(output: "Output") -> None:
    """Print a review, and then fail if a report was not written."""
    if output.is_document:
        # The same bytes as in a file, whatever the terminal's encoding and line ends.
        sys.stdout.buffer.write(output.text.encode("utf-8", "backslashreplace"))
    else:
        sys.stdout.write(output.text)
    sys.stdout.flush()
    if output.problems:
        raise InputError(" ".join([*output.problems, "Give a path that can be written."]))
