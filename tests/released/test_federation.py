"""Members' and a server's files, as the first release wrote them, open whole and go on working.

The server had a quorum of 2. As `shop`, `ci` sent 115 rows and 6 faults, and `laptop` then visited with the first 100
rows. As `search`, `killed` was granted a turn for 60 rows and died. `leaver` was revoked, and `declined` went back.
"""

import json
import shutil
from pathlib import Path

import pytest

from federation.offline import OfflineServer
from federation.teams import Server, join, keep_faults, releasable, write_table
from sbfl_fed.defects.tables.reading import read_table
from sbfl_fed.errors import InputError
from sbfl_fed.federation.invites import Invite
from sbfl_fed.federation.member.folder import LastVisit, choose, ledger_path
from sbfl_fed.federation.member.joining import gather_all, go_back
from sbfl_fed.federation.models.interface import Sources, held_back
from sbfl_fed.federation.privacy.ledger import Ledger
from sbfl_fed.project.state import State

RELEASED = Path(__file__).with_name("federation")


@pytest.fixture
def home(tmp_path):
    shutil.copytree(RELEASED / "server", tmp_path / "server/state")
    for machine in ("ci", "laptop", "killed", "declined"):
        shutil.copytree(RELEASED / machine, tmp_path / machine / ".fedrak")
    return tmp_path


@pytest.fixture
def team(home):
    return OfflineServer(home / "server/state/team-store.sqlite", members=(), quorum=2)


def records(machine, seed, rows):
    return gather_all(Sources(State(machine), write_table(machine / "t.csv", seed, rows)))


def test_the_server_keeps_its_invites_rules_members_and_weights(home):
    invites = json.loads((RELEASED / "invites.json").read_text())
    server = Server(home / "server").start()
    try:
        status = server.status()
        shop = Invite.parse(invites["shop"])
        shop = Invite(shop.secret, shop.host, server.port, shop.fingerprint)
        table = write_table(keep_faults(home / "ci", range(6)) / "t.csv", 1, 400)
        printed = join(shop, home / "ci", table)
    finally:
        server.kill()
    assert (status["quorum"], status["rule"], status["version"]) == (2, "median", 2)
    assert [
        [member[field] for field in ("name", "updates", "waiting", "epsilon", "revoked")]
        for member in status["members"]
    ] == [
        ["billing", 3, 1, 4.2, False],
        ["search", 0, 0, 0.0, False],
        ["shop", 2, 0, 2.0, False],
        ["leaver", 1, 0, 4.2, True],
    ]
    assert f"from {releasable(read_table(table).take(slice(115, None)))} rows" in printed
    assert "defect: team version 2" in printed  # with the update that was waiting


def test_the_machine_that_made_every_release_is_the_sender_and_one_that_guessed_is_not(home, team):
    for machine in ("ci", "laptop"):
        with pytest.raises(InputError, match="ledger shows an earlier release"):
            team.visit(home / machine, records(home / machine, 1, 115), first=True)
    assert "not the member's sender" in team.visit(home / "laptop", records(home / "laptop", 1, 400))
    printed = team.visit(home / "ci", records(keep_faults(home / "ci", range(6)), 1, 115))
    assert "receiving only" not in printed
    for account in Ledger.load(ledger_path(State(home / "ci"))).accounts.values():
        assert account.sends
        assert held_back(account.waiting).all()


def test_an_update_that_was_on_its_way_arrives_with_the_same_noise(home, team):
    ledger = json.loads((RELEASED / "killed/team/privacy-ledger.json").read_text())
    assert "defect: sent one sum" in team.visit(home / "killed", records(home / "killed", 3, 60), "search")
    assert [update.model_dump() for update in team.received] == [ledger["accounts"]["defect"]["pending"]["update"]]
    assert "receiving only" not in team.visit(home / "killed", records(home / "killed", 3, 60), "search")


def test_choices_the_last_visit_and_the_way_back_to_own_weights_are_kept(home):
    ci = State(home / "ci")
    table = write_table(home / "ci/t.csv", 1, 10)
    assert choose(ci, None, None, None, sending=True) == (2.0, table, None)
    stored = json.loads((RELEASED / "declined/team/last-visit.json").read_text())["memory"]
    last = LastVisit.load(State(home / "declined"))
    assert (last.member, last.declined) == ("billing", {"ranking": 1, "defect": 1})
    assert last.model_dump(exclude_defaults=True) == stored
    assert list(go_back(ci)) == ["ranking: back to the shipped weights", "defect: back to its own weights"]
    own = (RELEASED / "ci/team/own-defect-model.safetensors").read_bytes()
    assert (ci.folder / "defect-model.safetensors").read_bytes() == own
