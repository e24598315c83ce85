import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sbfl_fed.project.settings import FORMULA_NAMES

if TYPE_CHECKING:
    from sbfl_fed.review import Review

PATIENCE_SECONDS = 1.0


class Level(StrEnum):
    statement = "statement"
    function = "function"
    file = "file"


def _formulas(incomplete: str) -> list[str]:
    return [name for name in FORMULA_NAMES if name.startswith(incomplete)]


Inputs = Annotated[
    list[Path] | None,
    typer.Argument(
        help="Saved runs, which are merged; a GZoltar folder; or coverage.py data. Default: the last run.",
        show_default=False,
    ),
]
Junit = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="JUnit XML with the outcomes for coverage.py data; repeatable."),
]
Formula = Annotated[
    str | None,
    typer.Option(metavar="NAME", help=f"One of {', '.join(FORMULA_NAMES)}. Default: fedrak.", autocompletion=_formulas),
]
Tests = Annotated[
    list[str] | None,
    typer.Option("--test", metavar="ID", help="Count only this failing test, or those of this file; repeatable."),
]


def rank(
    inputs: Inputs = None,
    formula: Formula = None,
    top: Annotated[int | None, typer.Option(metavar="N", help="Rows to show. Default: 10.")] = None,
    tests: Tests = None,
    by: Annotated[Level, typer.Option(case_sensitive=False, help="What to rank.")] = Level.statement,
    report: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND=PATH",
            help="Write a json, html, sarif or markdown report; repeatable. `github` takes no path and is printed.",
        ),
    ] = None,
    junit: Junit = None,
) -> None:
    """Rank a run again without running its tests.

    \b
    Examples:
      fedrak rank --by function
      fedrak rank --test test_coupons --formula ochiai
      fedrak rank --report html=fedrak.html
      fedrak rank shard-1.zip shard-2.zip
      fedrak rank .coverage --junit junit.xml
      fedrak rank target/site/gzoltar
    """
    with reviewing(inputs, junit, tests, formula=formula, top=top, reports=report) as review:
        text = review.write_reports() + review.summary(by.value)
    sys.stdout.write(text)


@contextmanager
def reviewing(
    inputs: list[Path] | None, junit: list[Path] | None, tests: list[str] | None, **flags: Any
) -> Iterator["Review"]:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads costs more than a ranking
    gc.disable()  # syntax trees live until the command ends, so rescanning them is wasted time
    from sbfl_fed.reports.console import Console
    from sbfl_fed.review import Review

    with _progress_if_slow():
        yield Review(inputs or (), junit or (), tests or (), Console.of(sys.stdout), **flags)
    gc.freeze()  # nor at exit


@contextmanager
def _progress_if_slow() -> Iterator[None]:
    """A usual run is ranked sooner than a progress bar is loaded."""
    done = threading.Event()

    def show() -> None:
        if not done.wait(PATIENCE_SECONDS):
            from sbfl_fed_cli.progress import progress_bar

            with progress_bar("Ranking"):
                done.wait()

    thread = threading.Thread(target=show)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
