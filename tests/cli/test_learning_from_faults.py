"""Faults learned from fixes, `fedrak confirm` and `fedrak tune`."""

import pytest

from known_faults import made_up_faults
from sbfl_fed.project.state import State
from sbfl_fed.results import Cause, Hunk
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.findings import Conclusion, Findings
from sbfl_fed.runs.history import History
from sbfl_fed.tuning.store import keep_fault, load_faults


def labels(project):
    return [fault.faulty.tolist() for fault in load_faults(State(project.root))]


@pytest.fixture
def red(project):
    project.with_calc().write({"test_skip.py": "import pytest\ndef test_skip(): pytest.skip()"}).run()
    return project


@pytest.mark.parametrize("selection", [[], ["--lf"]])
def test_a_small_fix_becomes_a_known_fault_once(red, selection):
    red.run("-k", "positive")
    red.edit("calc.py", "n * 2", "n / 2")
    fixed = red.run(*selection)
    assert [line for line in fixed.out.splitlines() if line.startswith("fedrak")] == [
        "fedrak: Learned from the fix at calc.py:6. If the fault was elsewhere, use `fedrak confirm`."
    ]
    assert "fedrak:" not in red.run().out
    assert labels(red) == [[False, True]]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("test_calc.py", "== -2", "== -8"),
        ("calc.py", "    if n < 0:\n", "".join(f"    x{n} = n\n" for n in range(9)) + "    if False:\n"),
    ],
    ids=["the test was changed", "a rewrite"],
)
def test_other_ways_to_turn_green_teach_nothing(red, file, old, new):
    red.edit(file, old, new)
    assert (red.run().code, labels(red)) == (0, [])


def test_an_edit_that_passes_lf_but_breaks_another_test_is_no_fix_and_stays_recent(project):
    project.with_calc().edit("calc.py", "n * 2", "n / 2")
    project.run()
    project.with_calc().run()
    project.edit("calc.py", "n < 0:\n        return n * 2", "n:\n        return -2")
    assert (project.run("--lf").code, labels(project)) == (0, [])
    run = project.run()
    assert (run.tests, labels(project)) == ((1, 2, 0), [])
    assert "changed since the last green run" in run.statements[0]["reasons"]


def test_a_fix_under_lf_is_learned_once_the_tests_that_ran_it_have_passed(red):
    red.edit("calc.py", "n < 0", "n is None")
    assert (red.run("--lf").code, labels(red)) == (0, [])
    assert (red.run().code, labels(red)) == (0, [[True, False]])


def test_failures_that_were_not_run_again_are_still_ranked(red, fedrak):
    assert red.run("-k", "positive").says("fedrak: 1 test failed earlier and did not run this time.")
    assert "calc.py:6" in fedrak("rank", cwd=red.root).stdout


def test_confirm_overrules_the_fix_and_works_after_it(red, fedrak):
    red.edit("calc.py", "n * 2", "n / 2")
    red.run()
    done = fedrak("confirm", "calc.py:5", cwd=red.root)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "Recorded calc.py:5: if n < 0:")
    assert labels(red) == [[True, False]]


@pytest.mark.parametrize("line", [6, 7])
def test_confirm_takes_the_fixed_line_as_the_report_or_the_editor_numbers_it(red, fedrak, line):
    red.edit("calc.py", "n * 2", "n / 2")
    red.edit("calc.py", "def add", "# Arithmetic\ndef add")
    assert fedrak("confirm", f"calc.py:{line}", cwd=red.root).stdout.startswith("Recorded calc.py:6: return n * 2")


def test_confirm_finds_the_run_from_a_package_that_has_its_own_settings(red, fedrak):
    red.write({"inner/pyproject.toml": ""})
    assert fedrak("confirm", "../calc.py:6", cwd=red.root / "inner").returncode == 0


@pytest.mark.parametrize(
    ("place", "words"),
    [
        ("calc.py:2", "no failing test ran"),
        ("calc.py:3", "held no statement"),
        ("x.py:1", "x.py"),
        ("calc", "FILE:LINE"),
    ],
)
def test_confirm_refuses_a_place_that_cannot_be_the_fault(red, fedrak, place, words):
    done = fedrak("confirm", place, cwd=red.root)
    assert (done.returncode, labels(red)) == (2, []) and words in done.stderr


