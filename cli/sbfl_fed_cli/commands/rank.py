from enum import StrEnum
from typing import Annotated

import typer

from sbfl_fed_cli.options import Formula, Inputs, Junit, Reports, Tests
from sbfl_fed_cli.reviewing import reviewing, show


class Level(StrEnum):
    function = "function"
    statement = "statement"
    file = "file"


def rank(
    inputs: Inputs = None,
    formula: Formula = None,
    top: Annotated[int | None, typer.Option(metavar="N", help="Suspects to list. Default: what fits a screen.")] = None,
    tests: Tests = None,
    by: Annotated[Level | None, typer.Option(case_sensitive=False, help="What to list. Default: function.")] = None,
    report: Reports = None,
    junit: Junit = None,
) -> None:
    """Rank a run again without running its tests.

    \b
    Examples:
      fedrak rank --by statement --top 20
      fedrak rank --test test_coupons --formula ochiai
      fedrak rank --report html=fedrak.html
      fedrak rank --report brief=-
      fedrak rank shard-1.zip shard-2.zip
      fedrak rank .coverage --junit junit.xml
      fedrak rank target/site/gzoltar
    """
    with reviewing(inputs, junit, tests, formula=formula, top=top, by=by and by.value, report=report) as review:
        output = review.report()
    show(output)
