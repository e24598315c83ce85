from typing import Annotated

import typer

from sbfl_fed_cli.extras import needs_extra
from sbfl_fed_cli.options import ServerState


def invite(
    name: Annotated[str, typer.Argument(help="The codebase, such as shop.")],
    replace: Annotated[bool, typer.Option("--replace", help="End its earlier invites, as after a leak.")] = False,
    state: ServerState = None,
) -> None:
    """Print the invite that lets a codebase join the team. Keep it as you would a password."""
    with needs_extra("federate"):
        from sbfl_fed.federation.server.folder import ServerFolder
        from sbfl_fed.federation.server.roster import invite_member, open_roster

    folder = ServerFolder.at(state)
    with open_roster(folder) as store:
        created, had_one = invite_member(store, folder.identity(), name, replace=replace)
    if had_one:
        typer.echo(f"note: {name} has an earlier invite, which stays valid without --replace.", err=True)
    typer.echo(created.line)
