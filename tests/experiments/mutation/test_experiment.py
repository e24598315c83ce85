import json
import sys

import pytest

from confined import processes_in, wait_until, with_trap
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.mutation_log import Effect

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
SLOW_START = "import time\ntime.sleep(1.1)\n"


@pytest.fixture
def prices(project):
    return project.write({"prices.py": PRICES, "test_prices.py": PRICE_TESTS})


def findings(project):
    return load_run(project.root / ".fedrak" / "last-run.zip").findings.mutation


def diffs(run):
    return [(lead["before"], lead["after"]) for lead in run.report["leads"]]


@pytest.mark.parametrize("way", ["plain", "xdist"])
def test_a_curing_mutant_is_a_lead_and_says_what_was_rerun(prices, way):
    run = prices.deep("-n2", plugins=["xdist"]) if way == "xdist" else prices.deep()
    assert run.verdict == ("code", False)
    assert (run.code, run.summary) == (1, "2 failed, 1 passed")
    [lead] = [lead for lead in run.report["leads"] if (lead["file"], lead["line"]) == prices.place("bug")]
    assert lead["after"] == "total = gross + fee  # bug"
    assert lead["cured"] == ["test_prices.py::test_large", "test_prices.py::test_small"]
    assert (lead["still_passing"], lead["not_rerun"]) == (["test_prices.py::test_type"], 0)
    assert run.says("A lead, not a fix") and run.says("No other test was rerun")


def test_mutants_separate_statements_that_always_run_together(prices):
    run = prices.deep()
    assert run.first == prices.place("bug")
    assert run.statements[0]["score"] > 2 * run.statements[1]["score"]


def test_the_saved_run_ranks_the_same(prices, fedrak):
    run = prices.deep()
    fedrak("rank", "--report", "json=again.json", cwd=prices.root)
    again = json.loads((prices.root / "again.json").read_text())
    assert (again["statements"], again["leads"]) == (run.statements, run.report["leads"])


def test_a_mutant_that_breaks_a_passing_test_is_no_lead(prices):
    prices.write({"test_old.py": "from prices import price\ndef test_old():\n    assert price(4, 4) == 13\n"})
    assert diffs(prices.deep()) == []


def test_a_cure_that_is_no_lead_is_named_with_its_harm(prices, fedrak):
    prices.write({"test_old.py": "from prices import price\ndef test_old():\n    assert price(4, 4) == 13\n"})
    prices.deep()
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
    assert diffs(project.deep()) == [("", "if size < 0:\n    raise ValueError('split')")]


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
    run = project.write({"twice.py": code, "test_twice.py": tests}).deep("--doctest-modules")
    [lead] = run.report["leads"]
    assert (lead["after"], len(lead["cured"]), lead["still_passing"]) == ("return n * 2", 2, ["twice.py::twice.double"])


