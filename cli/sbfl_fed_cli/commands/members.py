from typing import Annotated

import typer

from sbfl_fed.wording import plural
from sbfl_fed_cli.extras import needs_extra
from sbfl_fed_cli.options import ServerState


def members(
    revoke: Annotated[
        str | None, typer.Option(metavar="NAME", help="End this member's invites, and drop its waiting updates.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    state: ServerState = None,
) -> None:
    """List the team's members, or revoke one."""
    import json

    from rich.console import Console
    from rich.table import Table

    with needs_extra("federate"):
        from sbfl_fed.federation.server import roster
        from sbfl_fed.federation.server.folder import ServerFolder
        from sbfl_fed.federation.server.status import format_time, team_status

    folder = ServerFolder.at(state)
    with roster.open_roster(folder) as store:
        if revoke is not None:
            dropped = plural(roster.revoke_member(store, revoke), "waiting update")
            typer.echo(f"{revoke} is revoked, and {dropped} dropped.", err=as_json)
        status = team_status(store, folder.rules())
    if as_json:
        typer.echo(json.dumps(status))
    elif not status["members"]:
        typer.echo("The team has no members. Add one with `fedrak invite NAME`.")
    else:
        table = Table("member", "updates", "waiting", "epsilon spent", "last seen", box=None, pad_edge=False)
        for member in status["members"]:
            name = f"{member['name']} (revoked)" if member["revoked"] else member["name"]
            spent = "privacy off" if member["epsilon"] is None else f"{member['epsilon']:g}"
            table.add_row(name, str(member["updates"]), str(member["waiting"]), spent, format_time(member["last_seen"]))
        Console().print(table)
        versions = ", ".join(f"{model['name']} {model['version']}" for model in status["models"])
        typer.echo(f"Versions so far: {status['version']} ({versions})")
    for warning in status["warnings"]:
        typer.echo(f"warning: {warning}", err=True)
