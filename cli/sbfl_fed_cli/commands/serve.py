from pathlib import Path
from typing import Annotated

import typer

from sbfl_fed_cli.extras import needs_extra
from sbfl_fed_cli.options import ServerState


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: as last time, or else 8642. 0 picks a free one.")
    ] = None,
    public_name: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="How members reach this machine. Default: as last time, or else the host."),
    ] = None,
    state: ServerState = None,
    quorum: Annotated[
        int | None, typer.Option(min=1, help="Distinct members that make a version. Default: as last time, or else 3.")
    ] = None,
    rule: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="robust, mean, median, paper-13 or paper-21. Default: as last time, or else robust."
        ),
    ] = None,
    metrics: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="Learn weights for the metrics in this table's header. Default: as last time."
        ),
    ] = None,
) -> None:
    """Run the team server, which combines its members' weights."""
    import logging
    import signal
    from contextlib import suppress

    with needs_extra("federate"):
        from sbfl_fed.federation.server import serving

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    serving.log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a supervisor's stop is no failure
    with suppress(KeyboardInterrupt):
        serving.serve(state, host, port, public_name, quorum, rule, metrics)
