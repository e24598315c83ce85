"""Odd tests, odd files, and trouble on disk."""

import os
import subprocess
import sys

import pytest

from projects import CALC, CALC_TESTS, Project
from sbfl_fed.runs.archive import load_run

CALC_SPECTRUM = {("calc.py", 5): (1, 1), ("calc.py", 6): (1, 0)}


def test_tests_that_change_directory_and_patch_the_standard_library(recorded):
    tests = """
    import importlib, os
    from unittest import mock
    def test_patches(tmp_path):
        os.chdir(tmp_path)
        names = "builtins.open io.open os.stat os.lstat os.getcwd os.getpid os.path.exists os.path.abspath time.time"
        patches = [mock.patch(name) for name in names.split()]
        mocks = [patch.start() for patch in patches]
        try:
            import calc
            result = calc.halve(2)
            calls = [each.call_count for each in mocks]
        finally:
            mock.patch.stopall()
        assert (result, sum(calls)) == (1, 0)
    def test_negative():
        import calc
        assert calc.halve(-2) == -1
    """
    run = recorded.write({"calc.py": CALC, "test_calc.py": tests}).guest()
    assert run.spectrum == CALC_SPECTRUM
    assert (recorded.root / ".fedrak/last-run.zip").exists()


def test_a_test_that_fails_while_the_file_system_is_mocked(recorded):
    tests = """
    import pathlib, calc
    def test_mocked(monkeypatch):
        monkeypatch.setattr(pathlib.Path, "is_file", lambda path: False)
        assert calc.halve(-2) == -1
    def test_odd_import():
        import importlib._bootstrap as machinery
        spec = machinery.ModuleSpec("odd", None, origin=pathlib.Path("odd.py"))
        spec.submodule_search_locations = []
        machinery._load(spec)
        calc.halve(2)
    """
    assert recorded.write({"calc.py": CALC, "test_calc.py": tests}).guest().spectrum == CALC_SPECTRUM


def test_names_with_markup_spaces_and_escapes_stay_text(tmp_path):
    project = Project(tmp_path / "my {red} projekt ü")
    source = "def größe(n):\n    return '[bold]\x1b[31m' and n  # bug\n"
    tests = """
    import pytest
    from größe import größe
    @pytest.mark.parametrize("n", [1, 0], ids=["a b", "[/red] ü"])
    def test_größe(n): assert größe(n)
    """
    run = project.write({"größe.py": source, "test_ü.py": tests}).guest("--tb=no", "-n1", plugins=["xdist"])
    assert run.first == ("größe.py", 2)
    assert "'[bold]\\x1b[31m'" in run.out and "\x1b" not in run.out


@pytest.mark.parametrize(
    "source",
    [
        ("# coding: latin-1\n" + CALC.lstrip().replace("a + b\n\n", "a + b  # é\n")).encode("latin-1"),
        CALC.lstrip().replace("\n", "\r\n").encode(),
        CALC.lstrip().replace("\n\n", "\n\f\n").encode("utf-8-sig"),
    ],
    ids=["latin-1", "crlf", "bom and form feed"],
)
def test_source_encodings_and_line_ends(recorded, source):
    run = recorded.with_calc().write({"calc.py": source}).run()
    assert run.spectrum == CALC_SPECTRUM
    assert run.says("6 │ return n * 2")


@pytest.mark.skipif(sys.platform == "win32", reason="symlinks need privileges")
def test_symlinks(recorded, tmp_path):
    (tmp_path / "elsewhere.py").write_text(CALC.lstrip())
    (recorded.root / "calc.py").symlink_to(tmp_path / "elsewhere.py")
    (tmp_path / "link").symlink_to(recorded.root)
    recorded.write({"test_calc.py": CALC_TESTS})
    assert recorded.run(tmp_path / "link", f"--rootdir={tmp_path / 'link'}").spectrum == CALC_SPECTRUM


def test_generated_code_has_no_place_in_the_ranking(recorded):
    source = """
    def run():
        for name in "<generated>", "missing.py", "":
            exec(compile("x = 1", name, "exec"))
        exec(compile("\\n" * 500 + "1 / 0", __file__, "exec"))  # bug
    """
    run = recorded.write({"lib.py": source, "test_a.py": "import lib\ndef test_a(): lib.run()"}).guest()
    assert set(run.spectrum) == {("lib.py", 2), ("lib.py", 3), ("lib.py", 4)}


def test_deep_recursion_fails_as_it_would_have(recorded):
    source = (
        "def depth(n):\n    try:\n        return depth(n + 1)  # deeper\n    except RecursionError:\n        return n"
    )
    tests = "import lib\ndef test_depth(): assert lib.depth(0) < 10"
    assert recorded.write({"lib.py": source, "test_a.py": tests}).guest().counts("deeper") == (1, 0)


@pytest.mark.parametrize("dependency", ["rich", "typer", "coverage"])
def test_a_project_that_is_one_of_our_dependencies(project, dependency):
    project.write({f"{dependency}/__init__.py": CALC, "test_a.py": CALC_TESTS.replace("calc", dependency)})
    run = project.guest("--color=yes")
    assert run.first == project.place("bug") and "where to look" in run.out


