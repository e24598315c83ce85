"""Each record is released once, whichever machine holds it."""

import json
import math
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from defect_samples import repo_with_a_hot_spot
from federation.teams import METRICS, join, keep_faults, write_table
from sbfl_fed.defects.tables.reading import read_table
from sbfl_fed.federation.arrays import to_lists
from sbfl_fed.federation.member.spending import Spending
from sbfl_fed.federation.models import MODELS
from sbfl_fed.federation.models.defect import Rows
from sbfl_fed.federation.models.interface import Sources, held_back
from sbfl_fed.federation.privacy.ledger import Account, Ledger, mark_records
from sbfl_fed.federation.protocol import TeamModel, Turns
from sbfl_fed.project.state import State


def releasable(table, start=0):
    return int((~held_back(Rows.of(read_table(table).take(np.arange(start, len(read_table(table)))), 0).marks)).sum())


def test_new_rows_bring_new_budget_and_a_night_without_them_only_receives(server, tmp_path):
    invite, table = server.invite("grower"), write_table(tmp_path / "t.csv", 1, rows=100)
    assert f"from {releasable(table)} rows, noised at epsilon 4.2" in join(invite, tmp_path, table)
    assert "no new rows" in join(invite, tmp_path, table)
    assert "a release takes 4" in join(invite, tmp_path, write_table(table, 1, rows=103))
    write_table(table, 1, rows=150)
    assert f"from {releasable(table, 100)} rows" in join(invite, tmp_path, table)
    assert server.updates("grower") == 2
    # Nor does another team, or a server that has forgotten, get the same rows.
    assert "no new rows" in join(server.invite(), tmp_path, table)


def test_a_machine_that_starts_empty_or_from_an_old_cache_spends_nothing_again(server, tmp_path):
    invite, table = server.invite("cached"), write_table(tmp_path / "t.csv", 2, rows=100)
    join(invite, tmp_path / "first", table)
    assert "another machine" in join(invite, tmp_path / "empty", table)
    shutil.copytree(tmp_path / "empty", tmp_path / "old cache")
    write_table(table, 2, rows=150)
    assert f"from {releasable(table, 100)} rows" in join(invite, tmp_path / "empty", table)
    assert "another machine" in join(invite, tmp_path / "old cache", table)
    assert server.updates("cached") == 2


def test_a_machine_whose_table_is_behind_or_is_another_spends_nothing_again(server, tmp_path):
    invite, sent = server.invite("mixed"), write_table(tmp_path / "sent.csv", 9, rows=400)
    join(invite, tmp_path / "first", sent)
    stale, other = write_table(tmp_path / "stale.csv", 9, rows=100), write_table(tmp_path / "other.csv", 10, rows=900)
    for machine, earlier in (("behind", stale), ("elsewhere", other)):
        for table in (earlier, sent):
            assert "another machine" in join(invite, tmp_path / machine, table)
    assert server.updates("mixed") == 1
    assert f"from {releasable(write_table(sent, 9, rows=450), 400)} rows" in join(invite, tmp_path / "behind", sent)


def test_another_members_invite_used_by_mistake_spends_nothing(server, tmp_path):
    theirs, table = server.invite("theirs"), write_table(tmp_path / "t.csv", 11)
    join(theirs, tmp_path / "their project", write_table(tmp_path / "theirs.csv", 12))
    printed = join(theirs, tmp_path, table)
    assert "another machine" in printed and "as the member theirs" in printed
    assert f"from {releasable(table)} rows" in join(server.invite("ours"), tmp_path, table)


