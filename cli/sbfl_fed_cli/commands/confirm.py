from pathlib import Path
from typing import Annotated

import typer

from sbfl_fed.wording import plural, printable
from sbfl_fed_cli.reviewing import ranking


def confirm(
    location: Annotated[
        str, typer.Argument(metavar="FILE:LINE", help="As numbered when the tests failed, or after your fix.")
    ],
) -> None:
    """Record where the last failure's fault really was.

    `fedrak tune` and `fedrak join` learn from it. Small fixes are recorded without this command.

    \b
    Example:
      fedrak confirm shop/pricing.py:21
    """
    with ranking():
        from sbfl_fed.project.roots import project_root
        from sbfl_fed.project.state import State
        from sbfl_fed.tuning.labelling import confirm_fault
        from sbfl_fed.tuning.store import stored_faults

        state = State(project_root(Path.cwd()))
        place, code, edited = confirm_fault(state, location, Path.cwd())
    typer.echo(printable(f"Recorded {place.file}:{place.line}: {code}"))
    if edited:
        typer.echo("The file has been edited since, and that is the line as it was. To correct it, confirm again.")
    typer.echo(f"This project has {plural(len(stored_faults(state)), 'known fault')}.")
