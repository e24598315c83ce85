"""Records each real bug once, so that ranking can be studied without running tests again.

    python -m benchmarks.localization.record_bugs REALBUGS RUNS [BUG_OR_PROJECT...] [-- PYTEST_ARGUMENTS]

Each bug is recorded as one of 21 uncommitted edits; the studies drop those marks where they want none.
Beside each run goes the truth about it. Bugs already in RUNS are skipped, and so is one whose outcomes change.
"""

import sys
from pathlib import Path

from benchmarks.localization.real_bugs import Bug, RealBugs, overlay
from benchmarks.script import parser_for


def record(bugs: RealBugs, bug: Bug, packages: Path, runs: Path, arguments: list[str]) -> str:
    with bugs.tree(bug) as tree:
        bugs.corpus.make_recent(bug, tree)
        return bugs.record(bug, tree, ["--fedrak", *arguments], packages, runs)


def main() -> None:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = parser_for(__doc__, "realbugs", "runs")
    parser.add_argument("names", nargs="*")
    args = parser.parse_args(sys.argv[1:split])
    bugs = RealBugs(args.realbugs)
    args.runs.mkdir(parents=True, exist_ok=True)
    with overlay() as packages:
        for bug in bugs.select(args.names):
            if not (args.runs / f"{bug['id']}.zip").exists():
                print(bug["id"], record(bugs, bug, packages, args.runs, sys.argv[split + 1 :]), flush=True)


if __name__ == "__main__":
    main()
