from typing import Annotated

import typer

from sbfl_fed.wording import plural
from sbfl_fed_cli.extras import needs_extra
from sbfl_fed_cli.options import ServerState


def members(
    revoke: Annotated[
        str | None, typer.Option(metavar="NAME", help="Remove this member, its invites and its waiting updates.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    state: ServerState = None,
) -> None:
    """List the team's members, or remove one."""
    import json
    from dataclasses import asdict

    from rich.console import Console
    from rich.table import Table

    with needs_extra("federate"):
        from sbfl_fed.federation.server import roster
        from sbfl_fed.federation.server.folder import ServerFolder

    with roster.open_roster(ServerFolder.at(state)) as store:
        if revoke is not None:
            dropped = plural(roster.revoke_member(store, revoke), "waiting update")
            typer.echo(f"{revoke} is revoked, and {dropped} dropped.", err=as_json)
        version, listed = roster.count_aggregations(store), roster.list_members(store)
    if as_json:
        typer.echo(json.dumps({"version": version, "members": [asdict(member) for member in listed]}))
    elif not listed:
        typer.echo("The team has no members. Add one with `fedrak invite NAME`.")
    else:
        table = Table("member", "updates", "waiting", "epsilon spent", "last seen", box=None, pad_edge=False)
        for member in listed:
            spent = "privacy off" if member.epsilon is None else f"{member.epsilon:g}"
            table.add_row(
                member.name, str(member.updates), str(member.waiting), spent, roster.format_time(member.last_seen)
            )
        Console().print(table)
        typer.echo(f"Aggregations so far: {version}")
