"""Which machine sends, and which of its records."""

import math
import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from federation.offline import OfflineServer
from federation.teams import METRICS, keep_faults, releasable, write_table
from sbfl_fed.defects.tables.reading import read_table
from sbfl_fed.errors import InputError
from sbfl_fed.federation.member.exchange import Exchange
from sbfl_fed.federation.member.folder import ledger_path
from sbfl_fed.federation.models.defect import Rows
from sbfl_fed.federation.models.interface import Sources
from sbfl_fed.federation.models.ranking import RANKING
from sbfl_fed.federation.privacy import releases
from sbfl_fed.federation.privacy.ledger import Ledger
from sbfl_fed.federation.protocol import Gain
from sbfl_fed.federation.server.store import Store
from sbfl_fed.federation.server.team import Team
from sbfl_fed.project.state import State


@pytest.fixture(autouse=True)
def exact_counts(monkeypatch):
    """Whether a batch leaves is otherwise a matter of chance, which the tests of the releases cover."""
    monkeypatch.setattr(releases, "noised_count", lambda count, epsilon: count)


@pytest.fixture
def team(tmp_path):
    return OfflineServer(tmp_path / "store", members=("shop", "billing", "search"))


@pytest.fixture
def table(tmp_path):
    return read_table(write_table(tmp_path / "t.csv", 1, rows=600))


def rows(table, count=None):
    return {"defect": Rows.of(table.take(np.arange(count or len(table))))}


def sent(table, start, end):
    return f"sent one sum of gradients from {releasable(table.take(np.arange(start, end)))} rows"


def test_the_first_release_is_asked_for_and_later_rows_leave_in_batches(team, table, tmp_path):
    assert "first release takes `fedrak join --first`" in team.visit(tmp_path, rows(table, 100))
    assert not team.received
    assert sent(table, 0, 100) in team.visit(tmp_path, rows(table, 100), first=True)
    assert "no new rows" in team.visit(tmp_path, rows(table, 100))
    assert "a release takes about 24" in team.visit(tmp_path, rows(table, 110))
    assert sent(table, 100, 150) in team.visit(tmp_path, rows(table, 150))
    assert "no new rows" in team.visit(tmp_path, rows(table, 150), member="billing")
    assert len(team.received) == 2


def test_first_is_refused_if_the_ledger_or_the_server_shows_a_release(team, table, tmp_path):
    backup = team.back_up()
    team.visit(tmp_path / "ci", rows(table), first=True)
    with pytest.raises(InputError, match="the server shows an earlier release"):
        team.visit(tmp_path / "laptop", rows(table), first=True)
    team.restore(backup)
    with pytest.raises(InputError, match="ledger shows an earlier release"):
        team.visit(tmp_path / "ci", rows(table), first=True)
    assert "receiving only" in team.visit(tmp_path / "empty", rows(table))
    assert len(team.received) == 1


def test_a_laptop_that_is_behind_sends_nothing_that_ci_has_even_if_it_takes_over(team, table, tmp_path):
    ci, laptop = tmp_path / "ci", tmp_path / "laptop"
    team.visit(ci, rows(table, 150), first=True)
    for count in (100, 150, 100):
        assert "`fedrak join --take-over rows`" in team.visit(laptop, rows(table, count))
    assert "taking over" in team.visit(laptop, rows(table, 100), take_over=["defect"])
    assert "the last sender may have sent these" in team.visit(laptop, rows(table, 150))
    assert sent(table, 150, 200) in team.visit(laptop, rows(table, 200))
    assert "receiving only" in team.visit(ci, rows(table, 300))
    assert len(team.received) == 2


