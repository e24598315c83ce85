"""Records each real bug with no edit known, and then what `fedrak why` finds about it.

    python -m benchmarks.localization.record_reruns REALBUGS WORK RUNS [BUG_OR_PROJECT...] [--budget SECONDS]

The budget is processor time, on one worker, so that figures do not depend on the machine's load. With a budget of 0
nothing is rerun. WORK keeps the bugs' trees, so that a later call only reruns. Bugs already in RUNS are skipped.
"""

import os
import shutil
import subprocess
from itertools import zip_longest
from pathlib import Path

from benchmarks.localization.real_bugs import CHECKOUT, PACKAGES, Bug, RealBugs, overlay
from benchmarks.script import parser_for

WHY = Path(__file__).with_name("why_in_processor_time.py")


def current_packages(work: Path) -> Path:
    """A folder with this checkout as it is now. Its path stays the same, or the saved runs would be stale."""
    packages = work / "packages"
    if not packages.exists():
        with overlay() as fresh:
            shutil.copytree(fresh, packages)
    for package in map(Path, PACKAGES):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(CHECKOUT / package, packages / package.name, ignore=ignored, dirs_exist_ok=True)
    return packages


def record(bugs: RealBugs, bug: Bug, work: Path, packages: Path, runs: Path, budget: float) -> str:
    folder = work / bug["id"]
    tree, truth = folder / "tree", folder / f"{bug['id']}.json"
    if not truth.exists():
        shutil.rmtree(folder, ignore_errors=True)
        bugs.corpus.checkout(bug, tree)
        if (outcome := bugs.record(bug, tree, ["--fedrak"], packages, folder)) != "ok":
            return outcome
    if budget:
        python = bugs.runner.ensure_venv(bugs.corpus.release(bug)["requirements"])
        fixed = {"PYTHONHASHSEED": "0", "TZ": "UTC", "LC_ALL": "C.UTF-8", "COLUMNS": "80"}  # as the corpus's runner
        environment = {**os.environ, **fixed, "PYTHONPATH": bugs.import_path(bug, tree, packages)}
        environment["REALBUGS_FAILED"] = str(folder / "failed.json")
        if subprocess.run([python, "-P", WHY, str(budget)], cwd=tree, env=environment).returncode:
            return "NOT RERUN"
    shutil.copy(truth, runs)
    shutil.copy(tree / ".fedrak" / "last-run.zip" if budget else truth.with_suffix(".zip"), runs / f"{bug['id']}.zip")
    return "ok"


def in_turns(bugs: list[Bug]) -> list[Bug]:
    """Take the projects in turn, so that a recording that is cut short has some bugs of each."""
    by_project: dict[str, list[Bug]] = {}
    for bug in bugs:
        by_project.setdefault(bug["project"], []).append(bug)
    return [bug for turn in zip_longest(*by_project.values()) for bug in turn if bug]


def main() -> None:
    parser = parser_for(__doc__, "realbugs", "work", "runs")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--budget", type=float, default=10)
    args = parser.parse_args()
    bugs, work = RealBugs(args.realbugs), args.work.resolve()
    args.runs.mkdir(parents=True, exist_ok=True)
    packages = current_packages(work)
    for bug in in_turns(bugs.select(args.names)):
        if not (args.runs / f"{bug['id']}.zip").exists():
            print(bug["id"], record(bugs, bug, work, packages, args.runs, args.budget), flush=True)


if __name__ == "__main__":
    main()
