import sys
from typing import Annotated

import typer

from sbfl_fed_cli.options import Formula, Inputs, Junit, Tests
from sbfl_fed_cli.reviewing import reviewing


def explain(
    location: Annotated[str, typer.Argument(metavar="FILE:LINE", help="Any line of the statement.")],
    inputs: Inputs = None,
    formula: Formula = None,
    tests: Tests = None,
    in_full: Annotated[bool, typer.Option("--all", help="List every signal and test, not only the first.")] = False,
    junit: Junit = None,
) -> None:
    """Show why a statement ranks where it does, and its tests.

    \b
    Examples:
      fedrak explain shop/pricing.py:21
      fedrak explain pricing.py:21 --test test_coupons --all
    """
    with reviewing(inputs, junit, tests, formula=formula) as review:
        text = review.explain(location, in_full)
    sys.stdout.write(text)
