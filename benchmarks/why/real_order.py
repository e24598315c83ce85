"""Runs `fedrak why` and detect-test-pollution on real order-dependent tests, from the IDoFT list.

    python -m benchmarks.why.real_order WORK PY_DATA_CSV PYTHON CHECKOUT...

Each CHECKOUT is a project of the list at its listed commit, in a folder with the repository's name, and PYTHON can run
its tests. The list names victims but not polluters, so the suite is shuffled until a victim fails.
"""

import csv
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.script import parser_for, print_table
from benchmarks.why.peers import HEADER, Attempt, bisect_pollution, comparison_row
from benchmarks.why.score import Seed, verdict_on
from benchmarks.why.workspace import Workspace, install_tools
from sbfl_fed.project.state import State
from sbfl_fed.runs.archive import load_run

CATEGORIES = ("OD-Vic", "OD-Brit")  # fails after a polluter; fails without a test that it needs
SHUFFLES = 4
VICTIMS = 1  # for each project


def listed_tests(table: Path, project: str) -> dict[str, str]:
    with table.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.reader(file) if row[0].rstrip("/").endswith(f"/{project}")]
    return {test: category for _, _, test, category, *_ in rows if category in CATEGORIES}


def red_runs(space: Workspace, checkout: Path, listed: dict[str, str]) -> Iterator[str]:
    """Leave a red run in the workspace for each listed test that can be made to fail, and give that test."""

    def check_out() -> None:
        shutil.rmtree(space.folder, ignore_errors=True)
        shutil.copytree(checkout, space.tree)

    check_out()
    files = sorted({test.partition("::")[0] for test in listed})
    tests = [line for line in space.pytest("--collect-only", *files).output.splitlines() if "::" in line]
    chance, seen = random.Random(0), set()
    for _ in range(SHUFFLES):
        chance.shuffle(tests)
        check_out()
        space.pytest("--fedrak", *tests)
        saved = State(space.tree).last_run
        failing = [result.id for result in load_run(saved).failing] if saved.exists() else []
        if victim := next((test for test in failing if test in listed and test not in seen), None):
            seen.add(victim)
            yield victim
        if len(seen) >= min(VICTIMS, len(listed)):
            return


def main() -> None:
    parser = parser_for(__doc__, "work", "table", "python")
    parser.add_argument("checkouts", type=Path, nargs="+")
    parser.add_argument("--budget", type=float, default=30)
    args = parser.parse_args()
    work = args.work.resolve()
    tools, pairs = install_tools(work), []
    for checkout in args.checkouts:
        folder, listed = work / "in-use" / checkout.name, listed_tests(args.table, checkout.name)
        path = [str(folder / "tree"), str(folder / "tree" / "src"), str(tools)]
        space = Workspace(folder, str(args.python.absolute()), path, ["-o", "addopts=", "-p", "no:cacheprovider"])
        for number, victim in enumerate(red_runs(space, checkout, listed)):
            truth = {"kind": "order", "recipe": listed[victim], "workspace": space._asdict()}
            seed = Seed(truth, work / "real" / f"{checkout.name}-{number}")
            space.keep(seed.kept)
            verdict = verdict_on(seed, args.budget, test=victim)
            ours = Attempt(verdict["is_verified"], verdict["seconds"], verdict["cpu_seconds"])
            peer = bisect_pollution(seed.restored(), victim)
            pairs.append((listed[victim], ours, peer))
            causes = [(cause["kind"], cause["verified"], cause["after"]) for cause in verdict["causes"]]
            print(seed.id, victim, listed[victim], causes, verdict["refuted"], ours, peer, flush=True)
    rows = [comparison_row(kind, [pair[1:] for pair in pairs if pair[0] == kind]) for kind in CATEGORIES]
    print_table("Ratios are the medians of the peer's time over ours", HEADER, rows)


if __name__ == "__main__":
    main()
