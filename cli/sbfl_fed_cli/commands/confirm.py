from pathlib import Path
from typing import Annotated

import typer


def confirm(
    location: Annotated[str, typer.Argument(metavar="FILE:LINE", help="As numbered when the tests failed.")],
) -> None:
    """Record where the last failure's fault really was.

    `fedrak tune` and `fedrak join` learn from it. Small fixes are recorded without this command.

    \b
    Example:
      fedrak confirm shop/pricing.py:21
    """
    from sbfl_fed.errors import InputError
    from sbfl_fed.project.state import State, find_root
    from sbfl_fed.reports.phrases import plural, printable
    from sbfl_fed.source.statements import split_lines
    from sbfl_fed.spectra.locations import parse_location
    from sbfl_fed.spectra.store import load_run
    from sbfl_fed.tuning.faults import stored_faults
    from sbfl_fed.tuning.labelling import confirm_fault

    state = State(find_root(Path.cwd()))
    if not state.red_run.exists():
        raise InputError(f"{state.folder} holds no failing run. Run `pytest --fedrak` while a test fails.")
    red = load_run(state.red_run)
    place = confirm_fault(state, red, *parse_location(location, state.root, Path.cwd(), red.sources))
    code = split_lines(red.sources[place.file])[place.line - 1].strip()
    typer.echo(printable(f"Recorded {place.file}:{place.line}: {code}"))
    if (path := state.root / place.file).exists() and path.read_bytes() != red.sources[place.file]:
        typer.echo("The file has been edited since, and that is the line as it was. To correct it, confirm again.")
    typer.echo(f"This project has {plural(len(stored_faults(state)), 'known fault')}.")
