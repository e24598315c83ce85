"""The files and variables that tests read, and the phase in which they failed."""

from sbfl_fed.runs.archive import load_run

APP = """
import os, pathlib
LEVEL = os.environ.get("AT_IMPORT")
DEFAULTS = pathlib.Path(__file__).with_name("defaults.ini").read_text()
"""
TESTS = """
import os, pathlib, pkgutil, pytest, sqlite3, subprocess, sys, traceback
from unittest import mock
import app

@pytest.fixture(scope="module")
def shared():
    return pathlib.Path("data/shared.txt").read_text(), os.getenv("IN_FIXTURE")
def test_fixture_first(shared): pass
def test_fixture_again(shared): pass
def test_files(tmp_path):
    open("data/rates.json").close()
    with pytest.raises(OSError):
        open("data/../missing.txt")
    os.listdir("data")
    pkgutil.get_data("app", "defaults.ini")
    sqlite3.connect("file:data/shop.db?mode=ro", uri=True).close()
    sqlite3.connect(":memory:").close()
    for output in tmp_path / "outside.txt", pathlib.Path("output.txt"):
        output.write_text("")
        output.read_text()
def test_variables(monkeypatch):
    os.environ["SECRET"], os.getenv("UNSET"), "TESTED" in os.environ
    monkeypatch.setenv("OWN", "1")
    os.environ["OWN"]
def test_copies_and_imports():
    dict(os.environ), os.environ.copy(), list(os.environ.items())
    with mock.patch.dict(os.environ, clear=True):
        import late
    traceback.format_stack()
def test_child():
    subprocess.run([sys.executable, "-c", "import os; open('data/rates.json'); os.getenv('IN_CHILD')"], check=True)
def test_errors_look_as_they_would():
    with pytest.raises(KeyError) as caught:
        os.environ["ABSENT"]
    assert len(caught.traceback) == 2
    assert [1] == [2]
"""


def test_each_test_lists_what_it_and_its_fixtures_read(project):
    data = dict.fromkeys(["defaults.ini", "data/shared.txt", "data/rates.json", "data/shop.db", "late.py"], "")
    project.write({"app.py": APP, "test_app.py": TESTS, **data})
    assert project.guest(env={"SECRET": "hunter2"}).summary == "1 failed, 6 passed"
    run = load_run(project.root / ".fedrak/last-run.zip")
    assert {result.id.partition("::test_")[2]: result.inputs for result in run.results} == {
        "fixture_first": (("data/shared.txt",), ("IN_FIXTURE",)),
        "fixture_again": (("data/shared.txt",), ("IN_FIXTURE",)),
        "files": (("data", "data/rates.json", "data/shop.db", "defaults.ini", "missing.txt"), ()),
        "variables": ((), ("SECRET", "TESTED", "UNSET")),
        "copies_and_imports": ((), ()),
        "child": (("data/rates.json",), ("IN_CHILD",)),
        "errors_look_as_they_would": ((), ("ABSENT",)),
    }
    assert run.import_inputs.files == ("defaults.ini",)
    assert "AT_IMPORT" in run.import_inputs.variables and "PYTEST_ADDOPTS" not in run.import_inputs.variables


def test_a_failure_says_in_which_phase_it_arose(project):
    tests = """
    import pytest, unittest
    @pytest.fixture
    def early(): 1 / 0
    @pytest.fixture
    def late():
        yield
        1 / 0
    def test_setup(early): pass
    def test_call(late): assert False
    def test_teardown(late): pass
    class Case(unittest.TestCase):
        def setUp(self): 1 / 0
        def test_unittest_setup(self):
            pass
    """
    project.write({"test_phases.py": tests}).run()
    for result in load_run(project.root / ".fedrak/last-run.zip").results:
        assert result.id.endswith(result.failure.phase)


def test_a_settings_class_reads_the_variables_of_its_fields(project):
    tests = """
    from pydantic_settings import BaseSettings
    class Settings(BaseSettings, env_prefix="shop_"):
        rate: int = 1
        region: str = ""
    def test_rate(): assert Settings().rate == 1
    """
    project.write({"test_settings.py": tests}).run(env={"SHOP_RATE": "2", "UNRELATED": "1"})
    [result] = load_run(project.root / ".fedrak/last-run.zip").failing
    assert {"SHOP_RATE", "SHOP_REGION"} <= set(result.inputs.variables) and "UNRELATED" not in result.inputs.variables
