"""A subtest is a test."""

import pytest

from sbfl_fed.runs.archive import load_run

OPERATIONS = """
def prepare():
    return 3  # prepare
def apply(op, x):
    if op == "double":
        return x * 2  # double
    if op == "square":
        return x + x  # bug
    return -x  # negate
"""
CASES = 'from ops import apply, prepare\nCASES = [("double", 6), ("square", 9), ("negate", -3)]\n'
UNITTEST = """
import unittest
class Table(unittest.TestCase):
    def test_table(self):
        x = prepare()
        for op, want in CASES:
            with self.subTest(op, want=want):
                self.assertEqual(apply(op, x), want)
"""
FIXTURE = """
def test_table(subtests):
    x = prepare()
    for op, want in CASES:
        with subtests.test(op, want=want):
            assert apply(op, x) == want
"""
COMPUTED_OUTSIDE = """
def test_table(subtests):
    x = prepare()
    for op, want in CASES:
        got = apply(op, x)
        with subtests.test(op, want=want):
            assert got == want
"""
PLUGINS = ["xdist", "subtests"] if pytest.version_tuple < (9,) else ["xdist"]


def results_of(project):
    run = load_run(project.root / ".fedrak/last-run.zip")
    return run, {result.id.rpartition("::")[2]: result for result in run.results}


def ran(project, run, result):
    lines = run.hits(result).get("ops.py", 0)
    return {marker for marker in ("prepare", "double", "bug", "negate") if lines >> project.place(marker)[1] & 1}


@pytest.mark.parametrize(
    ("tests", "arguments"),
    [(UNITTEST, []), (FIXTURE, []), (UNITTEST, ["-n1"]), (COMPUTED_OUTSIDE, [])],
    ids=["unittest", "fixture", "xdist", "computed outside"],
)
def test_each_subtest_has_its_own_lines_and_outcome(project, tests, arguments):
    project.write({"ops.py": OPERATIONS, "test_ops.py": CASES + tests})
    assert project.guest(*arguments, plugins=PLUGINS).first == project.place("bug")
    run, results = results_of(project)
    earlier_turn = {"double"} if tests == COMPUTED_OUTSIDE else set()
    assert {name: (result.outcome, ran(project, run, result)) for name, result in results.items()} == {
        "test_table": ("ignored", set()),
        "test_table [double] (want=6)": ("passed", {"prepare", "double"}),
        "test_table [square] (want=9)": ("failed", {"prepare", "bug", *earlier_turn}),
        "test_table [negate] (want=-3)": ("passed", {"prepare", "negate"}),
    }
    assert {result.node_id for result in run.results} == {results["test_table"].id} == set(run.order[0])
    assert [result.id.split()[1] for result in run.results if result.parent] == ["[double]", "[square]", "[negate]"]
    assert "9" in run.failing[0].failure.message


def test_nested_skipped_and_unnamed_subtests_and_a_failure_after_them(project):
    tests = """
import unittest
class Odd:
    pass
class Table(unittest.TestCase):
    def test_all(self):
        with self.subTest("outer", value=Odd()):
            prepare()
            with self.subTest("inner"):
                self.assertEqual(apply("square", 3), 9)
        with self.subTest():
            self.skipTest("later")
        with self.subTest():
            apply("double", 1)
        self.fail("at the end")
"""
    project.write({"ops.py": OPERATIONS, "test_ops.py": CASES + tests}).guest(plugins=PLUGINS)
    run, results = results_of(project)
    assert {name: (result.outcome, ran(project, run, result)) for name, result in results.items()} == {
        "test_all": ("failed", {"prepare", "bug", "double"}),
        "test_all [outer] (value=<Odd>)": ("ignored", set()),
        "test_all [inner]": ("failed", {"prepare", "bug"}),
        "test_all (subtest)": ("ignored", set()),
        "test_all (subtest) #2": ("passed", {"double"}),
    }


def test_a_pytest_that_stops_at_the_first_failing_subtest_still_names_it(project):
    conftest = (
        "from _pytest.unittest import TestCaseFunction as item\nif hasattr(item, 'addSubTest'): del item.addSubTest"
    )
    project.write({"ops.py": OPERATIONS, "test_ops.py": CASES + UNITTEST, "conftest.py": conftest}).guest()
    run, results = results_of(project)
    assert [(result.id, ran(project, run, result)) for result in run.failing] == [
        (results["test_table"].id + " [square] (want=9)", {"prepare", "bug"})
    ]


def test_an_expected_failure_in_a_subtest_is_no_failure(project):
    tests = UNITTEST.replace("    def test_table", "    @unittest.expectedFailure\n    def test_table")
    assert project.write({"ops.py": OPERATIONS, "test_ops.py": CASES + tests}).guest(plugins=PLUGINS).tests[0] == 0


def test_a_failing_hypothesis_test_is_credited_with_its_smallest_failing_example(project):
    tests = """
import pytest
from hypothesis import example, given, settings, strategies
@pytest.fixture(scope="module")
def x(): return prepare()
@settings(database=None, derandomize=True, deadline=None)
@given(case=strategies.sampled_from(CASES))
@example(case=CASES[2])
def test_fails(x, case):
    assert apply(case[0], x) == case[1]
@settings(database=None, derandomize=True, deadline=None)
@given(case=strategies.just(CASES[0]))
@example(case=CASES[2])
def test_passes(x, case):
    assert apply(case[0], x) == case[1]
"""
    project.write({"ops.py": OPERATIONS, "test_ops.py": CASES + tests}).guest()
    run, results = results_of(project)
    assert ran(project, run, results["test_fails"]) == {"prepare", "bug"}
    assert ran(project, run, results["test_passes"]) == {"prepare", "double", "negate"}
