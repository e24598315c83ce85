"""`fedrak serve`: one process and one TLS port, so that a kill leaves nothing behind."""

import ipaddress
import logging
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from sbfl_fed.errors import FedrakError, InputError
from sbfl_fed.federation.aggregation import RULES
from sbfl_fed.federation.invites import format_address
from sbfl_fed.federation.models.defect import declared_metrics
from sbfl_fed.federation.server.connections import BoundedServer
from sbfl_fed.federation.server.dashboard import Dashboard
from sbfl_fed.federation.server.folder import Identity, Rules, ServerFolder, check_public_name
from sbfl_fed.federation.server.gateway import Gateway
from sbfl_fed.federation.server.server_app import build_server_app
from sbfl_fed.federation.server.status import team_status
from sbfl_fed.federation.server.store import Store
from sbfl_fed.federation.server.team import Team
from sbfl_fed.wording import first_few, plural

log = logging.getLogger("fedrak.server")


def serve(
    state: Path | None,
    host: str,
    port: int | None,
    public_name: str | None,
    quorum: int | None,
    rule: str | None,
    metrics_table: Path | None,
) -> None:
    """Runs until interrupted. What is None stays as it was in the last run."""
    metrics = declared_metrics(metrics_table) if metrics_table else None
    folder = ServerFolder(state) if state else default_folder()
    former, last_rules = folder.former_identity(), folder.rules()
    rule = rule or last_rules.rule
    if rule not in RULES:
        raise InputError(f"--rule {rule!r} is not known. Choose from {', '.join(RULES)}.")
    # A trial on this machine alone must not leave its address in the invites of a server that is then opened up.
    remembered = former.name if former and former.name != "127.0.0.1" else None
    name = (public_name or remembered or reachable_name(host)).strip("[]")
    check_public_name(name)
    if port is None:
        port = former.port if former else last_rules.port
    folder.create()
    if former and not folder.database.exists():
        log.warning("%s is missing, so this is a new team. To keep the old one, stop and restore it", folder.database)
    with sole_server(folder), bind(host.strip("[]"), port) as listener, closing(Store(folder.database)) as store:
        identity = folder.settle(name, listener.getsockname()[1])
        if former and former != identity:
            log.warning("the server's name, port or certificate changed, so members need new invites")
        rules = Rules(
            quorum=quorum or last_rules.quorum, rule=rule, metrics=metrics or last_rules.metrics, port=identity.port
        )
        folder.save_rules(rules)
        folder.password()
        team = Team.under(rules, store)
        team.catch_up()
        routes = [*Gateway(store, build_server_app(team)).routes(), *Dashboard(folder, store, rules).routes()]
        site = Starlette(routes=routes, exception_handlers={HTTPException: refuse, FedrakError: give_up})
        server = BoundedServer(site, folder.key, listener)
        announce(folder, identity, team, listener)
        server.run([])


def default_folder() -> ServerFolder:
    """The default folder, after moving one that lies where `git clean` would delete it."""
    folder, safer = ServerFolder.at(None), ServerFolder.inside_git(Path.cwd())
    if safer is None or folder == safer:
        return folder
    if safer.path.exists():
        log.warning("`git clean` would delete %s. Move it out of the checkout, and pass --state", folder.path)
        return folder
    with sole_server(folder):
        pass  # only checks that it is not in use: Windows cannot rename a folder that holds an open lock
    try:
        folder.path.rename(safer.path)
    except OSError as error:
        raise FedrakError(
            f"`git clean` would delete {folder.path}, and it cannot be moved to {safer.path} ({error.strerror}). "
            "Move it there yourself, or name it with --state."
        ) from error
    log.info("moved %s to %s, where `git clean` leaves it", folder.path, safer.path)
    return safer


def announce(folder: ServerFolder, identity: Identity, team: Team, listener: socket.socket) -> None:
    rules = team.rules
    log.info("serving at https://%s", format_address(identity.name, identity.port))
    if ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        log.info("listening to this machine only; --host 0.0.0.0 lets others in")
    log.info("a version takes updates from %s, combined by the rule %s", plural(rules.quorum, "member"), rules.rule)
    if rules.metrics:
        log.info("the team's metrics: %s", first_few(rules.metrics, 40))
    for warning in team_status(team.store, rules)["warnings"]:
        log.warning("%s", warning)
    log.info("dashboard: that address, any user name, and the password in %s", folder.password_file)
    log.info("add a codebase with: fedrak invite NAME --state %s", folder.path)


def refuse(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


def give_up(request: Request, error: Exception) -> Response:
    log.error("%s", error)
    return JSONResponse({"error": "the server's store cannot be used. Its log says why."}, 503)


def reachable_name(host: str) -> str:
    try:
        return socket.gethostname() if ipaddress.ip_address(host.strip("[]")).is_unspecified else host
    except ValueError:
        return host


@contextmanager
def sole_server(folder: ServerFolder) -> Iterator[None]:
    """Locks the folder. The system frees the lock when its process dies, however it dies."""
    lock = FileLock(folder.lock, timeout=0, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise FedrakError(f"another `fedrak serve` is using {folder.path}. Stop it, or pass another --state.") from None
    try:
        yield
    finally:
        lock.release()


def bind(host: str, port: int) -> socket.socket:
    """Binds the port without listening yet, so that once the port answers, `fedrak invite` works."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        # On Windows, SO_REUSEADDR would let another account take over the port.
        listener.setsockopt(socket.SOL_SOCKET, getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR), 1)
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise FedrakError(
            f"cannot listen on {format_address(host, port)} ({error.strerror}). Choose another --host or --port."
        ) from error
    return listener
