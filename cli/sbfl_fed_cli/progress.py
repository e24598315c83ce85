"""The progress bar of every slow command. It shows on a terminal only."""

import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sbfl_fed.progress import Progress, Status, silent, unreported
from sbfl_fed.wording import printable

PATIENCE_SECONDS = 0.7


@contextmanager
def progress_bar(stage: str) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield unreported
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(stage), total=None)
        yield lambda stage, done, total: bar.update(task, description=printable(stage), completed=done, total=total)


@contextmanager
def status_line() -> Iterator[Status]:
    """A line that is redrawn on a terminal, for work that is bounded by time and not by steps."""
    if not sys.stderr.isatty():
        yield silent
        return
    width = shutil.get_terminal_size().columns - 1

    def draw(text: str) -> None:
        print(f"\r{text[:width].ljust(width)}\r", end="", file=sys.stderr, flush=True)

    try:
        yield lambda doing: draw(f"fedrak: {printable(doing)} (Ctrl-C stops)")
    finally:
        draw("")


@contextmanager
def progress_if_slow(stage: str) -> Iterator[None]:
    """For work that is usually over sooner than a progress bar is loaded."""
    done = threading.Event()

    def show() -> None:
        if not done.wait(PATIENCE_SECONDS):
            with progress_bar(stage):
                done.wait()

    thread = threading.Thread(target=show)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
