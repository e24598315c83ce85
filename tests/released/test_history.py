"""Saved runs, a known fault, ranking weights and a JSON report, as the first release wrote them for examples/shop."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from sbfl_fed.project.state import State
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.ranking.weights import RENAMED, load_weights
from sbfl_fed.runs.archive import load_run, save_run
from sbfl_fed.runs.fixes import Fix
from sbfl_fed.runs.hits import lines_in
from sbfl_fed.tuning.labelling import learn_from_fix
from sbfl_fed.tuning.store import load_faults, stored_faults

RELEASED = Path(__file__).with_name("history")
RUNS = ["green-run.zip", "red-run.zip", "mutants-run.zip"]


def header_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("run.json"))


def holds(new, old):
    """Whether `new` has all that `old` has. Objects may have gained keys, and rows may have gained last fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) >= len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", RUNS)
def test_a_released_run_loses_nothing_when_it_is_read_and_saved_again(name, tmp_path):
    save_run(load_run(RELEASED / name), tmp_path / name)
    old, new = header_of(RELEASED / name), header_of(tmp_path / name)
    assert old.pop("format") == 1 and holds(new, old)
    with zipfile.ZipFile(RELEASED / name) as before, zipfile.ZipFile(tmp_path / name) as after:
        assert all(before.read(part) == after.read(part) for part in before.namelist() if part != "run.json")


def test_released_runs_keep_their_edit_and_their_mutants():
    red, mutation = load_run(RELEASED / "red-run.zip"), load_run(RELEASED / "mutants-run.zip").findings.mutation
    assert (len(red.results), len(red.failing)) == (14, 2)
    assert (lines_in(red.changed["shop/pricing.py"]), red.changed_since) == ([21], "the last green run")
    assert mutation.mutants and mutation.samples and mutation.leads[0].place[:2] == ("shop/pricing.py", 21)


def test_a_released_run_still_gives_all_that_its_report_had(fedrak, tmp_path):
    done = fedrak("rank", RELEASED / "red-run.zip", "--report", "json=report.json")
    assert done.returncode == 0, done.stderr
    old, new = (json.loads((folder / "report.json").read_text()) for folder in (RELEASED, tmp_path))
    assert new.keys() >= old.keys() and new["statements"][0].keys() >= old["statements"][0].keys()
    assert holds(new, {key: old[key] for key in ("format", "tests", "failures")})
    assert (new["statements"][0]["file"], new["statements"][0]["line"]) == ("shop/pricing.py", 21)


def test_a_released_green_run_is_still_a_baseline(project):
    green = load_run(RELEASED / "green-run.zip")
    project.write({**green.sources, **green.test_sources, "pytest.ini": "[pytest]\npythonpath = .\n"})
    project.write(
        {f".fedrak/{name}": (RELEASED / "green-run.zip").read_bytes() for name in ("green-run.zip", "last-run.zip")}
    )
    project.edit("shop/pricing.py", "total - rebate", "total + rebate")
    [group] = project.run().report["groups"]
    assert [change["name"] for change in group["changes"]] == ["shop/pricing.py"]


def test_a_released_fault_opens_whole_and_is_not_learned_a_second_time(tmp_path):
    state, red = State(tmp_path), load_run(RELEASED / "red-run.zip")
    shutil.copytree(RELEASED / "faults", state.faults)
    [fault], [path] = load_faults(state), stored_faults(state)
    with np.load(path) as stored:
        assert fault.faulty.tolist() == stored["faulty"].tolist() and fault.ochiai.tolist() == stored["ochiai"].tolist()
        for name, values in zip(stored["names"].tolist(), stored["values"].T, strict=True):
            assert name not in NAMES or fault.values[:, NAMES.index(name)].tolist() == values.tolist()
    assert fault.values.any()
    assert not learn_from_fix(state, red, Fix([test.id for test in red.failing], {("shop/pricing.py", 21)}))


def test_released_weights_open_whole():
    path = RELEASED / "ranking-weights.json"
    stored, weights = json.loads(path.read_text()), load_weights(path)
    for part in ("signals", "deep"):
        assert getattr(weights, part) == {RENAMED.get(name, name): value for name, value in stored[part].items()}
    assert weights.trained_on == stored["trained_on"]