def test_confirm_and_tune_say_what_they_lack(project, fedrak):
    assert "holds no failing run" in fedrak("confirm", "calc.py:1", cwd=project.root).stderr
    assert "tuning needs 10 faults" in fedrak("tune", "--seconds=0", cwd=project.root).stderr


def test_tuned_weights_are_used_by_the_plugin_until_reset(red, fedrak):
    shipped = red.run().statements
    for fault in made_up_faults(40):
        keep_fault(State(red.root), fault)
    done = fedrak("tune", cwd=red.root)
    assert "40 known faults and 0 seeded" in done.stdout and "Kept in" in done.stdout
    tuned = red.run().statements
    assert tuned[0]["score"] != shipped[0]["score"] and tuned[0]["probability"] is None
    fedrak("tune", "--reset", cwd=red.root)
    assert red.run().statements == shipped


def test_damaged_project_weights_fall_back_to_the_default(red):
    run = red.write({".fedrak/ranking-weights.json": "{"}).guest()
    assert run.statements[0]["probability"] and run.says("The default weights were used")


@pytest.mark.parametrize("cause", ["variable", "data", "fixture", "flag file", "polluter", "chance"])
def test_a_harmless_edit_is_not_learned_when_something_else_cured_the_test(project, cause):
    source = (
        "import os\ndef fee():\n    base = 0\n    return base + int(os.getenv('FEE', 0)) + int(open('fee').read())\n"
    )
    tests = """
    from os.path import exists
    import a
    def test_fee(extra): assert a.fee() + extra + exists("../storm") + exists("flag") == 0
    """
    conftest = "import pytest\n@pytest.fixture\ndef extra(): return 0\n"
    good = {"a.py": source, "test_a.py": tests, "conftest.py": conftest, "fee": "0"}
    bad = {"data": {"fee": "1"}, "fixture": {"conftest.py": conftest.replace("0", "1")}, "chance": {"../storm": ""}}
    good["test_0.py"] = "import os\ndef test_first(): pass"
    bad |= {
        "flag file": {"flag": ""},
        "polluter": {"test_0.py": "import os\ndef test_first(): os.environ['FEE'] = '1'"},
    }
    project.write(good).run()
    assert project.write(bad.get(cause, {})).run(env={"FEE": "1"} if cause == "variable" else None).code == 1
    for name in ("../storm", "flag"):
        (project.root / name).unlink(missing_ok=True)
    project.write(good).edit("a.py", "base = 0", "base = 0 * 1")
    assert (project.run().code, labels(project)) == (0, [])


def test_one_bug_is_one_fault_whatever_else_differs_when_it_is_fixed_again(red):
    red.edit("calc.py", "n * 2", "n / 2")
    red.run()
    red.edit("calc.py", "n / 2  # bug", "n*2")
    red.edit("calc.py", "def add", "SPARE = 1\ndef add")
    red.edit("test_calc.py", "test_negative", "test_below_zero")
    red.run()
    red.edit("calc.py", "n*2", "n // 2")
    assert (red.run().code, len(labels(red))) == (0, 1)


@pytest.mark.parametrize(("kind", "learned"), [("edit", [[False, True]]), ("flaky", [])])
def test_a_verified_edit_is_learned_among_many_others_and_a_flaky_test_never(red, kind, learned):
    state = State(red.root)
    run = load_run(state.red_run)
    cause = Cause(kind, True, hunks=(Hunk("calc.py", 6, ("return n / 2",), ("return n * 2",)),))
    History(state).save_findings(run._replace(findings=Findings((Conclusion((run.failing[0].id,), cause),))))
    red.edit("calc.py", "n * 2", "n / 2")
    if kind == "edit":
        red.edit("calc.py", "def add", "".join(f"X{n} = {n}\n" for n in range(20)) + "def add")
    assert (red.run().code, labels(red)) == (0, learned)
