"""Who gets in, and what they can reach."""

import json
import os
import stat
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from federation.teams import Server, events, join, send, write_table
from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.flower.link import FLEET_PATHS
from sbfl_fed.federation.flower.node import Node
from sbfl_fed.federation.invites import Invite
from sbfl_fed.federation.member.connection import connect
from sbfl_fed.federation.protocol import ENROL_PATH, LARGEST_BODY, PROTOCOL, VISIT_HEADER
from sbfl_fed.federation.server.gateway import VISITS_PER_MEMBER


def test_invite_prints_one_line_and_revoking_ends_it(server, fedrak, tmp_path):
    state = ("--state", server.folder.path)
    printed = fedrak("invite", "leaver", *state)
    assert (printed.stdout.count("\n"), printed.stderr) == (1, "")
    invite, second = Invite.parse(printed.stdout), server.invite("leaver")
    join(invite, tmp_path, write_table(tmp_path / "t.csv", 0), first=True)
    listed = json.loads(fedrak("members", "--json", *state).stdout)
    assert listed["version"] == 0
    assert {member["name"]: member["updates"] for member in listed["members"]}["leaver"] == 2

    revoked = fedrak("members", "--revoke", "leaver", *state)
    assert "2 waiting updates dropped" in revoked.stdout
    assert "leaver (revoked)" in revoked.stdout
    assert "fewer than its quorum of 1000" in revoked.stderr
    for dead in (invite, second):
        with pytest.raises(FedrakError, match="unknown or was revoked"):
            join(dead, tmp_path)
    server.invite("leaver")
    [leaver] = [member for member in server.status()["members"] if member["name"] == "leaver"]
    assert (leaver["waiting"], leaver["epsilon"]) == (0, 4.2)
    with pytest.raises(FedrakError, match="unknown or was revoked"):
        join(invite, tmp_path)


def test_replacing_an_invite_ends_the_old_one_and_keeps_the_waiting_update(server, fedrak, tmp_path):
    leaked = server.invite("leaky")
    join(leaked, tmp_path, write_table(tmp_path / "t.csv", 0), first=True)
    fresh = Invite.parse(fedrak("invite", "leaky", "--replace", "--state", server.folder.path).stdout)
    with pytest.raises(FedrakError, match="unknown or was revoked"):
        join(leaked, tmp_path)
    assert "as the member leaky" in join(fresh, tmp_path)
    assert len(server.waiting_updates("leaky")) == 1


def test_a_restart_keeps_the_quorum_and_rule_and_a_lost_store_fails_the_health_check(own_server):
    own_server.options = "--quorum=2", "--rule=median"
    own_server.start().kill()
    own_server.options = ()
    assert "2 members, combined by the rule median" in own_server.start().log
    assert (own_server.status()["quorum"], own_server.status()["rule"]) == (2, "median")
    own_server.folder.database.unlink()
    with own_server.http() as http:
        assert http.get("/health").status_code == 503


def test_an_unknown_secret_or_a_wrong_certificate_is_refused(server, tmp_path):
    invite = server.invite()
    with pytest.raises(FedrakError, match="unknown or was revoked"):
        join(replace(invite, secret="0" * 64), tmp_path)
    with pytest.raises(FedrakError, match="not the one in the invite, so nothing was sent"):
        join(replace(invite, fingerprint="0" * 64), tmp_path)


def test_nothing_but_the_health_check_answers_without_a_credential(server):
    with server.http() as http:
        assert http.get("/health").json() == {"status": "ok"}
        assert {http.post(path).status_code for path in (ENROL_PATH, *FLEET_PATHS)} == {401}
        assert {http.get(path).status_code for path in ("/", "/api/status")} == {401}
    with server.http(headers={"authorization": f"Bearer {server.folder.password()}"}) as http:
        assert http.post(ENROL_PATH).status_code == 401
        assert http.post("/api/status").status_code == 405


def test_a_member_reaches_neither_the_dashboard_nor_flowers_other_apis(server):
    with server.http(headers={"authorization": f"Bearer {server.invite().token}"}) as http:
        assert http.get("/api/status").status_code == 401
        paths = ("control/start-run", "control/register-node", "fleet/register-node", "fleet/get-fab", "fleet/get-run")
        assert {http.post(f"/v1/{path}").status_code for path in paths} == {404}


def test_a_visit_belongs_to_the_member_that_began_it(server):
    enrolment = {"protocol": PROTOCOL, "public_key": "key"}
    with server.http(headers={"authorization": f"Bearer {server.invite().token}"}) as http:
        visit = {VISIT_HEADER: http.post(ENROL_PATH, json=enrolment).json()["visit"]}
        assert http.post(FLEET_PATHS[0], headers=visit).status_code != 410
        other = {"authorization": f"Bearer {server.invite().token}"}
        assert http.post(FLEET_PATHS[0], headers=visit | other).status_code == 410


def test_another_protocol_and_an_oversized_request_get_a_reason(server):
    with connect(server.invite()) as http:
        for protocol, behind in ((1, "this machine"), (PROTOCOL + 1, "the server")):
            with pytest.raises(FedrakError, match=f"version mismatch.*Upgrade fedrak on {behind}"):
                http.post(ENROL_PATH, json={"protocol": protocol, "public_key": "key"})
        with pytest.raises(FedrakError, match="oversized"):
            http.post(ENROL_PATH, content=bytes(LARGEST_BODY + 1))


def test_abandoned_visits_do_not_lock_a_member_out(server):
    invite = server.invite()
    with connect(invite) as http:
        for _ in range(VISITS_PER_MEMBER + 1):
            Node(http)
    assert send(invite)[1].verdicts[0].stored


def test_the_server_opens_one_port_and_calls_nobody(server):
    send(server.invite())
    seen = events(server.home / "watch")
    assert [event for event, _ in seen if event != "socket.bind"] == []
    assert [arguments[1] for _, arguments in seen if arguments[1][0] != "::1"] == [["127.0.0.1", 0]]


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_secrets_are_owner_only_and_stay_out_of_logs_and_git():
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o755)
        subprocess.run(["git", "init", "-q", home], check=True)
        server = Server(Path(home))
        server.folder.path.mkdir(mode=0o755)
        (server.folder.path / "notes.txt").write_text("the folder was in use before")
        try:
            invite = server.start().invite("shop")
            send(invite)
        finally:
            server.kill()
        ours = list(server.folder.path.glob("team-*"))
        assert {stat.S_IMODE(path.stat().st_mode) for path in ours} == {0o600}
        if os.geteuid() == 0:
            reads = [
                subprocess.run(["cat", path], user=65534, capture_output=True) for path in server.folder.path.iterdir()
            ]
            assert sum(read.returncode != 0 for read in reads) == len(ours) < len(reads)
        untracked = subprocess.run(["git", "status", "-suall"], cwd=home, capture_output=True, text=True).stdout
        assert "notes.txt" in untracked
        assert "team-" not in untracked
        assert "stored a defect update from shop" in server.log
        for secret in (invite.secret, invite.token, server.folder.password()):
            assert secret not in server.log
        for secret in (invite.secret, invite.token):
            assert secret.encode() not in server.stored_bytes()