def test_moving_the_ledger_hands_over_with_no_loss_and_the_copy_left_behind_stops_for_good(team, table, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    team.visit(old, rows(table, 100), first=True)
    backup = team.back_up()
    shutil.copytree(old, new)
    assert sent(table, 100, 150) in team.visit(new, rows(table, 150))
    team.visit(old, {})
    team.restore(backup)
    assert "receiving only" in team.visit(old, rows(table, 150))


def test_of_two_copies_of_a_ledger_that_visit_together_one_sends(team, table, tmp_path):
    team.visit(tmp_path / "a", rows(table, 100), first=True)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    ledgers = [Ledger.load(ledger_path(State(tmp_path / machine))) for machine in "ab"]
    with closing(Store(team.database)) as store:
        server = Team.under(team.rules, store)
        visits = [team.steps(server, "shop", Exchange(ledger, rows(table), 4.2, print)) for ledger in ledgers]
        list(zip(*visits, strict=True))  # one step of each in turn
    assert len(team.received) == 2
    assert [ledger.account("defect").sends for ledger in ledgers] == [True, False]


@pytest.mark.parametrize("took_over", [False, True])
def test_a_restored_server_costs_the_sender_no_row(team, table, tmp_path, took_over):
    machine = tmp_path / "ci"
    team.visit(machine, rows(table, 50), first=True)
    backup = team.back_up()
    team.visit(machine, rows(table, 100))
    if took_over:
        machine = tmp_path / "laptop"
        team.visit(machine, rows(table, 100), take_over=["defect"])
    team.visit(machine, rows(table, 150))
    team.restore(backup)
    assert sent(table, 150, 600) in team.visit(machine, rows(table))


def test_another_members_invite_used_by_mistake_costs_nothing(team, table, tmp_path):
    team.visit(tmp_path / "billing", rows(table, 20), member="billing", first=True)
    team.visit(tmp_path, rows(table, 100), first=True)
    assert "receiving only" in team.visit(tmp_path, rows(table, 200), member="billing")
    assert sent(table, 100, 200) in team.visit(tmp_path, rows(table, 200))


@pytest.mark.parametrize(
    "export",
    [
        lambda table: replace(table, names=np.array([name.replace("/", "\\") for name in table.names])),
        lambda table: replace(table, names="./" + table.names, labels=1 - table.labels),
        lambda table: replace(table, names="/home/ci/" + table.names, values=table.values + 1),
        lambda table: replace(table, names=table.names + "c", metrics=METRICS[::-1], values=table.values[:, ::-1]),
        lambda table: replace(table, named=False),
    ],
    ids=["windows", "relabelled", "moved and edited", "renamed", "unnamed"],
)
def test_a_table_exported_in_another_way_has_no_new_rows(team, table, tmp_path, export):
    table = replace(table, names="shop/" + table.names)
    for member, (before, after) in {"shop": (table, export(table)), "billing": (export(table), table)}.items():
        team.visit(tmp_path / member, rows(before), member, first=True)
        assert "no new rows" in team.visit(tmp_path / member, rows(after), member)


def test_rows_without_a_name_leave_in_the_first_release_only(team, tmp_path):
    def visit(lines, **options):
        (tmp_path / "t.csv").write_text("\n".join(["name,loc,cbo,defective", *lines]))
        return team.visit(tmp_path, rows(read_table(tmp_path / "t.csv")), **options)

    def lines(growth):
        return [f"{f'm{n}.py' if n % 3 else ''},{3 * n + growth},{n % 7},{n % 2}" for n in range(300)]

    assert "sent one sum" in visit(lines(1000), first=True)
    assert "1 new row so far" in visit(["fresh.py,5,5,0", *lines(2000)])


def test_a_row_that_waited_at_one_epsilon_is_not_released_at_another(team, table, tmp_path):
    team.visit(tmp_path, rows(table, 100), first=True)
    team.visit(tmp_path, rows(table, 110))
    assert f"{sent(table, 110, 600)}, noised at epsilon 1" in team.visit(tmp_path, rows(table), epsilon=1.0)


def test_without_privacy_rows_take_part_once_in_each_version(team, table, tmp_path):
    assert "without noise" in team.visit(tmp_path, rows(table), epsilon=math.inf, first=True)
    assert "nothing to send" in team.visit(tmp_path, rows(table), epsilon=math.inf)
    for member in ("billing", "search"):
        team.visit(tmp_path / member, rows(table, 40), member, first=True)
    assert f"{sent(table, 0, 600)}, without noise" in team.visit(tmp_path, rows(table), epsilon=math.inf)
    assert [member["epsilon"] for member in team.status()["members"]] == [4.2, 4.2, None]


def test_having_no_faults_does_not_show_and_noise_alone_makes_no_version(team, tmp_path):
    def visit(member, faults, **options):
        records = RANKING.gather(Sources(State(keep_faults(tmp_path / member, range(faults)))))
        return team.visit(tmp_path / member, {"ranking": records}, member, **options)

    assert "sent noise alone" in visit("shop", 0, first=True)
    assert "sent noise alone" in visit("search", 0, first=True)
    assert "sent one sum" in visit("billing", 12, first=True)
    assert len({tuple(update.total) for update in team.received}) == 1
    assert [team.status()["models"][0][field] for field in ("version", "waiting_for")] == [0, 2]
    assert "a release takes about 16" in visit("shop", 4)
    assert "sent one sum" in visit("shop", 40)


def test_held_back_rows_report_a_gain_once(tmp_path):
    team = OfflineServer(tmp_path / "store", quorum=1)
    table = read_table(write_table(tmp_path / "t.csv", 1, rows=2000))
    team.visit(tmp_path, rows(table), first=True)
    assert "sent the gain of version 1 on held-back rows" in team.visit(tmp_path, rows(table))
    team.visit(tmp_path, rows(table))
    assert sum(isinstance(each, Gain) for each in team.received) == 1
    [report] = team.status()["models"][1]["gains"]
    assert report["gain"] > 0.05 > 5 * report["noise"]


def test_declared_metrics_are_shown_first_and_no_other_name_leaves(tmp_path):
    team = OfflineServer(tmp_path / "store", ("shop", "billing"), metrics=["Reach", "Depth", "Width"])
    table = read_table(write_table(tmp_path / "t.csv", 1, 1000, ("reach", "depth", "loc", "secret"), cause="depth"))
    printed = team.visit(tmp_path, rows(table, 300), first=True, metrics_shown=[])
    assert printed.index("Reach, Depth, Width") < printed.index("sent 3 votes")
    assert "wait for the next visit" in team.visit(tmp_path, rows(table), metrics_shown=["Reach", "Depth"])
    assert sent(table, 300, 1000) in team.visit(tmp_path, rows(table))
    for update in team.received:
        assert list(update.total) == ["metric:reach", "metric:depth"]
        assert update.total["metric:depth"][0] < -abs(update.total["metric:reach"][0])

    other = read_table(write_table(tmp_path / "other.csv", 2))
    assert "lack the team's metrics" in team.visit(tmp_path / "billing", rows(other), "billing", first=True)
    assert len(team.received) == 2