def test_a_test_that_fails_only_the_first_time_gets_no_mutants(project):
    once = "from prices import price\nRUNS = []\ndef test_once():\n    RUNS.append(price(1, 1))\n    assert RUNS[1:]\n"
    run = project.write({"prices.py": PRICES, "test_once.py": once}).deep()
    assert run.verdict == ("code", False) and not run.report["leads"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_mutants_start_from_the_finished_pytest_where_a_clean_start_is_slow(prices):
    """The passing test passes only where its module was imported outside a rerun."""
    first = "import os\nFIRST = 'reruns' not in os.environ.get('TMPDIR', '')\n"
    prices.write({"conftest.py": SLOW_START, "origin.py": first})
    prices.edit("test_prices.py", "def test_type():", "import origin\ndef test_type():\n    assert origin.FIRST")
    [lead, *_] = prices.run("--fedrak-deep", "--fedrak-budget=20").report["leads"]
    assert lead["still_passing"] == ["test_prices.py::test_type"]


@pytest.mark.skipif(sys.platform != "linux", reason="starts programs")
@pytest.mark.parametrize(
    "trap",
    [
        "while True: print('x' * 9999)",
        "os._exit(3)",
        "ctypes.string_at(0)",
        "bytearray(4 << 30)",
        "subprocess.run(['sleep', '600'], start_new_session=True)",
    ],
)
def test_a_mutant_that_runs_wild_is_stopped_and_the_others_are_tried(project, trap):
    run = with_trap(project, trap).deep()
    assert (run.code, run.summary) == (1, "1 failed") and len(run.out) < 9999
    assert [lead["after"] for lead in run.report["leads"]] == ["return n * 2"]
    effects = {effect for mutant in findings(project).mutants if mutant.line == 3 for effect in mutant.effects.values()}
    assert effects & {Effect.LOST, Effect.RAISED}
    assert wait_until(lambda: not processes_in(project.root))


def test_reruns_reach_no_report_of_pytests(prices):
    log = "def pytest_runtest_logreport(report):\n    with open('calls', 'a') as file:\n        file.write('x')\n"
    prices.write({"conftest.py": log})
    options = "--junitxml=junit.xml", "--cov=prices", "--cov-report=json", "--log-file=log.txt"
    run = prices.deep(*options, plugins=["pytest_cov"])
    assert (run.code, run.summary) == (1, "2 failed, 1 passed") and run.report["leads"]
    assert (prices.root / "junit.xml").read_text().count("<testcase ") == 3
    assert (prices.root / "calls").read_text() == "x" * 9
    assert json.loads((prices.root / "coverage.json").read_text())["totals"]["covered_lines"] == 6
    assert (prices.root / ".coverage").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not rerun tests that start programs")
def test_code_run_only_by_a_child_process_is_not_called_inert(prices):
    child = """
    import subprocess, sys
    def test_child():
        assert subprocess.check_output([sys.executable, "-c", "import prices; print(prices.price(2, 5))"]) == b"13\\n"
    """
    assert prices.write({"test_prices.py": child}).deep().says("only at import or in another process")


def test_the_smallest_cure_is_the_lead(project):
    tests = """
    import pytest
    from limits import fits
    @pytest.mark.parametrize("size", [2, 3, 4])
    def test_fits(size):
        assert fits(size, 3) == (size != 4)
    """
    project.write({"limits.py": "def fits(size, limit):\n    return size < limit\n", "test_limits.py": tests})
    assert diffs(project.deep()) == [("return size < limit", "return size <= limit")]


def test_removing_the_call_that_raises_is_no_lead(project):
    code = """
    def check(name):
        if len(name) > 3:
            raise ValueError(name)
        return name

    def greet(name):
        check(name)
        return "hi " + check(name)
    """
    tests = "from names import greet\ndef test_long():\n    assert greet('anna')\n"
    leads = diffs(project.write({"names.py": code, "test_names.py": tests}).deep())
    assert any(mutant.operator == "condition" and mutant.change for mutant in findings(project).mutants)
    assert leads and all(after.startswith("if len(name)") for _, after in leads)


@pytest.mark.skipif(sys.platform != "linux", reason="opens a pseudo-terminal")
def test_tests_that_use_a_terminal_or_an_earlier_temporary_folder_get_mutants(prices):
    prices.write({"conftest.py": "import tempfile\nFOLDER = tempfile.mkdtemp()\n"})
    uses = "import os, conftest\n    os.openpty()\n    open(conftest.FOLDER + '/note', 'w').close()\n    "
    for count in ("2, 5", "10, 7"):
        prices.edit("test_prices.py", f"assert price({count})", f"{uses}assert price({count})")
    assert ("total = gross - fee  # bug", "total = gross + fee  # bug") in diffs(prices.deep())


def test_addresses_and_temporary_paths_are_no_change(project):
    tests = "from idle import rest\ndef test_it(tmp_path):\n    rest()\n    assert (tmp_path, object()) == 0\n"
    project.write({"idle.py": "def rest():\n    return 1\n", "test_idle.py": tests}).deep()
    assert {effect for mutant in findings(project).mutants for effect in mutant.effects.values()} == {Effect.SAME}
