import json
import sys

import pytest

from sbfl_fed.runs.archive import load_run

PRICES = """
def price(count, each):
    gross = count * each
    fee = 3
    total = gross - fee  # bug
    label = str(total)
    return int(label)
"""
PRICE_TESTS = """
from prices import price

def test_small():
    assert price(2, 5) == 13

def test_large():
    assert price(10, 7) == 73

def test_type():
    assert isinstance(price(1, 1), int)
"""
THREAD = "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()\n"
DEEP = "--fedrak-deep", "--fedrak-budget=120"


@pytest.fixture
def prices(project):
    return project.write({"prices.py": PRICES, "test_prices.py": PRICE_TESTS})


def findings(project):
    return load_run(project.root / ".fedrak" / "last-run.zip").findings.mutation


def diffs(run):
    return [(lead["before"], lead["after"]) for lead in run.report["leads"]]


@pytest.mark.parametrize("way", ["fork", "thread", "xdist"])
def test_a_curing_mutant_is_a_lead_and_says_what_was_rerun(prices, way):
    prices.write({"conftest.py": THREAD * (way == "thread")})
    run = prices.run(*DEEP, *["-n2"] * (way == "xdist"), plugins=["xdist"] * (way == "xdist"))
    assert (run.code, run.summary) == (1, "2 failed, 1 passed")
    [lead] = [lead for lead in run.report["leads"] if (lead["file"], lead["line"]) == prices.place("bug")]
    assert lead["after"] == "total = gross + fee  # bug"
    assert lead["cured"] == ["test_prices.py::test_large", "test_prices.py::test_small"]
    assert (lead["still_passing"], lead["not_rerun"]) == (["test_prices.py::test_type"], 0)
    assert run.says("A lead, not a fix") and run.says("No other test was rerun")


def test_probing_separates_statements_that_always_run_together(prices):
    run = prices.run(*DEEP)
    assert run.first == prices.place("bug")
    assert run.statements[0]["score"] > 2 * run.statements[1]["score"]


def test_the_saved_run_ranks_the_same(prices, fedrak):
    run = prices.run(*DEEP)
    fedrak("rank", "--report", "json=again.json", cwd=prices.root)
    again = json.loads((prices.root / "again.json").read_text())
    assert (again["statements"], again["leads"]) == (run.statements, run.report["leads"])


def test_a_mutant_that_breaks_a_passing_test_or_leaves_a_failure_is_no_lead(prices):
    prices.write({"test_old.py": "from prices import price\ndef test_old():\n    assert price(4, 4) == 13\n"})
    assert diffs(prices.run(*DEEP)) == []
    prices.write({"test_old.py": "def test_unrelated():\n    assert 1 == 2\n"})
    assert diffs(prices.run(*DEEP)) == []


def test_a_cure_that_is_no_lead_is_named_with_its_harm(prices, fedrak):
    prices.write({"test_old.py": "from prices import price\ndef test_old():\n    assert price(4, 4) == 13\n"})
    prices.run(*DEEP)
    said = " ".join(fedrak("explain", "prices.py:4", "--all", cwd=prices.root).stdout.split())
    assert "`gross + fee` in place of `gross - fee` makes a failing test pass (it breaks 1 passing test)" in said


def test_a_missing_check_gets_a_guard(project):
    tests = """
    import pytest
    from parts import split
    @pytest.mark.parametrize("size", [1, 2, 5])
    def test_split(size):
        assert split(10, size) == 10 // size
    def test_negative():
        with pytest.raises(ValueError):
            split(10, -2)
    """
    project.write({"parts.py": "def split(total, size):\n    return total // size\n", "test_parts.py": tests})
    assert diffs(project.run(*DEEP)) == [("", "if size < 0:\n    raise ValueError('split')")]


