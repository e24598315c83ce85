import shlex
import subprocess

import pytest

from sample_runs import PRICING, UNDO_PATCH, edited
from sbfl_fed.reports.viewpoint import Viewpoint
from sbfl_fed.results import Cause, RankedTest
from sbfl_fed.runs.run import Invocation


@pytest.fixture
def root(tmp_path):
    """pytest's root, in a subfolder of a repository, after a run."""
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    root = tmp_path / "my api"
    for name, text in {
        "shop/pricing.py": PRICING,
        ".fedrak/undo.patch": UNDO_PATCH,
        ".fedrak/last-run.zip": "",
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return root


@pytest.mark.parametrize("start", ["..", ".", "shop"])
def test_a_patch_applies_from_above_at_and_below_the_root(root, start):
    command = Viewpoint.at(root / start, root).apply_command(".fedrak/undo.patch")
    subprocess.run(command, shell=True, cwd=root / start, check=True)
    assert "total - rebate" in (root / "shop/pricing.py").read_text()


def test_the_project_is_named_only_where_fedrak_would_not_find_it(root):
    assert Viewpoint.at(root / "shop", root).why_command() == "fedrak why"
    assert shlex.split(Viewpoint.at(root.parent, root).why_command()) == ["fedrak", "why", "my api"]


def test_a_run_that_was_not_saved_gets_no_fedrak_command(root):
    (root / ".fedrak/last-run.zip").unlink()
    assert Viewpoint.at(root, root).why_command() == ""


@pytest.mark.parametrize(
    ("python", "needs_module", "start"),
    [
        ("/bin/python3.11", True, "python3 -m pytest"),
        ("/bin/other", True, "python -m pytest"),
        ("python", False, "pytest"),
    ],
)
def test_pytest_is_started_as_a_module_only_where_it_has_to_be(root, python, needs_module, start):
    viewpoint = Viewpoint.at(root, root, launch=Invocation((), ".", python, True, needs_module=needs_module))
    assert viewpoint.tests_command([RankedTest("t.py::a", True)]) == f"{start} t.py::a"


def test_a_short_rerun_keeps_options_polluters_and_the_test_that_the_report_names():
    tests = (RankedTest("t.py::a", True), RankedTest("t.py::b", True))
    rerun = ("-p", "no:randomly", "t.py::polluter", "t.py::b", "t.py::a")
    [group] = edited(tests=tests, cause=Cause("order", after=("t.py::polluter",), rerun=rerun)).groups
    command = Viewpoint("api").rerun_command(group, most=1).replace("\\", "/")
    assert command == "pytest -p no:randomly api/t.py::polluter api/t.py::a"
