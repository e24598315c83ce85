"""The contract with Flower's internals: both ends of a visit, against servers and members that misbehave."""

import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from datetime import timedelta

import numpy as np
import pytest
import uvicorn
from flwr.app import ArrayRecord, ConfigRecord, Message, RecordDict
from flwr.app.message import message as flower_message
from flwr.serverapp import ServerApp
from starlette.applications import Starlette
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from federation.teams import join, send, write_table
from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.flower.envelope import unwrap, wrap
from sbfl_fed.federation.flower.node import Node
from sbfl_fed.federation.member.connection import connect
from sbfl_fed.federation.models import MODELS
from sbfl_fed.federation.protocol import ENROL_PATH, LARGEST_BODY, Receipt, TeamModel
from sbfl_fed.federation.server.folder import ServerFolder
from sbfl_fed.federation.server.gateway import Gateway
from sbfl_fed.federation.server.roster import invite_member
from sbfl_fed.federation.server.store import Store


@contextmanager
def false_server(home, *messages, routes=()):
    """A real gateway and SuperLink on loopback, whose ServerApp sends these messages. Yields an invite to it."""
    app = ServerApp()

    @app.main()
    def main(grid, context):
        for kind, content in messages:
            grid.send_and_receive([grid.create_message(content, kind, *grid.get_node_ids(), "")], timeout=60)

    folder = ServerFolder(home / "false")
    folder.create()
    with socket.create_server(("127.0.0.1", 0)) as listener, closing(Store(folder.database)) as store:
        identity = folder.settle("127.0.0.1", listener.getsockname()[1])
        site = Starlette(routes=[*routes, *Gateway(store, app).routes()])
        server = uvicorn.Server(
            uvicorn.Config(site, ssl_certfile=folder.key, log_config=None, lifespan="off", ws="none")
        )
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield invite_member(store, identity, "victim")[0]
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_telemetry_and_update_checks_are_off_whatever_the_environment_says():
    code = """if True:
        import os, sbfl_fed.federation.flower.node
        from flwr.supercore import telemetry, update_check
        print(telemetry.FLWR_TELEMETRY_ENABLED, os.environ[update_check.FLWR_DISABLE_UPDATE_CHECK])"""
    environment = os.environ | {"FLWR_TELEMETRY_ENABLED": "1", "FLWR_DISABLE_UPDATE_CHECK": "0"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).split() == ["0", "1"]


def test_a_member_opens_nothing_but_the_protocols_json(tmp_path):
    trap = pickle.dumps(Touch(tmp_path / "ran"))
    for message in [
        ("query", RecordDict({"fedrak": ConfigRecord({"json": trap})})),
        ("query", RecordDict({"fedrak": ArrayRecord([np.frombuffer(trap, np.uint8)])})),
        ("train.install", wrap(Receipt(models={}))),
        ("evaluate", wrap(Receipt.model_construct(models={}, error="\x1b]0;title\x07"))),
    ]:
        with false_server(tmp_path, message) as invite, pytest.raises(FedrakError, match="cannot read"):
            join(invite, tmp_path / "member")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("weight", [[float("nan")], [1e9], [1.0, 2.0]])
def test_a_member_refuses_unusable_weights(tmp_path, weight):
    model = TeamModel(version=1, weights={next(iter(MODELS["defect"].start())): weight}, waiting_for=1)
    receipt = ("evaluate", wrap(Receipt(models={"defect": model})))
    with false_server(tmp_path, receipt) as invite, pytest.raises(FedrakError, match="cannot be used"):
        join(invite, tmp_path / "member")
    assert not list(tmp_path.glob("member/.fedrak/*.safetensors"))


@pytest.mark.parametrize(
    ("answer", "cause"), [(RedirectResponse("/elsewhere"), "status 307"), (Response(bytes(LARGEST_BODY + 1)), "larger")]
)
def test_a_member_follows_no_redirect_and_reads_no_flood(tmp_path, answer, cause):
    route = Route(ENROL_PATH, lambda request: answer, methods=["POST"])
    with false_server(tmp_path, routes=[route]) as invite, pytest.raises(FedrakError, match=cause):
        join(invite, tmp_path / "member")


def test_the_server_opens_nothing_but_the_protocols_json(server):
    with connect(server.invite()) as http:
        node = Node(http)
        question = node.receive()
        node.send(Message(RecordDict({"fedrak": ArrayRecord([np.zeros(3)])}), reply_to=question), question)
        assert "wrong number of parts" in unwrap(node.receive(), Receipt).error


def test_a_member_that_stalls_holds_up_nobody(server):
    with connect(server.invite()) as http:
        Node(http).receive()
        assert send(server.invite())[1].verdicts[0].stored


@pytest.mark.parametrize("hours", [-3, 3])
def test_a_members_clock_may_be_wrong(server, tmp_path, monkeypatch, hours):
    clock, now = time.time, flower_message.now
    monkeypatch.setattr(time, "time", lambda: clock() + 3600 * hours)
    monkeypatch.setattr(flower_message, "now", lambda: now() + timedelta(hours=hours))
    assert "sent one sum" in join(server.invite(), tmp_path, write_table(tmp_path / "t.csv", 0, rows=60), first=True)