def test_a_project_that_shadows_numpy_is_told_so(project):
    run = project.write({"numpy/__init__.py": CALC, "test_a.py": CALC_TESTS.replace("calc", "numpy")}).guest()
    assert run.says("fedrak: cannot rank: this project's numpy hides") and run.says("fedrak rank")


def test_a_package_installed_without_e_is_mapped_to_the_checkout(recorded):
    installed = ".tox/py/lib/site-packages"
    recorded.write({"src/calc/__init__.py": CALC, f"{installed}/calc/__init__.py": CALC, "test_a.py": CALC_TESTS})
    env = {"PYTHONPATH": str(recorded.root / installed)}
    assert recorded.run(env=env).first == ("src/calc/__init__.py", 6)
    recorded.write({"src/calc/__init__.py": "import os\n" + CALC})
    stale = recorded.run(env=env)
    assert stale.first == (f"{installed}/calc/__init__.py", 6)
    assert stale.says("installed copy that differs from src/calc/__init__.py")


@pytest.mark.parametrize("arguments", [["-x"], []])
def test_an_early_stop_still_ranks_what_ran(recorded, arguments):
    recorded.with_calc().write({"test_z.py": "import calc\ndef test_z(): calc.halve(-1); raise KeyboardInterrupt"})
    run = recorded.guest(*arguments)
    assert run.spectrum == CALC_SPECTRUM and "where to look" in run.out


@pytest.mark.parametrize(
    "damaged", [".fedrak", ".fedrak/last-run.zip", ".fedrak/last-run.zip/x", ".fedrak/green-run.zip"]
)
def test_a_damaged_state_folder_costs_no_ranking(project, damaged):
    assert project.with_calc().write({damaged: "rubbish"}).guest().spectrum == CALC_SPECTRUM


@pytest.mark.skipif(sys.platform == "win32", reason="needs a file size limit")
def test_a_full_disk_keeps_the_previous_run(project):
    project.with_calc().run()
    saved = (project.root / ".fedrak/last-run.zip").read_bytes()
    conftest = """
    import resource
    def pytest_sessionfinish():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    """
    run = project.write({"conftest.py": conftest}).plain("--fedrak", "-p", "no:cacheprovider")
    assert run.code == 1 and run.says("calc.py:6") and run.says("This run was not saved")
    assert (project.root / ".fedrak/last-run.zip").read_bytes() == saved
    assert not list(project.root.glob(".fedrak/*.tmp"))


def test_runs_at_the_same_time_leave_a_whole_saved_run(project):
    command = [sys.executable, "-m", "pytest", "-p", "fedrak", "--fedrak"]
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUTF8": "1"}
    project.with_calc()
    runs = [subprocess.Popen(command, cwd=project.root, env=env, stdout=subprocess.PIPE) for _ in range(3)]
    assert all(b"calc.py:6  in halve" in run.communicate()[0] for run in runs)
    assert len(load_run(project.root / ".fedrak/last-run.zip").results) == 3


@pytest.mark.parametrize("arguments", [["--collect-only"], ["-k", "nothing"]])
def test_a_run_of_no_tests_keeps_the_previous_run(project, arguments):
    project.with_calc().run()
    saved = (project.root / ".fedrak/last-run.zip").read_bytes()
    project.guest(*arguments)
    assert (project.root / ".fedrak/last-run.zip").read_bytes() == saved


def test_wrapped_built_in_functions_still_act_like_built_in_ones(project):
    tests = """
    import marshal, os, pickle, pytest
    class Tools:
        dumps, compile, system = marshal.dumps, compile, os.system
    def test_as_attributes():
        tools = Tools()
        assert marshal.loads(tools.dumps(2)) == eval(tools.compile("2", "", "eval"))
        assert tools.system("exit 0") == 0
    def test_pickled():
        assert all(pickle.loads(pickle.dumps(each)) is each for each in (marshal.dumps, compile, os.system))
    def test_traceback():
        with pytest.raises(SyntaxError) as caught:
            compile(source="(", filename="", mode="exec")
        assert len(caught.traceback) == 1
    """
    assert project.write({"test_tools.py": tests}).guest().code == 0


def test_clocks_and_the_system_stay_patched_for_a_whole_session(project):
    conftest = """
    import pytest
    from unittest import mock
    NAMES = "time.monotonic time.process_time os.getpid os.listdir os.readlink io.FileIO sys.gettrace"
    @pytest.fixture(autouse=True, scope="session")
    def patched():
        patches = [mock.patch(name, lambda *args: 0) for name in NAMES.split()]
        patches += [mock.patch("sys.platform", "win32"), mock.patch("os.path.normcase", str.upper)]
        for patch in patches:
            patch.start()
        yield
        mock.patch.stopall()
    """
    tests = """
    import subprocess, sys
    def test_positive(): assert __import__("calc").halve(2) == 1
    def test_child(): subprocess.run([sys.executable, "-c", "import calc; assert calc.halve(-4) == -2"], check=True)
    """
    run = project.write({"calc.py": CALC, "conftest.py": conftest, "test_a.py": tests}).guest()
    assert run.spectrum == CALC_SPECTRUM
