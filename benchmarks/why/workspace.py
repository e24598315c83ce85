"""A project's tree at one fixed place, with the environment in which pytest and `fedrak why` run on it.

Saved runs remember the import path and the variables. So a seeded tree is kept elsewhere, and copied back to be used.
"""

import os
import resource
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.localization.real_bugs import CHECKOUT, PACKAGES, overlay

FIXED = {"PATH": os.defpath, "PYTHONHASHSEED": "0", "TZ": "UTC", "LC_ALL": "C.UTF-8", "COLUMNS": "100"}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# The overlay takes no dependencies, so typer is held to a release that needs only those named here.
TOOLS = ("typer==0.20.1", "click", "typing-extensions", "shellingham", "detect-test-pollution")
GIT = ("git", "-c", "user.name=seed", "-c", "user.email=seed@example.invalid", "-c", "commit.gpgsign=false")


class Finished(NamedTuple):
    status: int
    output: str
    seconds: float
    cpu_seconds: float  # with every process that it waited for


class Workspace(NamedTuple):
    folder: Path  # holds `tree` and `site-packages`
    python: str
    import_path: Sequence[str]
    options: Sequence[str]  # of pytest, without the tests' paths
    variables: Mapping[str, str] = {}

    @property
    def tree(self) -> Path:
        return self.folder / "tree"

    def restore(self, kept: Path) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(kept, self.folder, symlinks=True)

    def keep(self, destination: Path) -> None:
        shutil.rmtree(destination, ignore_errors=True)
        shutil.copytree(self.folder, destination, symlinks=True)

    def write(self, files: Mapping[str, str | None]) -> None:
        """Write files by their paths from the tree, and delete those that are None."""
        for name, text in files.items():
            path = self.tree / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)

    def git(self, *arguments: str, text: str = "") -> bool:
        return not subprocess.run(
            [*GIT, *arguments], cwd=self.tree, input=text.encode(), capture_output=True
        ).returncode

    def commit(self) -> None:
        self.git("add", "-A")
        self.git("commit", "-qm", "Work")

    def environment(self) -> dict[str, str]:
        path = os.pathsep.join(self.import_path)
        return {**FIXED, **ONE_THREAD, "HOME": str(self.folder), "PYTHONPATH": path, **self.variables}

    def pytest(self, *arguments: str, timeout: float = 60) -> Finished:
        return self.run("pytest", *self.options, "-q", "--tb=line", *arguments, timeout=timeout)

    def run(self, module: str, *arguments: str, timeout: float = 60) -> Finished:
        """Run `python -m module` in the tree."""
        started, cpu = time.monotonic(), _children_cpu()
        process = subprocess.Popen(
            [self.python, "-m", module, *arguments],
            cwd=self.tree,
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
        try:
            output, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output, _ = process.communicate()
        seconds = time.monotonic() - started
        return Finished(process.returncode, output.decode(errors="replace"), seconds, _children_cpu() - cpu)


def install_tools(work: Path) -> Path:
    """Put this checkout, as it is now, in a folder of `work` that any project's environment can add."""
    target = work / "tools" / "site-packages"
    if not target.exists():
        with overlay(*TOOLS) as packages:
            shutil.copytree(packages, target)
    for package in PACKAGES:
        shutil.rmtree(target / Path(package).name)
        shutil.copytree(CHECKOUT / package, target / Path(package).name)
    return target


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
