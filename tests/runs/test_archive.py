import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbfl_fed.errors import InputError
from sbfl_fed.results import Change, Hunk
from sbfl_fed.runs.archive import load_run, save_run
from sbfl_fed.runs.assembly import Assembly
from sbfl_fed.runs.findings import Findings
from sbfl_fed.runs.hits import lines_in
from sbfl_fed.runs.rows import Patterns
from sbfl_fed.runs.run import Difference, Failure, Frame, Inputs, Invocation, Result, Run, Snapshot, Step
from sbfl_fed.spectra.importers.saved_runs import merge_runs
from sbfl_fed.spectra.of_run import spectrum_of_run

seeded = settings(max_examples=50, derandomize=True, deadline=None, database=None)
line_sets = st.sets(st.integers(1, 300), min_size=1).map(lambda lines: sum(1 << line for line in lines))
hits = st.dictionaries(st.sampled_from(["a.py", "ü/b.py"]), line_sets)
suites = st.lists(st.tuples(st.booleans(), hits), max_size=8)

# Three-line statements, so that some of them straddle the 64-line blocks.
SOURCE = b"def f():\n" + b"    g(\n        1,\n    )\n" * 100


def run_of(suite):
    patterns, failure = Patterns(), Failure("E", "\ud800", (Frame("a.py", 2),), steps=(Step(3, {"a.py": 1 << 20_000}),))
    results = [
        Result(f"t{n}", "failed" if failed else "passed", patterns.pack(lines), "t.py", n, failure if failed else None)
        for n, (failed, lines) in enumerate(suite)
    ]
    return Run(results, patterns, {"a.py": SOURCE, "ü/b.py": SOURCE}, {"t.py": b"\xff"}, changed={"a.py": 4})


@seeded
@given(suites)
def test_a_run_is_loaded_as_it_was_saved(tmp_path_factory, suite):
    path, run = tmp_path_factory.mktemp("runs") / "run.zip", run_of(suite)
    save_run(run, path)
    loaded = load_run(path)
    assert [loaded.hits(result) for result in loaded.results] == [lines for _, lines in suite]
    assert (loaded.results, loaded.sources, loaded.test_sources, loaded.changed) == (
        (run.results, run.sources, run.test_sources, run.changed)
    )


@seeded
@given(suites)
def test_a_test_counts_once_for_a_statement_whichever_of_its_lines_ran(suite):
    def statements(lines):
        return {(file, line - (line - 2) % 3 if line > 1 else 1) for file in lines for line in lines_in(lines[file])}

    spectrum = spectrum_of_run(run_of(suite)).spectrum
    suspects = set().union(*(statements(lines) for failed, lines in suite if failed))
    assert [place[:2] for place in spectrum.places] == sorted(suspects)
    for column, place in enumerate(spectrum.places):
        expected = [n for n, (_, lines) in enumerate(suite) if place[:2] in statements(lines)]
        assert spectrum.coverage.tests_of(column).tolist() == expected
        assert spectrum.coverage.counts()[column] == len(expected)


def test_lines_credited_later_reach_every_user_of_an_account(tmp_path):
    assembly = Assembly(tmp_path)
    assembly.add("user", "passed", {"a.py": 0b10}, ["fixture"])
    assembly.add("other", "passed", {"a.py": 0b10})
    assembly.credit("fixture", {"a.py": 0b110})
    run = assembly.finish("imports", [])
    assert {result.id: run.hits(result) for result in run.results} == {"user": {"a.py": 0b110}, "other": {"a.py": 0b10}}


@seeded
@given(st.floats(0, 0.999))
def test_a_truncated_run_is_refused_by_name(tmp_path_factory, share):
    path = tmp_path_factory.mktemp("runs") / "run.zip"
    save_run(run_of([(True, {"a.py": 6})]), path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=r"run\.zip is damaged"):
        load_run(path)


def test_a_run_from_a_newer_release_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.writestr("run.json", json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade fedrak"):
        load_run(tmp_path / "run.zip")


def run_with_every_field():
    run = run_of([(True, {"a.py": 6}), (False, {"a.py": 2})])
    failing = run.results[0]._replace(parent="t", unrecorded="crashed", inputs=Inputs(("d.json",), ("TZ",)))
    full = run._replace(
        results=[
            failing._replace(failure=failing.failure._replace(phase="setup")),
            run.results[1]._replace(reused=True),
        ],
        imported={"a.py": 2},
        changed_since="v1",
        still_failing=["t9"],
        unconfirmed=["t1"],
        findings=Findings(notes=("Out of time.",)),
        notes=["A note."],
        order=[["t1", "t0"]],
        hunks=(Hunk("a.py", 2, ("x",), ()),),
        invocation=Invocation(("-x",), ".", "python", True),
        import_inputs=Inputs(("e",), ("LANG",)),
        withheld=["a.py"],
        snapshot=Snapshot(
            "k", "3.11", {"p": "1"}, ["site"], {"TZ": "0"}, {"e": ""}, {".": "c"}, {"": []}, {"c.py": b"c"}
        ),
        differences=(Difference(Change("edit", "a.py", "1 edit"), ("f",)),),
        baseline_commits={".": "b"},
        passed_before=["t0"],
        repository_folder="backend",
    )
    assert all(getattr(full, name) != default for name, default in Run._field_defaults.items())
    return full


def fields_of(run):
    fields = run._replace(patterns=None, results=[result._replace(row=run.hits(result)) for result in run.results])
    return {name: list(value) if type(value) is tuple else value for name, value in fields._asdict().items()}


def test_every_field_is_saved(tmp_path):
    save_run(run_with_every_field(), tmp_path / "run.zip")
    assert fields_of(load_run(tmp_path / "run.zip")) == fields_of(run_with_every_field())


def test_every_field_outlasts_a_merge_with_a_green_shard():
    red, green = run_with_every_field(), run_of([])._replace(sources={"a.py": b"another machine's outline"})
    merged = merge_runs({"red": red, "green": green})
    assert fields_of(merged) == fields_of(red)
    with pytest.raises(InputError, match="Rank each folder's runs apart"):
        merge_runs({"red": red, "green": green._replace(repository_folder="")})
