import json
from array import array

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sbfl_fed
from sample_runs import make_run, ranked
from sbfl_fed.runs.archive import save_run
from sbfl_fed.spectra.importers.saved_runs import merge_runs

SOURCES = {"a.py": "step()\n" * 150, "b.py": "step(\n    2)\n" * 75}
LINES = st.dictionaries(st.sampled_from(sorted(SOURCES)), st.sets(st.integers(1, 150), min_size=1, max_size=6))
TESTS = st.lists(st.tuples(st.sampled_from(["passed", "failed", "ignored"]), LINES, st.integers(0, 2)), max_size=10)


def saved(path, outcome="failed", sources=SOURCES, test="t.py::a"):
    save_run(make_run({test: (outcome, {"a.py": [1]})}, sources), path)
    return path


@settings(derandomize=True, deadline=None, max_examples=40)
@given(TESTS)
def test_merged_shards_rank_as_the_whole_run_does(tests):
    def run_of(shards):
        return make_run({f"t.py::t{n}": test[:2] for n, test in enumerate(tests) if test[2] in shards}, SOURCES)

    merged, whole = merge_runs({shard: run_of([shard]) for shard in range(3)}), run_of(range(3))
    merged_report, whole_report = (json.loads(sbfl_fed.render(ranked(run), "json")) for run in (merged, whole))
    assert merged_report | {"groups": None} == whole_report | {"groups": None}


@pytest.mark.parametrize("order", [1, -1])
def test_a_test_in_two_runs_counts_once_and_its_failure_stands(tmp_path, order):
    paths = [saved(tmp_path / "linux.zip", "passed"), saved(tmp_path / "windows.zip", "failed")]
    ranking = sbfl_fed.rank(sbfl_fed.load(*paths[::order]))
    assert ranking.tally[:2] == (1, 0)
    assert any("passed in one of the runs" in note for note in ranking.notes)


def test_a_fresh_result_replaces_one_that_was_carried_over():
    fresh, old = (make_run({"t.py::a": ("passed", {"a.py": lines})}, SOURCES) for lines in ([1], [2, 100]))
    old = old._replace(results=[old.results[0]._replace(reused=True)])
    merged = merge_runs({"fresh": fresh, "old": old})
    assert [merged.hits(result) for result in merged.results] == [{"a.py": 0b10}]


def test_runs_of_different_code_are_refused(tmp_path):
    paths = saved(tmp_path / "one.zip"), saved(tmp_path / "two.zip", sources={**SOURCES, "b.py": "y = 3\n"})
    with pytest.raises(sbfl_fed.InputError, match=r"one\.zip and .*two\.zip ran different code: b\.py differs"):
        sbfl_fed.load(*paths)


def test_line_ends_do_not_make_code_different(tmp_path):
    windows = {name: text.replace("\n", "\r\n") for name, text in SOURCES.items()}
    paths = saved(tmp_path / "one.zip"), saved(tmp_path / "two.zip", sources=windows, test="t.py::b")
    assert sbfl_fed.rank(sbfl_fed.load(*paths)).tally.failed == 2


def test_a_folder_of_artifacts_is_merged_without_their_green_runs(tmp_path):
    saved(tmp_path / "shard-1" / "last-run.zip")
    saved(tmp_path / "shard-1" / "green-run.zip", "passed", {"a.py": "older = 1\n"})
    saved(tmp_path / "shard-2" / ".fedrak" / "last-run.zip", test="t.py::b")
    saved(tmp_path / "three.zip", "passed", test="t.py::c")
    assert sbfl_fed.rank(sbfl_fed.load(tmp_path)).tally[:2] == (2, 1)


def test_every_truncation_is_refused_by_name(tmp_path):
    whole = saved(tmp_path / "run.zip").read_bytes()
    for size in range(0, len(whole), 23):
        (tmp_path / "cut.zip").write_bytes(whole[:size])
        with pytest.raises(sbfl_fed.InputError, match=r"cut\.zip"):
            sbfl_fed.load(tmp_path / "cut.zip")


def test_a_run_that_contradicts_itself_is_refused(tmp_path):
    run = make_run({"t.py::a": ("failed", {"a.py": [1]})}, SOURCES)
    for damaged in (run._replace(sources={}), run._replace(results=[run.results[0]._replace(row=array("I", [9]))])):
        save_run(damaged, tmp_path / "run.zip")
        with pytest.raises(sbfl_fed.InputError, match=r"run\.zip is damaged"):
            sbfl_fed.load(tmp_path / "run.zip")
