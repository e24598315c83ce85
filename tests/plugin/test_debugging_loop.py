"""Rerunning a few tests after an edit, and which edits count as recent."""

import pytest

from projects import CALC
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.hits import lines_in


def recent(project):
    run = load_run(project.root / ".fedrak/last-run.zip")
    return {file: lines_in(lines) for file, lines in run.changed.items()}, run.changed_since


@pytest.mark.parametrize("selection", [["--lf"], ["-k", "negative"], ["test_calc.py::test_negative"]])
def test_passing_tests_are_reused_with_their_lines_carried_through_an_edit(recorded, selection):
    recorded.with_calc().run()
    recorded.edit("calc.py", "def halve(n):\n", "# Halves.\n\ndef halve(n):\n    n = int(n)  # new\n")
    for _ in range(2):
        run = recorded.run(*selection)
        assert run.tests == (1, 2, 0)
        assert run.spectrum == {("calc.py", 7): (1, 0), ("calc.py", 8): (1, 1), ("calc.py", 9): (1, 0)}
        assert run.says("2 reused from an earlier run")


def test_evidence_about_an_edited_statement_is_dropped(project):
    project.with_calc().run()
    project.edit("calc.py", "if n < 0:", "if n <= 0:")
    assert project.run("--lf").spectrum == {("calc.py", 5): (1, 0), ("calc.py", 6): (1, 0)}


def test_edited_and_deleted_tests_are_not_reused(project):
    project.with_calc().write({"test_more.py": "def test_gone(): pass"}).run()
    (project.root / "test_more.py").unlink()
    project.edit("test_calc.py", "add(1, 2) == 3", "add(1, 2) == 3\n    assert add(0, 0) == 0")
    run = project.run("-k", "negative")
    assert (run.tests, run.spectrum["calc.py", 5]) == ((1, 1, 0), (1, 1))


def test_a_full_run_reuses_nothing(project):
    tests = "import pytest\nCASES = [1, 2]\n@pytest.mark.parametrize('n', CASES)\ndef test_n(n): pass"
    project.with_calc().write({"test_cases.py": tests}).run()
    project.edit("test_cases.py", "[1, 2]", "[1]")
    run = project.run()
    assert (run.tests, run.report["reused"]) == ((1, 3, 0), 0)


@pytest.fixture
def green(project):
    return project.with_calc().write({"calc.py": CALC.replace("n * 2", "n / 2")})


def test_edits_since_the_last_green_run_are_recent_even_if_committed(green):
    green.run()
    green.write({"calc.py": "# A comment.\n" + CALC.lstrip().replace("a + b", "a+b")}).commit()
    green.run()
    assert recent(green) == ({"calc.py": [7]}, "the last green run")


def test_passing_a_few_tests_while_another_still_fails_is_not_green(green):
    green.run()
    green.write({"calc.py": CALC}).run()
    green.run("-k", "positive")
    green.run()
    assert recent(green) == ({"calc.py": [6]}, "the last green run")


def test_uncommitted_edits_are_recent_without_a_green_run(green):
    green.commit()
    green.write({"calc.py": CALC}).run()
    assert recent(green) == ({"calc.py": [6]}, "the last commit")


def test_since_names_a_ref_and_follows_renames(green):
    green.write({"old.py": (green.root / "calc.py").read_bytes(), "calc.py": ""})
    (green.root / "calc.py").unlink()
    green.commit()
    green.git("tag", "v1")
    green.git("mv", "old.py", "calc.py")
    green.write({"calc.py": CALC}).commit()
    green.run("--fedrak-since=v1")
    assert recent(green) == ({"calc.py": [6]}, "v1")
    assert green.guest("--fedrak-since=v2").says("git cannot compare with 'v2'")


@pytest.mark.parametrize("state", ["no commits", "no git program", "shallow"])
def test_any_state_of_git_is_fine(project, state, tmp_path):
    project.with_calc().git("init", "-q")
    if state == "shallow":
        project.commit()
        project.git("clone", "-q", "--depth=1", project.root.as_uri(), "../clone")
        project.root = tmp_path / "clone"
    run = project.run(env={"PATH": ""} if state == "no git program" else None)
    assert run.first == ("calc.py", 6)
    assert recent(project) == ({}, "the last commit" if state == "shallow" else "")


