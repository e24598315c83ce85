"""What the proof assumes of the path from a table, a history or a store to the payload: one record changes no other."""

import math
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.federation.audit import audit_table
from defect_samples import Repo, module_text
from federation.teams import keep_faults, write_table
from sbfl_fed.defects.mining.history import DAY
from sbfl_fed.defects.mining.repository import open_repository
from sbfl_fed.defects.tables.reading import read_table
from sbfl_fed.federation.member.joining import preview
from sbfl_fed.federation.models import MODELS
from sbfl_fed.federation.models.defect import Rows, history_rows
from sbfl_fed.federation.models.interface import Sources, held_back
from sbfl_fed.federation.privacy.ledger import Account
from sbfl_fed.project.state import State

NOW = Repo.START.timestamp() + 800 * DAY


def by_mark(rows):
    values = np.column_stack([rows.table.values, rows.table.labels])
    return dict(zip(rows.marks.tolist(), values.tolist(), strict=True))


def grow_history(folder, secret):
    """The secret module is in commits of its own, the first and the last among them, and in ones with other modules."""
    repo, names = Repo(folder), [f"m{number}.py" for number in range(15)]

    def commit(message, edited, days):
        edits = {name: module_text(f"{name[:-3]}_{repo.day}", 1) for name in edited if secret or name != "secret.py"}
        if edits:
            repo.commit(message, edits, days=days)
        else:
            repo.day += days

    commit("Begin", ["secret.py"], 1)
    commit("Add the rest", names, 1)
    for month in range(4):
        commit("Fix a crash", [*names[month:], "secret.py"] if month % 2 == 0 else names[:month], 150)
        commit("Fix an overflow", ["secret.py"], 40)
    return repo


def test_a_module_changes_no_other_modules_row(tmp_path):
    folders = [grow_history(tmp_path / str(secret), secret).folder for secret in (False, True)]
    without, with_secret = (by_mark(history_rows(open_repository(folder), NOW)) for folder in folders)
    assert len(with_secret) == len(without) + 1 == 16
    assert without.items() <= with_secret.items()
    assert all(row[-1] == 1 for row in with_secret.values())


def test_a_module_that_git_saw_renamed_is_not_new(tmp_path):
    repo, account = grow_history(tmp_path / "repo", secret=False), Account()
    account.remember(history_rows(open_repository(repo.folder), NOW).identities)
    (repo.folder / "src").mkdir()
    repo.git("mv", *(path.name for path in repo.folder.glob("*.py")), "src")
    repo.commit("Move the code", {"new.py": "x = 1\n"})
    account.admit(history_rows(open_repository(repo.folder), time.time()).identities)
    assert len(account.waiting) == 1


def test_a_row_changes_no_other_row_nor_whether_it_is_new(tmp_path):
    """The rows have few metrics, and most have twins."""
    rng = np.random.default_rng(0)
    lines = [f"pkg{n % 9}/m{n // 9}.py,{rng.integers(1, 4)},{rng.integers(3)},{rng.integers(2)}" for n in range(90)]

    def two_nights(lines):
        account = Account()
        for night in (lines[:-45], lines):
            (tmp_path / "t.csv").write_text("\n".join(["name,loc,cbo,defective", *night]))
            rows = Rows.of(read_table(tmp_path / "t.csv"))
            account.waiting = account.waiting[:0]
            account.admit(rows.identities)
            yield {(mark, *row) for mark, row in by_mark(rows).items() if mark in account.waiting}

    whole = list(two_nights(lines))
    for left_out in (0, 20, 44):
        less = two_nights(lines[:left_out] + lines[left_out + 1 :])
        assert [len(a ^ b) for a, b in zip(whole, less, strict=True)] == [1, 0]


@pytest.mark.parametrize("defective", [0, 1])
def test_no_label_decides_whether_an_update_is_sent(tmp_path, defective):
    table = read_table(write_table(tmp_path / "t.csv", 0, rows=40))
    rows = Rows.of(table)
    held = rows.table.names[held_back(rows.marks)][0]
    lines = [f"{name},{at * 3 + 5},{at % 7},{int(defective and name == held)}" for at, name in enumerate(table.names)]
    (tmp_path / "t.csv").write_text("\n".join(["name,loc,cbo,defective", *lines]))
    updates = preview(Sources(State(tmp_path), tmp_path / "t.csv"), 4.2)["updates"]
    assert [update["model"] for update in updates] == ["ranking", "defect"]


def test_one_more_fault_pushes_no_other_out(tmp_path):
    state = State(keep_faults(tmp_path, [0]))
    [stored] = state.faults.glob("*.npz")
    for number in range(1, 600):
        shutil.copy(stored, stored.with_name(f"{number + 1:08}-{number:016x}.npz"))
    before = set(MODELS["ranking"].gather(Sources(state)).marks)
    keep_faults(tmp_path, [600])
    after = set(MODELS["ranking"].gather(Sources(state)).marks)
    assert (len(before), len(after - before), before - after) == (600, 1, set())


def test_one_row_moves_a_real_release_by_at_most_two_clipping_bounds(tmp_path, monkeypatch):
    """Ranks, column traits and support sets all see the changed row, but only within its episode."""
    table, model = read_table(write_table(tmp_path / "t.csv", 6)), MODELS["defect"]
    values, labels = table.values.copy(), table.labels.copy()
    values[7], labels[7] = 1e9, 1 - labels[7]
    seeded, totals, gains = np.random.default_rng, [], []
    monkeypatch.setattr(np.random, "default_rng", lambda seed=1: seeded(seed))
    everything, weights = np.ones(len(table), dtype=bool), model.align({"metric:cbo": [1.0]})
    for neighbour in (Rows.of(table), Rows.of(replace(table, values=values, labels=labels))):
        total, _ = neighbour.release(model.start(), everything, math.inf)
        totals.append(np.concatenate(list(total.values())))
        gains.append(neighbour.release_gain(weights, everything, math.inf).total[0])
    assert 0 < np.abs(totals[0] - totals[1]).sum() <= model.descent.sensitivity * model.descent.clip
    assert abs(gains[0] - gains[1]) <= model.gain_sensitivity


def test_the_payloads_of_neighbouring_files_stay_within_epsilon_and_too_little_noise_is_caught():
    assert audit_table(1.0, trials=150, confidence=1 - 1e-6) <= 1.0
    assert audit_table(200.0, trials=150, confidence=1 - 1e-6) > 1.0
