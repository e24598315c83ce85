"""Connections that do nothing cannot keep members out."""

import socket
import ssl
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPSConnection

import pytest
from starlette.responses import Response

from sbfl_fed.federation.server import connections
from sbfl_fed.federation.server.folder import ServerFolder


async def site(scope, receive, send):
    await Response(status_code=401 if scope["path"] == "/stranger" else 200)(scope, receive, send)


@pytest.fixture
def serving(tmp_path):
    @contextmanager
    def serve():
        """Yields a function that opens a connection, and takes it as far as its argument says."""
        folder = ServerFolder(tmp_path)
        folder.settle("127.0.0.1", 0)
        context = ssl.create_default_context(cafile=folder.certificate)
        context.verify_flags = ssl.VERIFY_DEFAULT

        def open_until(stage):
            if stage == "connected":
                return stack.enter_context(socket.create_connection(listener.getsockname(), timeout=120))
            https = HTTPSConnection(*listener.getsockname(), timeout=120, context=context)
            https.connect()
            stack.callback(https.close)
            if stage == "half a request":
                https.send(b"POST /member HTTP/1.1\r\n")
            elif stage.startswith("/"):
                https.request("GET", stage)
                https.getresponse().read()
            return https.sock

        with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stack:
            server = connections.BoundedServer(site, folder.key, listener)
            thread = threading.Thread(target=server.run, args=([],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            yield open_until

    return serve


def wait_until_closed(connection):
    with suppress(ConnectionError, ssl.SSLError):
        assert connection.recv(1) == b""


def still_answers(connection):
    connection.sendall(b"GET /member HTTP/1.1\r\nhost: x\r\n\r\n")
    return connection.recv(1000).startswith(b"HTTP/1.1 200")


STRANGERS = ("connected", "encrypted", "half a request", "/stranger", "/health")


def test_a_connection_without_a_credential_is_closed_at_any_stage_and_a_members_later(serving, monkeypatch):
    monkeypatch.setattr(connections, "STRANGER_SECONDS", 3.0)
    monkeypatch.setattr(connections, "IDLE_SECONDS", 600.0)
    with serving() as open_until:
        member = open_until("/member")
        for stranger in [open_until(stage) for stage in STRANGERS]:
            wait_until_closed(stranger)
        monkeypatch.setattr(connections, "IDLE_SECONDS", 0.5)
        assert still_answers(member)
        wait_until_closed(member)


def test_at_the_limit_the_oldest_strangers_make_room(serving, monkeypatch):
    monkeypatch.setattr(connections, "MOST_CONNECTIONS", 4)
    monkeypatch.setattr(connections, "STRANGER_SECONDS", 600.0)
    with serving() as open_until:
        member = open_until("/member")
        strangers = [open_until(stage) for stage in STRANGERS * 3]
        assert still_answers(open_until("/member"))
        assert still_answers(member)
        for stranger in strangers[:-2]:
            wait_until_closed(stranger)
