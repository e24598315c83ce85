import json
import math

import pytest

from projects import CALC, CALC_TESTS, Project

HEAVY = ("numpy", "rich", "typer", "coverage", "torch", "flwr", "sbfl_fed")
LIST_IMPORTS = f"""
import sys
def pytest_unconfigure():
    print("loaded:", [name for name in {HEAVY} if name in sys.modules])
"""


def test_names_the_faulty_line_with_its_source_and_a_reason(recorded):
    run = recorded.with_calc().guest()
    assert run.first == recorded.place("bug")
    assert run.tests == (1, 2, 0)
    report = run.out[run.out.index("fedrak: where to look") :].splitlines()[:-1]
    assert report[1].split()[:4] == ["1", "calc.py:6", "in", "halve"]
    assert run.says("return n * 2 # bug") and run.says("run by the failing test and 0 of 2 passing")
    assert max(map(len, report)) <= 80
    assert "\x1b" not in run.out


def test_ochiai_scores_are_exact(project):
    run = project.with_calc().run("--fedrak-formula=ochiai")
    assert run.report["formula"] == "ochiai"
    assert [(row["line"], row["score"], row["rank"]) for row in run.statements] == [(6, 1, 1), (5, math.sqrt(0.5), 2)]
    assert [(row["function"], row["line"], row["score"]) for row in run.report["functions"]] == [("halve", 4, 1)]


def test_without_the_flag_nothing_is_printed_written_or_imported(project):
    run = project.with_calc().write({"conftest.py": LIST_IMPORTS}).plain("-q")
    assert "loaded: []" in run.out
    assert "fedrak" not in run.out
    assert not (project.root / ".fedrak").exists()


def test_a_green_run_is_silent_saved_and_loads_no_numpy(project):
    run = project.with_calc().write({"conftest.py": LIST_IMPORTS}).plain("--fedrak", "-q", "-k", "not negative")
    assert "loaded: ['sbfl_fed']" in run.out
    assert "fedrak" not in run.out
    assert (project.root / ".fedrak/last-run.zip").exists()
    assert (project.root / ".fedrak/.gitignore").read_text() == "*\n"


def test_a_green_run_writes_an_empty_report(project):
    run = project.with_calc().run("-k", "not negative")
    assert (run.tests, run.statements, run.report["functions"]) == ((0, 2, 0), [], [])


def test_a_statement_over_several_lines_is_one_statement(recorded):
    source = """
    def total(values):
        result = sum(  # sum
            value
            for value in values
            if value > 0
        )
        return [  # list
            result,
            0,
        ]
    """
    tests = """
    from calc import total
    def test_empty(): assert total([]) == [0, 0]
    def test_some(): assert total([1]) == [2, 0]
    """
    run = recorded.write({"calc.py": source, "test_calc.py": tests}).run()
    assert sorted((row["line"], row["end_line"], row["passed"]) for row in run.statements) == [(2, 6, 1), (7, 10, 1)]


def test_ties_share_a_rank_and_are_shown_as_ties(project):
    project.write({"calc.py": "def f():\n    a = 1\n    b = 2\n    c = 3\n    return a + b + c\n"})
    project.write({"test_calc.py": "from calc import f\ndef test_f(): assert f() == 0\ndef test_ok(): pass"})
    run = project.run("--fedrak-formula=ochiai", "--fedrak-top=2", "--fedrak-by=statement")
    assert [row["rank"] for row in run.statements] == [1, 1, 1, 1]
    assert run.out.count("1= calc.py") == 2
    assert run.says("2 more statements tied at rank 1")


@pytest.mark.parametrize(
    ("code", "tests", "path"),
    [
        ("calc/__init__.py", "tests/test_calc.py", "."),
        ("src/calc/__init__.py", "tests/test_calc.py", "src"),
        ("calc.py", "tests/test_calc.py", "tests/.."),
        ("lib/calc.py", "test/test_calc.py", "lib"),
        ("calc/__init__.py", "calc/tests/test_calc.py", "."),
    ],
)
def test_finds_the_code_in_any_layout(project, code, tests, path):
    conftest = f"import sys; sys.path.insert(0, {str(project.root / path)!r})"
    run = project.write({code: CALC, tests: CALC_TESTS, tests.replace("test_calc", "conftest"): conftest}).run()
    assert {row["file"] for row in run.statements} == {code}


