"""`fedrak serve`: one process and one TLS port, so that a kill leaves nothing behind."""

import ipaddress
import logging
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager

import uvicorn
from filelock import FileLock, Timeout
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from sbfl_fed.errors import FedrakError, InputError
from sbfl_fed.federation.aggregation import RULES
from sbfl_fed.federation.invites import format_address
from sbfl_fed.federation.models import MODELS
from sbfl_fed.federation.server.dashboard import Dashboard
from sbfl_fed.federation.server.folder import ServerFolder, check_public_name
from sbfl_fed.federation.server.gateway import Gateway
from sbfl_fed.federation.server.server_app import build_server_app
from sbfl_fed.federation.server.store import Store
from sbfl_fed.federation.server.team import Team
from sbfl_fed.wording import plural

log = logging.getLogger("fedrak.server")

DEFAULT_PORT = 8642


def serve(
    folder: ServerFolder, host: str, port: int | None, public_name: str | None, quorum: int | None, rule: str | None
) -> None:
    """Runs until interrupted. What is None stays as it was in the last run."""
    if rule is not None and rule not in RULES:
        raise InputError(f"--rule {rule!r} is not known. Choose from {', '.join(RULES)}.")
    former = folder.former_identity()
    # A trial on this machine alone must not leave its address in the invites of a server that is then opened up.
    remembered = former.name if former and former.name != "127.0.0.1" else None
    name = (public_name or remembered or reachable_name(host)).strip("[]")
    check_public_name(name)
    if port is None:
        port = former.port if former else DEFAULT_PORT
    folder.create()
    with sole_server(folder), bind(host.strip("[]"), port) as listener, closing(Store(folder.database)) as store:
        identity = folder.settle(name, listener.getsockname()[1])
        if former and former != identity:
            log.warning("the server's name, port or certificate changed, so members need new invites")
        quorum, rule = folder.settle_rules(quorum, rule)
        starts = {name: model.start() for name, model in MODELS.items()}
        team = Team(store, starts, {name: model.descent for name, model in MODELS.items()}, quorum, rule)
        team.catch_up()
        routes = [*Gateway(store, build_server_app(team)).routes(), *Dashboard(team, folder.password()).routes()]
        config = uvicorn.Config(
            Starlette(routes=routes, exception_handlers={HTTPException: refuse, FedrakError: give_up}),
            ssl_certfile=folder.key,
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=60,
            timeout_graceful_shutdown=3,
        )
        config.load()
        listener.listen(config.backlog)
        log.info("serving at https://%s", format_address(identity.name, identity.port))
        if ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            log.info("listening to this machine only; --host 0.0.0.0 lets others in")
        log.info("a version takes updates from %s, combined by the rule %s", plural(quorum, "member"), rule)
        log.info("dashboard: that address, any user name, and the password in %s", folder.password_file)
        log.info("add a codebase with: fedrak invite NAME --state %s", folder.path)
        uvicorn.Server(config).run([listener])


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
    """The system frees the lock when its process dies, however it dies."""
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
    """Bound but not yet listening: once the port answers, `fedrak invite` works."""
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
