"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from sbfl_fed.project.settings import FORMULA_NAMES
from sbfl_fed.reports.formats import FORMATS


def _formulas(incomplete: str) -> list[str]:
    return [name for name in FORMULA_NAMES if name.startswith(incomplete)]


Inputs = Annotated[
    list[Path] | None,
    typer.Argument(
        help="A project's folder; saved runs, which are merged; a GZoltar folder; or coverage.py data. "
        "Default: the last run.",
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
Reports = Annotated[
    list[str] | None,
    typer.Option(
        "--report",
        metavar="KIND=PATH",
        help=f"Write a report, one of {', '.join(FORMATS)}; repeatable. "
        "The path `-` prints it and nothing else. `github` alone prints annotations too.",
    ),
]

Label = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column that marks defective modules, if its name does not tell."),
]
ModelFile = Annotated[
    Path | None,
    typer.Option(
        "--model", metavar="MODEL", help="A model from `fedrak train`. Default: the team's, else the shipped one."
    ),
]

ServerState = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The server's folder. Default: .git/fedrak-server, or .fedrak/server."),
]