def test_unittest_doctests_fixtures_and_caches_are_rerun(project):
    code = '''
    import functools
    @functools.cache
    def double(n):
        """
        >>> double(0) > -9
        True
        """
        return n * 3
    '''
    tests = """
    import unittest, pytest
    from twice import double
    @pytest.fixture(scope="session")
    def eight():
        return double(4)
    def test_fixture(eight, tmp_path, capsys, caplog):
        (tmp_path / "note").write_text("x")
        print(eight)
        assert capsys.readouterr().out == "8\\n"
    class Case(unittest.TestCase):
        def test_method(self):
            self.assertEqual(double(5), 10)
    """
    run = project.write({"twice.py": code, "test_twice.py": tests}).run(*DEEP, "--doctest-modules")
    [lead] = run.report["leads"]
    assert (lead["after"], len(lead["cured"]), lead["still_passing"]) == ("return n * 2", 2, ["twice.py::twice.double"])


def test_a_test_that_does_not_fail_the_same_way_again_is_not_used(prices):
    once = "from prices import price\nRUNS = []\ndef test_once():\n    RUNS.append(price(1, 1))\n    assert RUNS[1:]\n"
    run = prices.write({"test_once.py": once}).run(*DEEP)
    assert run.says("Not probed: test_once.py::test_once. It did not fail the same way")
    assert {test.partition("::")[0] for probe in findings(prices).mutants for test in probe.effects} == {
        "test_prices.py"
    }
    assert run.says("1 more could not be rerun")


def test_a_flaky_failure_that_no_suspect_explains_is_not_called_cured(prices):
    once = "RUNS = []\ndef test_once():\n    RUNS.append(1)\n    assert RUNS[1:]\n"
    leads = prices.write({"test_once.py": once}).run(*DEEP).report["leads"]
    assert {(len(lead["cured"]), lead["not_rerun"]) for lead in leads} == {(2, 1)}


def test_a_rerun_that_blocks_is_cut_off_at_the_budget(prices):
    blocks = "import os, time\ndef pytest_runtest_call():\n    time.sleep(600 * ('probes-' in os.getenv('TMP', '')))\n"
    run = prices.write({"conftest.py": blocks}).run("--fedrak-deep", "--fedrak-budget=1")
    assert run.says("1 s ran out before the first mutant") and run.statements


@pytest.mark.parametrize("fresh", [False, True])
def test_probes_reach_no_report_of_pytests(prices, fresh):
    log = "def pytest_runtest_logreport(report):\n    with open('calls', 'a') as file:\n        file.write('x')\n"
    prices.write({"conftest.py": log + THREAD * fresh})
    options = "--junitxml=junit.xml", "--cov=prices", "--cov-report=json", "--log-file=log.txt"
    run = prices.run(*DEEP, *options, plugins=["pytest_cov"])
    assert (run.code, run.summary) == (1, "2 failed, 1 passed") and run.report["leads"]
    assert (prices.root / "junit.xml").read_text().count("<testcase ") == 3
    assert (prices.root / "calls").read_text() == "x" * 9
    assert json.loads((prices.root / "coverage.json").read_text())["totals"]["covered_lines"] == 6
    assert (prices.root / ".coverage").exists()


def test_a_green_run_and_an_import_error_are_not_probed(prices):
    assert "robe" not in prices.run(*DEEP, "-k", "type").out
    prices.edit("prices.py", "def price", "1 / 0\ndef price")
    assert prices.run(*DEEP).says("Nothing was probed: the failure is in an import")


def test_a_budget_too_small_is_said_so(prices):
    run = prices.run("--fedrak-deep", "--fedrak-budget=0.001")
    assert run.says("ran out before the first mutant. Raise --fedrak-budget") and run.statements


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not probe tests that start programs")
def test_code_run_only_by_a_child_process_is_not_called_inert(prices):
    child = """
    import subprocess, sys
    def test_child():
        assert subprocess.check_output([sys.executable, "-c", "import prices; print(prices.price(2, 5))"]) == b"13\\n"
    """
    assert (
        prices.write({"test_prices.py": child}).run(*DEEP).says("no failing test could be rerun in a way that reaches")
    )
