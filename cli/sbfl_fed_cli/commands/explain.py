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
    as_json: Annotated[bool, typer.Option("--json", help="Print all of it as JSON.")] = False,
    junit: Junit = None,
) -> None:
    """Show why a statement ranks where it does, its values and its tests.

    \b
    Examples:
      fedrak explain shop/pricing.py:21
      fedrak explain pricing.py:21 --test test_coupons --all
      fedrak explain shop/pricing.py:21 --json
    """
    with reviewing(inputs, junit, tests, formula=formula) as review:
        text = review.explain(location, in_full=in_full, as_json=as_json)
    sys.stdout.write(text)
