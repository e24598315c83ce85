"""Failures that come from other tests, or from chance."""

import shlex

import pytest

from sbfl_fed.experiments.repeat import draws_at_import

SETTINGS = """
OPTIONS = {"sort": True}
class Limits:
    size = 5
def show(items):
    return (sorted(items) if OPTIONS["sort"] else items)[: Limits.size]
"""
HARMLESS = "".join(f"def test_{number}():\n    assert view.show([{number}])\n" for number in range(50))
VICTIM = "import view\ndef test_sorted():\n    assert view.show([2, 1]) == [1, 2]\n"
POLLUTER = "def test_unsorted():\n    view.OPTIONS['sort'] = False\n"


@pytest.fixture
def suite(project):
    return project.write({"view.py": SETTINGS, "test_a.py": f"import view\n{HARMLESS}", "test_z.py": VICTIM})


def test_the_polluter_the_state_and_a_command_that_shows_it_are_given(suite):
    suite.write({"test_b.py": f"import view\n{HARMLESS}{POLLUTER}", "test_c.py": f"import view\n{HARMLESS}"}).commit()
    suite.edit("view.py", "sorted(items)", "sorted(list(items))")
    run = suite.deep()
    assert (*run.verdict, run.cause["after"]) == ("order", True, ["test_b.py::test_unsorted"])
    assert "view.OPTIONS" in run.cause["summary"] and not run.report["leads"]
    assert max(row["probability"] for row in run.statements) <= 0.2
    words = shlex.split(run.cause["rerun"])
    assert suite.plain(*words[words.index("pytest") + 1 :]).summary == "1 failed, 1 passed"


def test_two_tests_that_pollute_only_together_are_both_found(suite):
    shrinks = "import view\ndef test_shrinks():\n    view.Limits.size -= 2\n"
    run = suite.write({"test_0.py": shrinks, "test_y.py": shrinks}).deep()
    assert (*run.verdict, run.cause["after"]) == ("order", True, ["test_0.py::test_shrinks", "test_y.py::test_shrinks"])


def test_a_module_that_pollutes_as_it_is_imported_is_found_though_its_tests_come_later(suite):
    run = suite.write({"test_zz.py": "import view\nview.OPTIONS['sort'] = False\ndef test_later():\n    pass\n"}).deep()
    assert (*run.verdict, run.cause["after"]) == ("order", True, ["test_zz.py::test_later"])


def test_a_test_that_pollutes_by_failing_and_one_that_leaves_a_file_are_found(suite):
    leaves = "import view\ndef test_fails():\n    view.OPTIONS['sort'] = False\n    assert 1 == 2\n"
    leaves += "def test_writes(tmp_path_factory):\n    (tmp_path_factory.getbasetemp() / 'left').touch()\n"
    minds = "def test_minds(tmp_path_factory):\n    assert not (tmp_path_factory.getbasetemp() / 'left').exists()\n"
    run = suite.write({"test_b.py": leaves, "test_y.py": minds}).deep()
    after = sorted(cause["after"] for cause in run.causes if cause["kind"] == "order" and cause["verified"])
    assert after == [["test_b.py::test_fails"], ["test_b.py::test_writes"]]


def test_victims_of_one_polluter_are_one_cause_under_xdist(suite):
    suite.write({"test_z.py": VICTIM.replace("def", POLLUTER + "def") + "def test_too():\n    test_sorted()\n"})
    run = suite.deep("-n2", "--dist=loadfile", plugins=["xdist"])
    assert (*run.verdict, run.cause["after"]) == ("order", True, ["test_z.py::test_unsorted"])
    assert len(run.report["groups"][0]["tests"]) == 2


def test_the_order_of_a_shuffled_run_is_replayed(suite):
    suite.write({"test_a.py": f"import view\n{POLLUTER}"})
    runs = (suite.deep("-p", "no:cacheprovider", f"--randomly-seed={seed}", plugins=["randomly"]) for seed in range(20))
    assert next(run for run in runs if run.code).cause["after"] == ["test_a.py::test_unsorted"]