def test_one_edit_that_breaks_tests_all_over_is_one_cause_and_two_edits_are_two(project):
    source = """
    def scale(n):
        return n * 1
    def left(n):
        return scale(n) + 0
    def right(n):
        return scale(n) - 0
    """
    tests = """
    import app, pytest
    def test_left(): assert app.left(1) == 1
    def test_right(): assert app.right(1) == 1
    @pytest.mark.parametrize("case", range(30))
    def test_zero(case): assert app.scale(0) == 0
    """
    project.write({"app.py": source, "test_app.py": tests}).run()
    project.edit("app.py", "n * 1", "n * 2")
    run = project.run()
    assert (len(run.report["groups"]), run.first) == (1, ("app.py", 2))
    project.write({"app.py": source.replace("+ 0", "+ 1").replace("- 0", "- 1")})
    assert len(project.run().report["groups"]) == 2


def saved(project):
    return load_run(project.root / ".fedrak/last-run.zip")


@pytest.mark.parametrize("options", [["-m", "not slow"], ["--lf"], ["-n2", "-k", "test"], ["test_other.py"]])
def test_a_failing_test_that_was_renamed_no_longer_counts(project, options):
    plugins = ["xdist"] if "-n2" in options else []
    if plugins:
        pytest.importorskip("xdist")
    project.with_calc().write({"test_other.py": "def test_other(): pass"}).run()
    project.edit("test_calc.py", "def test_negative():\n    assert halve(-4) == -2", "def test_renamed(): pass")
    project.run(*options, plugins=plugins)
    assert not saved(project).still_failing


@pytest.mark.parametrize(
    "way", ["--ignore=test_calc.py", "--ignore-glob=*calc.py", "--deselect=test_calc.py", "--skip"]
)
def test_leaving_the_failing_test_out_in_any_way_is_not_green(project, way):
    conftest = """
    import pytest
    def pytest_addoption(parser): parser.addoption("--skip", action="store_true")
    def pytest_runtest_setup(item):
        if item.config.option.skip and "negative" in item.name: pytest.skip()
    """
    project.with_calc().write({"test_other.py": "def test_other(): pass", "conftest.py": conftest}).run()
    assert project.run(way).code == 0
    assert saved(project).still_failing == ["test_calc.py::test_negative"]


def test_leaving_out_a_module_that_failed_to_import_is_not_green_until_it_is_mended(project):
    project.write({"test_a.py": "import missing", "test_b.py": "def test_b(): pass"}).run()
    project.run("test_b.py")
    assert saved(project).still_failing == ["test_a.py"]
    project.write({"test_a.py": "def test_a(): pass"}).run()
    assert saved(project).is_green


@pytest.mark.parametrize(("file", "old", "new"), [("a.py", "LIMIT = 1", "LIMIT = 2"), ("conftest.py", "1", "2")])
def test_a_run_is_not_green_while_a_left_out_test_could_feel_a_constant_or_fixture(project, file, old, new):
    tests = "import a\ndef test_a(one): assert a.limit() == one"
    project.write({"a.py": "LIMIT = 1\ndef limit():\n    return LIMIT\n", "test_a.py": tests})
    project.write({"conftest.py": "import pytest\n@pytest.fixture\ndef one(): return 1"})
    project.write({"test_b.py": "def test_b(): pass"}).run()
    project.edit(file, old, new)
    project.run("--ignore=test_a.py")
    assert saved(project).unconfirmed == ["test_a.py::test_a"]


def test_random_parameter_ids_do_not_pile_up(project):
    tests = """
    import os, pytest
    class TestIds:
        @pytest.mark.parametrize("n", [os.urandom(8).hex()])
        def test_n(self, n): pass
    def test_left_out(): pass
    """
    project.write({"test_ids.py": tests}).run()
    project.run("-k", "test_n")
    assert [result.reused for result in saved(project).results] == [False, True]