def test_leaving_out_a_flag_never_sends_more_than_the_last_visit_did(server, fedrak, tmp_path):
    def visit(*options):
        return fedrak("join", invite.line, "--once", *options)

    invite, table = server.invite("careful"), write_table(tmp_path / "t.csv", 13, rows=100)
    visit("--table", "t.csv", "--epsilon", "0.5")
    write_table(table, 13, rows=150)
    assert f"from {releasable(table, 100)} rows, noised at epsilon 0.5" in visit().stdout
    visit("--epsilon", "inf")
    write_table(table, 13, rows=200)
    assert "noised at epsilon 4.2" in fedrak("join", "--dry-run").stderr
    (tmp_path / "pyproject.toml").write_text("[tool.fedrak]\nepsilon = 1\n")
    assert "noised at epsilon 1," in fedrak("join", "--dry-run").stderr
    table.unlink()
    assert "the table of the last visit, is gone" in visit().stderr
    assert visit("--receive-only").returncode == 0


@pytest.mark.parametrize(
    "rename",
    [lambda name: name.replace("/", "\\"), "./{}".format, "/home/ci/{}".format, None],
    ids=["windows", "dot", "absolute", "unnamed"],
)
def test_a_table_exported_with_other_paths_or_none_releases_no_spent_or_held_back_row(tmp_path, rename):
    table = read_table(write_table(tmp_path / "t.csv", 14, 40, (*METRICS, "ca", "ce"), prefix="shop/module"))
    again = replace(table, names=np.array(list(map(rename or str, table.names))), named=bool(rename))
    for first, second in ((table, again), (again, table)):
        spending = Spending(Ledger(tmp_path / "ledger", {}), MODELS["defect"], "team", bytes(32))
        offered = TeamModel(version=0, weights=to_lists(spending.model.start()), waiting_for=1)
        spending.spend(spending.draft(Rows.of(first, 0), offered, 0, 4.2))
        assert not spending.sendable(Rows.of(second, 0)).any()


def test_the_ledger_stays_in_use_when_pytest_runs_in_a_folder_above(server, project, fedrak):
    inner = project.with_calc().write({"inner/pyproject.toml": ""}).root / "inner"
    join(server.invite(), inner, write_table(inner / "t.csv", 15))
    project.run()
    assert "no new rows" in fedrak("join", "--dry-run", cwd=inner).stderr


def test_a_module_that_git_saw_renamed_is_not_released_again(tmp_path):
    def identities():
        return MODELS["defect"].gather(Sources(State(repo.folder))).identities

    repo, account = repo_with_a_hot_spot(tmp_path / "repo"), Account()
    account.spend(identities().ravel())
    (repo.folder / "src").mkdir()
    repo.git("mv", *(path.name for path in repo.folder.glob("*.py")), "src")
    repo.commit("Move the code")
    for at in range(30):
        repo.commit("Fix a crash", {"src/hot.py": f"later = {at}\n", "new.py": "x = 1\n"}, days=30)
    assert account.unspent(identities(), "team").sum() == 1


def test_each_laptops_faults_reach_the_team_once(server, tmp_path):
    def sendable(numbers):
        return int((~held_back(mark_records(f"{number:016x}".encode() for number in numbers))).sum())

    invite = server.invite("laptops")
    assert f"from {sendable(range(8))} faults" in join(invite, keep_faults(tmp_path / "a", range(8)))
    assert f"from {sendable(range(8, 16))} faults" in join(invite, keep_faults(tmp_path / "b", range(4, 16)))
    assert "no new faults" in join(invite, keep_faults(tmp_path / "a", range(16)))
    assert "no new faults" in join(invite, keep_faults(tmp_path / "empty", range(16)))
    # Another invite cannot open the sealed list, so its machine presumes the worst.
    assert "the same invite" in join(server.invite("laptops"), keep_faults(tmp_path / "c", range(20)))
    assert server.updates("laptops") == 2


def test_machines_that_start_together_send_one_release(server, tmp_path):
    invite, table = server.invite("shards"), write_table(tmp_path / "t.csv", 3)
    with ThreadPoolExecutor() as pool:
        printed = list(pool.map(lambda shard: join(invite, tmp_path / shard, table), "abca"))
    assert sum("sent one sum" in text for text in printed) == server.updates("shards") == 1


