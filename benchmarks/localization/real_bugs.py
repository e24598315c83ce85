"""Runs this checkout on a corpus of real bugs. The corpus folder brings its own runner, `realbugs.py`."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from training.large_bugs import manifest

CHECKOUT = Path(__file__).resolve().parents[2]
PACKAGES = ("sbfl_fed", "pytest_plugin/sbfl_fed_pytest", "cli/sbfl_fed_cli")

Bug = dict[str, Any]


class RealBugs:
    def __init__(self, folder: Path, *, large: bool = False) -> None:
        """With `large`, the bugs are those of training/large_bugs, and `folder` gives only the runner."""
        spec = importlib.util.spec_from_file_location("realbugs", folder / "realbugs.py")
        if not (spec and spec.loader and (folder / "realbugs.py").exists()):
            raise SystemExit(f"{folder} has no realbugs.py. Give the folder of the real-bug corpus.")
        self.runner: Any = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self.runner)
        self.corpus = self.runner.Corpus(manifest.FOLDER if large else folder)
        if large:
            self.corpus.bugs = {bug["id"]: bug for bug in [*manifest.load_bugs(), *manifest.load_bugs(set_aside=True)]}

    def select(self, names: Sequence[str] = ()) -> list[Bug]:
        return list(self.corpus.select(names))

    def check_out(self, bug: Bug, tree: Path, *, fixed: bool = False) -> None:
        if bug.get("other_functions") and not fixed:
            manifest.check_out(self.corpus, bug, tree)
        else:
            self.corpus.checkout(bug, tree, fixed)

    @contextmanager
    def tree(self, bug: Bug, *, fixed: bool = False) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            tree = Path(folder, "tree").resolve()
            self.check_out(bug, tree, fixed=fixed)
            yield tree

    def import_path(self, bug: Bug, tree: Path, overlay: Path | None) -> str:
        path = [tree / entry for entry in [*self.corpus.release(bug)["pythonpath"], self.runner.SUPPORT]]
        return os.pathsep.join(map(str, [*path, overlay] if overlay else path))

    def pytest(self, bug: Bug, tree: Path, arguments: Sequence[str], overlay: Path | None, **options: Any) -> int:
        """Run a bug's suite in its own environment, with the packages of `overlay` added."""
        release = self.corpus.release(bug)
        env = {"PYTHONPATH": self.import_path(bug, tree, overlay), **options.pop("env", {})}
        python = self.runner.ensure_venv(release["requirements"])
        options = {"timeout": 600, "quiet": True, **options}
        return int(self.runner.run_pytest(python, tree, release, arguments, env=env, **options))

    def record(self, bug: Bug, tree: Path, arguments: Sequence[str], overlay: Path, runs: Path) -> str:
        """Run a bug's suite, and keep the saved run and the truth about it in `runs` if no outcome changed."""
        failed, saved = tree.parent / "failed.json", tree / ".fedrak" / "last-run.zip"
        flags = ["-p", "realbugs_outcomes", "--tb=line", *arguments]
        status = self.pytest(bug, tree, flags, overlay, env={"REALBUGS_FAILED": str(failed)})
        if status != 1 or not failed.exists() or set(json.loads(failed.read_text())) != set(bug["failing"]):
            return f"CHANGED OUTCOMES (exit status {status})"
        if not saved.exists():
            return "NOT SAVED"
        truth = {name: bug[name] for name in ("id", "project", "file", "faulty", "function_span", "kind")}
        truth["other_functions"] = bug.get("other_functions", [])
        (runs / f"{bug['id']}.json").write_text(json.dumps(truth))
        shutil.copy(saved, runs / f"{bug['id']}.zip")
        return "ok"


@contextmanager
def overlay(*requirements: str, fedrak: bool = True) -> Iterator[Path]:
    """A folder holding `requirements`, and this checkout as it is now, for any bug's environment to add."""
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "site-packages")
        install = [sys.executable, "-m", "pip", "install", "-qq", "--no-deps", "--target", str(target)]
        if fedrak:
            source = Path(folder, "fedrak")
            for package in PACKAGES:
                shutil.copytree(CHECKOUT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
            for name in ("pyproject.toml", "README.md"):
                shutil.copy(CHECKOUT / name, source)
            requirements = (*requirements, str(source), "numpy", "rich")
        subprocess.run([*install, *requirements], check=True)
        yield target
