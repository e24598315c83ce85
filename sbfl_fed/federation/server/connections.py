"""Uvicorn with a limit on how many connections are open, and for how long.

Uvicorn itself times a connection out only after a response, and does not count one until its TLS handshake is done.
"""

import asyncio
import socket
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

MOST_CONNECTIONS = 512
STRANGER_SECONDS = 20.0  # for a connection to make a request with a valid credential
IDLE_SECONDS = 60.0  # between two such requests
OPEN_PATHS = ("/health",)  # these answer without a credential


@dataclass(eq=False)
class Connection:
    socket: socket.socket
    deadline: float
    has_credential: bool = False


def connection_limit() -> int:
    """`MOST_CONNECTIONS`, or fewer where the process may not open twice as many files."""
    if sys.platform == "win32":
        return MOST_CONNECTIONS
    import resource

    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return MOST_CONNECTIONS if files == resource.RLIM_INFINITY else min(MOST_CONNECTIONS, files // 2)


class BoundedServer(uvicorn.Server):
    """Accepts connections itself. At the limit it closes the oldest stranger's, so that a member always gets in."""

    def __init__(self, site: ASGIApp, key: Path, listener: socket.socket) -> None:
        config = uvicorn.Config(
            self._answer,
            interface="asgi3",
            loop="asyncio",
            ssl_certfile=key,
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=int(IDLE_SECONDS),
            timeout_graceful_shutdown=3,
        )
        config.load()
        super().__init__(config)
        self._site, self._listener, self._limit = site, listener, connection_limit()
        self._connections: dict[tuple[str, int], Connection] = {}  # by the peer's address
        self._tasks: set[asyncio.Task[None]] = set()  # the event loop keeps only weak references to them
        listener.listen(config.backlog)
        listener.setblocking(False)

    async def main_loop(self) -> None:
        accepting = asyncio.create_task(self._accept_for_ever())
        try:
            await super().main_loop()
        finally:
            accepting.cancel()

    async def on_tick(self, counter: int) -> bool:
        """Closes the connections whose time is up. Uvicorn calls this ten times a second."""
        now = time.monotonic()
        for peer, connection in list(self._connections.items()):
            if connection.deadline < now or connection.socket.fileno() < 0:
                self._close(peer)
        return await super().on_tick(counter)

    async def _accept_for_ever(self) -> None:
        while True:
            try:
                accepted, address = await asyncio.get_running_loop().sock_accept(self._listener)
            except OSError:  # the peer has already gone, or the system is out of files for the moment
                await asyncio.sleep(0.1)
                continue
            peer = address[:2]
            if peer in self._connections:
                self._close(peer)
            if len(self._connections) >= self._limit:
                self._close(min(self._connections, key=self._claim_to_stay))
            self._connections[peer] = Connection(accepted, time.monotonic() + STRANGER_SECONDS)
            task = asyncio.create_task(self._shake_hands(accepted))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            await asyncio.sleep(0)  # lets the loop release the files of closed connections

    def _claim_to_stay(self, peer: tuple[str, int]) -> tuple[bool, bool, float]:
        connection = self._connections[peer]
        return connection.socket.fileno() >= 0, connection.has_credential, connection.deadline

    def _close(self, peer: tuple[str, int]) -> None:
        """Ends a connection at any stage. Its transport then reads the end of the stream, and releases the file."""
        with suppress(OSError):
            self._connections.pop(peer).socket.shutdown(socket.SHUT_RDWR)

    async def _shake_hands(self, accepted: socket.socket) -> None:
        def protocol() -> asyncio.Protocol:
            return H11Protocol(self.config, self.server_state, app_state={})

        try:
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await asyncio.get_running_loop().connect_accepted_socket(protocol, accepted, ssl=self.config.ssl)
        except OSError:
            accepted.close()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Runs the site, and gives a connection more time whenever one of its requests passes a credential check."""

        async def send_and_note(message: Message) -> None:
            is_success = message["type"] == "http.response.start" and message["status"] == 200
            connection = self._connections.get(tuple(scope["client"] or ()))
            if connection and is_success and scope["path"] not in OPEN_PATHS:
                connection.has_credential = True
                connection.deadline = time.monotonic() + IDLE_SECONDS
            await send(message)

        await self._site(scope, receive, send_and_note)
