"""Real commands from a failing test and a repository's history to a laptop that uses the team's weights."""

import json
import os
import subprocess

from federation.teams import WATCHED, events, join, keep_faults, write_table
from sbfl_fed.federation.models.interface import held_back
from sbfl_fed.federation.privacy.ledger import mark_records
from sbfl_fed.project.state import State
from sbfl_fed.tuning.store import load_faults

MARKER = "zebrafish"  # in everything that must stay at home

MODULE = f"""
def {MARKER}_halve(n):
    if n < 0:
        raise ValueError("{MARKER} exception")  # bug
    return n / 2
"""
TESTS = f"""
from {MARKER}0 import {MARKER}_halve

def test_{MARKER}_positive():
    assert {MARKER}_halve(4) == 2

def test_{MARKER}_negative():
    assert {MARKER}_halve(-4) == -2
"""


def grow_history(project, monkeypatch):
    modules = [f"{MARKER}{number}.py" for number in range(16)]
    project.write({name: MODULE.replace("  # bug", "") + "size = 1\n" * at for at, name in enumerate(modules)})
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", "2020-01-01T12:00:00Z")
        project.commit()
    for name in modules[:-7:-1]:
        project.edit(name, "n / 2", "n / 2.0")
        project.git("commit", "-qam", f"Fix a crash in {MARKER}")


def confirm_a_fault_that_will_be_sent(project, fedrak):
    for attempt in range(20):
        project.write({f"{MARKER}0.py": f"{MODULE}\nattempt = {attempt}\n", f"test_{MARKER}.py": TESTS}).run()
        confirmed = fedrak("confirm", "{}:{}".format(*project.place("bug")), cwd=project.root)
        assert confirmed.returncode == 0, confirmed.stderr
        if not held_back(mark_records(fault.id.encode() for fault in load_faults(State(project.root)))).all():
            return


def watched_join(project, watch, invite, *options):
    # Were these settings obeyed, the member would connect to its own server's port under another address.
    environment = {"FEDRAK_INVITE": invite.line, "HTTPS_PROXY": f"http://localhost:{invite.port}", "NO_PROXY": ""}
    command = [*WATCHED, watch, "join", "--first", *options]
    done = subprocess.run(command, cwd=project, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert invite.secret not in done.stdout + done.stderr
    return done.stdout


def test_only_numbers_leave_and_the_teams_weights_reach_a_laptop(own_server, project, fedrak, tmp_path, monkeypatch):
    server, watch = own_server.start(), tmp_path / "watch"
    grow_history(project, monkeypatch)
    confirm_a_fault_that_will_be_sent(project, fedrak)
    keep_faults(project.root, range(100, 140))  # enough to count towards a version
    shop, billing = server.invite("shop"), server.invite("billing")
    printed = watched_join(project.root, watch, shop)
    assert "ranking: sent one sum of gradients from" in printed
    assert "defect: sent one sum" in printed
    assert "need updates from 2 more members" in printed

    metrics = ("loc", "cbo", f"{MARKER}_column")
    table = write_table(keep_faults(tmp_path / MARKER, range(40)) / f"{MARKER}.csv", 1, 1000, metrics, prefix=MARKER)
    assert watched_join(table.parent, watch, billing, "--table", table).count("sent one sum") == 2

    sent, stored = (watch / "sent").read_bytes(), server.stored_bytes()
    assert b'"metric:cbo"' in sent
    assert b'"metric:cbo"' in stored
    row = table.read_text().splitlines()[1].split(",")
    for private in (MARKER, tmp_path.name, "ValueError", ",".join(row[1:3]), shop.secret, billing.secret):
        assert private.encode() not in sent + stored
    for fault in load_faults(State(project.root)):
        assert fault.id.encode() not in sent
    assert shop.token not in "".join(path.read_text("latin-1") for path in project.root.glob(".fedrak/team/*"))
    seen = events(watch)
    assert {tuple(details[1]) for event, details in seen if event == "socket.connect"} == {("127.0.0.1", server.port)}
    assert {details[0] for event, details in seen if event == "socket.getaddrinfo"} == {"127.0.0.1"}
    programs = {details[0] for event, details in seen if event == "subprocess.Popen"}
    assert programs - {"/sbin/ldconfig"} == {"git"}  # where trio is installed, importing it looks up a C library
    assert [details for event, details in seen if event == "pickle.find_class"] == []

    third = keep_faults(tmp_path / "search", range(40, 80))
    assert (
        join(server.invite("search"), third, write_table(third / "t.csv", 2, 1000), first=True).count("team version 1")
        == 2
    )
    assert json.loads(fedrak("members", "--json", "--state", server.folder.path).stdout)["version"] == 2

    def results():
        fedrak("predict", table, "--output", "risks.csv", cwd=project.root)
        return (project.root / "risks.csv").read_text(), [row["score"] for row in project.run().statements]

    # The same checkout as a laptop that has neither history nor faults.
    for folder in (".git", ".fedrak"):
        (project.root / folder).rename(tmp_path / f"moved{folder}")
    before = results()
    received = fedrak("join", shop.line, "--receive-only", cwd=project.root)
    assert received.stdout.count("team version 1 in use unchecked: too little data") == 2
    assert server.updates("shop") == 1
    assert [old != new for old, new in zip(before, results(), strict=True)] == [True, True]
    assert fedrak("join", "--go-back", cwd=project.root).stdout.count("back to the shipped weights") == 2
    assert join(shop, project.root, receive_only=True).count("because you went back") == 2
    assert not list(project.root.glob(".fedrak/*-model.safetensors")) + list(
        project.root.glob(".fedrak/*-weights.json")
    )
