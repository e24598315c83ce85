"""The folder in which `--ask` is measured. Everything in it goes by a number that says nothing about the fault.

faults.json      the truth about each number, which the model must not see
packages/        this checkout and what it needs, for any fault's environment to add
trees/NNN/       the faulty project, with its saved run
fixed/NNN.json   the files that the real fix changes, as it leaves them
pages/NNN.txt    what `--ask` sent; NNN-again.txt is the page after a fix that did not work
answers/NNN.txt  the model's reply to the page of the same name
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.localization.real_bugs import CHECKOUT, PACKAGES, RealBugs, overlay
from sbfl_fed.project.files import write_atomically

Fault = dict[str, Any]
SETS = ("small", "large", "seeded")
LAST_CHOOSING_LETTER = "k"
CLI_REQUIREMENTS = ("typer==0.20.1", "click", "shellingham", "typing-extensions")  # the overlay takes no dependencies
STEADY = {"PYTHONHASHSEED": "0", "TZ": "UTC", "LC_ALL": "C.UTF-8", "COLUMNS": "80", "OPENBLAS_NUM_THREADS": "1"}


def is_for_choosing(project: str) -> bool:
    """The page's design was chosen on the projects from a to k, and is measured on the others."""
    return project[0] <= LAST_CHOOSING_LETTER


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.packages, self._index = self.folder / "packages", self.folder / "faults.json"
        for name in ("trees", "fixed", "pages", "answers", "reports", "comparisons", "labels"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        self.faults: dict[str, Fault] = json.loads(self._index.read_text()) if self._index.exists() else {}

    def install(self) -> None:
        """Copy this checkout in. Its path stays the same, so that saved runs do not see a changed environment."""
        if not self.packages.exists():
            with overlay(*CLI_REQUIREMENTS) as packages:
                shutil.copytree(packages, self.packages)
        for package in PACKAGES:
            shutil.copytree(CHECKOUT / package, self.packages / Path(package).name, dirs_exist_ok=True)

    def tree(self, number: str) -> Path:
        return self.folder / "trees" / number

    def file(self, kind: str, name: str) -> Path:
        return self.folder / kind / f"{name}.{'json' if kind in ('fixed', 'reports') else 'txt'}"

    def add(self, number: str, fault: Fault) -> None:
        self.faults[number] = fault
        write_atomically(self._index, json.dumps(self.faults, indent=1, sort_keys=True))

    def launch_of(self, bugs: RealBugs, bug: Fault, tree: Path) -> Fault:
        """What it takes to run a bug's suite in a tree, without the corpus."""
        release = bugs.corpus.release(bug)
        return {
            "python": str(bugs.runner.ensure_venv(release["requirements"])),
            "path": bugs.import_path(bug, tree, self.packages),
            "pytest": bugs.runner.pytest_command(release),
        }

    def python(self, launch: Fault, tree: Path, *arguments: object) -> subprocess.CompletedProcess[str]:
        """Run a fault's own Python in its tree, always in the same environment."""
        inherited = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        return subprocess.run(
            [launch["python"], *map(str, arguments)],
            cwd=tree,
            env={**inherited, **STEADY, "PYTHONPATH": launch["path"]},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    def why(self, number: str, budget: float) -> dict[str, Any]:
        """Run `fedrak why --ask` with stand_in.py as the model, and return the JSON report."""
        script, tree = Path(__file__).with_name("stand_in.py"), self.tree(number)
        with tempfile.TemporaryDirectory() as calls:
            command = shlex.join(map(str, [sys.executable, "-I", "-S", script, self.folder, number, calls]))
            flags = [f"--budget={budget}", "--ask", command, "--report=json=-"]
            done = self.python(self.faults[number], tree, "-P", "-m", "sbfl_fed_cli", "why", tree, *flags)
        if done.returncode:
            raise SystemExit(f"`fedrak why` failed in {tree}:\n{done.stderr}")
        report: dict[str, Any] = json.loads(done.stdout)
        return report
