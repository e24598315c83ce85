from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sbfl_fed.errors import InputError
from sbfl_fed_cli.extras import needs_extra
from sbfl_fed_cli.progress import progress_bar


class RecordKind(StrEnum):
    ROWS = "rows"
    FAULTS = "faults"


def join(
    invite: Annotated[
        str | None, typer.Argument(envvar="FEDRAK_INVITE", help="The line that `fedrak invite` printed.")
    ] = None,
    table: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="A labelled metric table. Default: as last time, or else the history."),
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="COLUMN", help="The table's label column.")] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Exchange weights once and exit, instead of every hour.")
    ] = False,
    first: Annotated[
        bool,
        typer.Option("--first", help="This codebase has never sent anything: send its present records, and exit."),
    ] = False,
    take_over: Annotated[
        list[RecordKind] | None,
        typer.Option(help="Make this machine the one that sends later rows, or faults, and exit. Pull first."),
    ] = None,
    receive_only: Annotated[bool, typer.Option("--receive-only", help="Fetch the team's weights and exit.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print what would leave, and contact nobody.")] = False,
    epsilon: Annotated[
        float | None,
        typer.Option(
            help="What each row or fault spends in all; inf adds no noise. Default: 4.2, or less as last time."
        ),
    ] = None,
    go_back: Annotated[bool, typer.Option("--go-back", help="Stop using the team's current weights.")] = False,
) -> None:
    """Train on this project's faults and history, and exchange weights with the team."""
    import json
    import sys

    modes = {"--first": first, "--take-over": take_over, "--receive-only": receive_only, "--go-back": go_back}
    given = [flag for flag, is_given in modes.items() if is_given]
    if len(given) > 1:
        raise InputError(f"{given[0]} and {given[1]} cannot go together. Leave one of them out.")
    if go_back and dry_run:
        raise InputError("--go-back sends nothing, so it has no --dry-run. Leave one of them out.")
    with needs_extra("federate"):
        from sbfl_fed.federation.invites import Invite
        from sbfl_fed.federation.member import joining
        from sbfl_fed.federation.member.folder import choose
        from sbfl_fed.federation.models import MODELS
        from sbfl_fed.federation.models.interface import Sources
        from sbfl_fed.project.roots import state_around

    state = state_around(Path.cwd())
    if go_back:
        typer.echo("\n".join(joining.go_back(state)))
        return
    epsilon, table, label = choose(state, epsilon, table, label, sending=not receive_only)
    sources = Sources(state, table, label, lambda line: typer.echo(line, err=dry_run), progress_bar)
    taken = [name for name, model in MODELS.items() if f"{model.noun}s" in (take_over or ())]
    at_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
    confirm = typer.confirm if at_terminal and not given else None
    if dry_run:
        payload = joining.preview(sources, epsilon, receive_only=receive_only, first=first, take_over=taken)
        typer.echo(json.dumps(payload, indent=1))
    elif not invite:
        raise InputError("no invite was given. Set FEDRAK_INVITE to the line that `fedrak invite` printed.")
    elif once or given:
        joining.join_once(
            Invite.parse(invite),
            sources,
            epsilon,
            receive_only=receive_only,
            first=first,
            take_over=taken,
            confirm=confirm,
        )
    else:
        joining.join_hourly(Invite.parse(invite), sources, epsilon, confirm)