@pytest.mark.parametrize("selection", [["-k", "needs"], ["test_n.py::test_needs", "test_n.py::test_sets"]])
def test_a_test_that_needs_another_is_told_which(suite, selection):
    tests = "import view\ndef test_sets():\n    view.Limits.size = 1\ndef test_idle():\n    pass\n"
    run = suite.write({"test_n.py": tests + "def test_needs():\n    assert view.show([2, 1]) == [1]\n"}).deep(
        *selection
    )
    assert (*run.verdict, run.cause["after"]) == ("order", True, ["test_n.py::test_sets"])
    assert "fails alone, and passes after" in run.cause["summary"]


@pytest.mark.parametrize(
    ("chance", "check"),
    [
        ("def pick():\n    return random.SystemRandom().randrange(8)\n", "pick() == 0"),
        ("def pick():\n    return random.SystemRandom().randrange(8)\n", "pick() != 0"),
        ("import secrets as s\nDRAWN = s.randbelow(4)\ndef pick():\n    return DRAWN\n", "pick() == 0"),
    ],
    ids=["seldom passes", "seldom fails", "drawn at import"],
)
def test_chance_is_called_flaky_and_no_edit_is_blamed(project, chance, check):
    """Outside reruns the test always fails, so that the first run is red."""
    tests = "import os\nfrom dice import pick\ndef test_pick():\n"
    tests += f"    assert {check} and 'reruns-' in os.getenv('TMP', '')\n"
    project.write({"dice.py": f"import random\n{chance}", "test_dice.py": tests}).commit()
    project.edit("dice.py", "    return ", "    return 0 + ")
    run = project.deep()
    assert run.verdict == ("flaky", True) and "identical reruns" in run.cause["summary"]
    assert all((row["probability"] or 0) <= 0.2 for row in run.statements) and not run.report["leads"]


def test_a_polluter_is_named_beside_a_test_that_the_victim_needs(suite):
    tests = "import view\nREADY = []\ndef test_sets():\n    READY.append(1)\n" + POLLUTER
    tests += "def test_needs():\n    READY.pop()\n    assert view.show([2, 1]) == [1, 2]\n"
    run = suite.write({"test_z.py": tests}).deep()
    assert run.cause["kind"] == "order" and "fails if test_z.py::test_unsorted runs too" in run.cause["summary"]


def test_cases_whose_ids_change_in_each_process_are_rerun_as_one_test(project):
    tests = "import os, pytest\nfrom calc import add\n@pytest.mark.parametrize('n', [0, os.getpid()])\n"
    project.with_calc().write({"test_calc.py": tests + "def test_add(n):\n    assert add(1, n) == 1 + n\n"}).commit()
    project.edit("calc.py", "a + b", "a - b")
    run = project.deep()
    assert run.verdict == ("edit", True) and run.cause["rerun"].endswith("test_calc.py::test_add")


def test_a_failure_that_never_comes_back_is_not_verified(project):
    tests = "import os\ndef test_once():\n    assert os.path.exists('mark') or not open('mark', 'w')\n"
    run = project.write({"test_once.py": tests}).deep()
    assert run.verdict == ("flaky", False) and "probably flaky" in run.cause["summary"]


def test_a_test_that_needs_those_above_it_in_their_order_is_found_in_a_shuffled_run(project):
    tests = """
from steps import note
SEEN = []
def test_first():
    note(SEEN, 1)
def test_second():
    note(SEEN, 2)
def test_both():
    assert SEEN == [1, 2]
"""
    project.write({"steps.py": "def note(seen, step):\n    seen.append(step)\n", "test_steps.py": tests}).commit()
    first, second, both = (f"test_steps.py::test_{name}" for name in ("first", "second", "both"))
    cause = project.deep(second, both, first).cause
    assert (cause["kind"], cause["verified"], cause["after"]) == ("order", True, [first, second])


@pytest.mark.parametrize(
    ("line", "draws"),
    [
        ("def random(start, stop):", False),
        ("token = staticmethod(lambda: uuid.uuid4().hex)", False),
        ("def pick(seed=random.random()):", True),
        ("ORDER = sorted(NAMES, key=lambda name: random.random())", True),
    ],
)
def test_defining_a_function_is_no_draw_at_import(line, draws):
    assert draws_at_import(line) == draws