def test_an_old_checkout_presumes_rows_spent_until_it_has_caught_up(tmp_path):
    table = read_table(write_table(tmp_path / "t.csv", 4, rows=90))
    spending = Spending(Ledger.load(tmp_path / "ledger"), MODELS["defect"], "team", bytes(32))
    for rows, as_of, unspent in [(30, 5.0, 0), (60, 20.0, 0), (90, 30.0, 30)]:
        records = Rows.of(table.take(np.arange(rows)), as_of)
        spending.catch_up(records, Turns(taken=1, last_at=10.0))
        assert spending.account.unspent(records.identities, "team").sum() == unspent


def test_a_row_stays_the_same_record_when_it_is_saved_differently_or_relabelled(tmp_path):
    table = read_table(write_table(tmp_path / "t.csv", 5, rows=40))
    assert np.array_equal(Rows.of(table, 0).marks, Rows.of(replace(table, values=table.values + 1), 0).marks)
    table = replace(table, named=False)
    shouted = tuple(metric.upper() for metric in table.metrics[::-1])
    other = replace(table, metrics=shouted, values=table.values[:, ::-1], labels=1 - table.labels)
    assert np.array_equal(Rows.of(table, 0).marks, Rows.of(other.take(np.tile(np.arange(40)[::-1], 2)), 0).marks)


def test_one_row_moves_a_real_release_by_at_most_two_clipping_bounds(tmp_path, monkeypatch):
    """Ranks, column traits and support sets all see the changed row, but only within its episode."""
    table, model = read_table(write_table(tmp_path / "t.csv", 6)), MODELS["defect"]
    values, labels = table.values.copy(), table.labels.copy()
    values[7], labels[7] = 1e9, 1 - labels[7]
    seeded, totals = np.random.default_rng, []
    monkeypatch.setattr(np.random, "default_rng", lambda seed=1: seeded(seed))
    for neighbour in (table, replace(table, values=values, labels=labels)):
        total, _ = Rows.of(neighbour, 0).release(model.start(), np.ones(len(table), dtype=bool), math.inf)
        totals.append(np.concatenate(list(total.values())))
    assert 0 < np.abs(totals[0] - totals[1]).sum() <= model.descent.sensitivity * model.descent.clip


def test_without_privacy_rows_take_part_once_in_each_version(server, tmp_path):
    invite, table = server.invite("open"), write_table(tmp_path / "t.csv", 7)
    assert "without noise" in join(invite, tmp_path, table, math.inf)
    assert "nothing to send" in join(invite, tmp_path, table, math.inf)
    assert [member["epsilon"] for member in server.status()["members"] if member["name"] == "open"] == [None]


def test_a_dry_run_shows_the_whole_payload_and_spends_nothing(server, fedrak, tmp_path):
    table = write_table(tmp_path / "t.csv", 8)
    shown = fedrak("join", "--dry-run", "--table", table)
    assert f"would send one sum of gradients from {releasable(table)} rows" in shown.stderr
    assert not (tmp_path / ".fedrak").exists()
    [update] = json.loads(shown.stdout)["updates"]

    join(server.invite("previewed"), tmp_path, table)
    [stored] = server.waiting_updates("previewed")
    assert (stored.keys(), stored["total"].keys()) == (update.keys(), update["total"].keys())


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["join", "--once"], 2, "no invite was given"),
        (["join", "--once", "hunter2@nowhere"], 2, "Copy the whole line"),
        (["join", "--dry-run", "--epsilon", "0"], 2, "--epsilon: 0.0 is not valid"),
        (["join", "--dry-run", "--label", "bug"], 2, "--label names a column of --table"),
        (["invite", "shop"], 2, "Start `fedrak serve` first"),
        (["serve", "--public-name", "https://example.org"], 2, "without scheme or port"),
    ],
)
def test_bad_usage_names_the_cause_and_repeats_no_secret(fedrak, tmp_path, arguments, code, cause):
    result = fedrak(*arguments, env={"FEDRAK_INVITE": ""})
    assert (result.returncode, result.stdout) == (code, "")
    assert cause in result.stderr
    assert "hunter2" not in result.stderr
    assert not (tmp_path / ".fedrak").exists()
