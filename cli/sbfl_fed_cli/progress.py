"""The progress bar of every slow command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from sbfl_fed.reports.phrases import printable


@contextmanager
def progress_bar(stage: str) -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function of the stage, the steps done and the steps in all. Shows on a terminal only."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(printable(stage), total=None)
        yield lambda stage, done, total: bar.update(task, description=printable(stage), completed=done, total=total)
