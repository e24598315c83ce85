import sys
from enum import StrEnum
from typing import Annotated

import typer

from sbfl_fed_cli.options import Formula, Inputs, Junit, Tests
from sbfl_fed_cli.reviewing import reviewing


class Level(StrEnum):
    statement = "statement"
    function = "function"
    file = "file"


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