def test_leaves_out_tests_environments_hidden_folders_and_coverage_settings(project):
    helper = "def help():\n    return 1\n"
    folders = ["env/lib/site-packages", "tools-env/src", ".hidden", "tests"]
    project.write({f"{folder}/helper{n}.py": helper for n, folder in enumerate(folders)})
    project.write({"tools-env/pyvenv.cfg": "", ".coveragerc": "[run]\nomit = *\n", "calc.py": CALC})
    project.write({"pkg/testing/__init__.py": helper})
    conftest = f"""
    import sys, pytest
    sys.path += {[str(project.root / folder) for folder in folders]}
    @pytest.fixture(autouse=True)
    def helpers():
        import helper0, helper1, helper2, helper3, pkg.testing
        for module in helper0, helper1, helper2, helper3, pkg.testing:
            module.help()
    """
    run = project.write({"conftest.py": conftest, "test_calc.py": CALC_TESTS}).run()
    assert {row["file"] for row in run.statements} == {"calc.py", "pkg/testing/__init__.py"}


@pytest.mark.parametrize("module", ["test_runner", "speed_test"])
def test_product_code_that_is_named_like_a_test_is_ranked(recorded, module):
    checks = "def check(value):\n    assert value\n"
    tests = CALC_TESTS.replace("from calc", f"from pkg.test_checks import check\nfrom pkg.{module}")
    recorded.write({"pkg/__init__.py": "", f"pkg/{module}.py": CALC, "pkg/test_checks.py": checks})
    run = recorded.write(
        {"pkg/test_calc.py": tests.replace("assert halve(-4) == -2", "check(halve(-4) == -2)")}
    ).guest()
    assert run.spectrum == {(f"pkg/{module}.py", 5): (1, 1), (f"pkg/{module}.py", 6): (1, 0)}


def test_a_root_inside_the_tests_still_finds_the_code(tmp_path):
    project = Project(tmp_path / "tests").write({"../calc.py": CALC, "test_calc.py": CALC_TESTS})
    run = project.run("tests", cwd=tmp_path)
    assert run.first == ("../calc.py", 6)
    assert " calc.py:6" in run.out


def test_flags_come_before_settings(project):
    project.with_calc().write({"other.py": "", "pyproject.toml": '[tool.fedrak]\nformula = "op2"\nsource = "other.py"'})
    assert (project.run().report["formula"], project.run().statements) == ("op2", [])
    run = project.run("--fedrak-formula=dstar", "--fedrak-source=calc.py")
    assert (run.report["formula"], run.first) == ("dstar", ("calc.py", 6))


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--fedrak-formula=best", "one of fedrak, ochiai"),
        ("--fedrak-report=pdf=x", "unknown kind"),
        ("--fedrak-report=json", "json=PATH"),
        ("--fedrak-source=missing", "missing does not exist"),
        ("--fedrak-budget=nan", "seconds above 0"),
    ],
)
def test_a_bad_flag_is_a_usage_error(project, flag, words):
    run = project.with_calc().plain("--fedrak", flag)
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert words in run.err and "Traceback" not in run.err


def test_a_bad_setting_costs_the_ranking_but_not_the_tests(project):
    run = project.with_calc().write({"pyproject.toml": "[tool.fedrak]\ntop = 'ten'"}).guest()
    [line] = [line for line in run.out.splitlines() if line.startswith("fedrak")]
    assert "cannot rank" in line and "[tool.fedrak] top" in line


def test_colour_and_ascii_terminals(project):
    project.with_calc()
    assert "\x1b[1;36mcalc.py:6" in project.run("--color=yes").out
    plain = project.run(env={"PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"})
    assert plain.out.isascii() and "> 6 |" in plain.out and "\\u" not in plain.out


def test_the_report_is_the_same_on_every_run(project):
    project.with_calc()
    first, second = (project.run(env={"PYTHONHASHSEED": seed}).report for seed in "12")
    assert json.dumps(first) == json.dumps(second)
