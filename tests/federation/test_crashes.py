"""A kill at any moment loses no acknowledged update, and counts none twice."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from federation.teams import join, write_table
from sbfl_fed.federation.member import joining, visits
from sbfl_fed.federation.member.connection import UnreachableError
from sbfl_fed.federation.member.folder import ledger_path
from sbfl_fed.federation.models.interface import Sources
from sbfl_fed.project.state import State

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")


def test_a_member_killed_at_any_step_is_counted_exactly_once(server, tmp_path):
    names = [f"killed{step}" for step in range(30)]
    script = [sys.executable, Path(__file__).with_name("killed_member.py")]
    table = write_table(tmp_path / "t.csv", 0, rows=60)
    done = subprocess.run(
        [*script, tmp_path, table, *(server.invite(name).line for name in names)], capture_output=True, timeout=900
    )
    assert done.returncode == 0, done.stderr.decode()
    steps = int(done.stdout)
    assert steps > 15
    assert [server.updates(name) for name in names[:steps]] == [1] * steps


def test_a_server_killed_at_any_stage_restarts_with_each_update_once(own_server, fedrak, tmp_path, monkeypatch):
    server = own_server.start()
    invites = {name: server.invite(name) for name in "abc"}
    tables = {name: write_table(tmp_path / f"{name}.csv", seed) for seed, name in enumerate(invites)}
    for name in "ab":
        assert "sent one sum" in join(invites[name], tmp_path / name, tables[name], first=True)
    second = fedrak("serve", "--state", server.folder.path, "--port", 0)
    assert (second.returncode, "another `fedrak serve`" in second.stderr) == (1, True)
    server.kill()

    monkeypatch.setattr(visits, "VISITS", 1)
    releases = set()
    for moment in ("granted", "uncommitted", "unacknowledged"):
        server.start(DIE_WHEN=moment)
        with pytest.raises(UnreachableError, match="nothing is lost or counted twice"):
            join(invites["c"], tmp_path / "c", tables["c"], first=moment == "granted")
        server.kill()
        ledger = json.loads(ledger_path(State(tmp_path / "c")).read_text())
        releases.add(str(ledger["accounts"]["defect"]["pending"]["update"]))
    assert len(releases) == 1  # every retry carried the same noise

    server.start()
    assert "team version 1" in join(invites["c"], tmp_path / "c", tables["c"])
    assert server.status()["models"][1]["version"] == 1
    assert [server.updates(name) for name in invites] == [1, 1, 1]

    # A member that visits every hour outlives its server, which stops cleanly when asked to.
    def an_hour_passes(seconds):
        if server.process.poll() is not None:
            raise KeyboardInterrupt
        server.process.terminate()
        assert server.process.wait() == 0

    monkeypatch.setattr(joining, "time", SimpleNamespace(sleep=an_hour_passes))
    said = []
    joining.join_hourly(invites["a"], Sources(State(tmp_path / "a"), tables["a"], say=said.append), 4.2)
    assert "cannot reach the team server" in said[-2]
