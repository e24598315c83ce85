"""Records each real bug once, so that ranking can be studied without running tests again.

    python -m benchmarks.localization.record_bugs REALBUGS RUNS [BUG_OR_PROJECT...] [--large study|set-aside]
                                                  [--no-edits] [-- PYTEST_ARGUMENTS]

Each bug is recorded as one of 21 uncommitted edits; the studies drop those marks where they want none. Reruns
would undo those edits, so `-- --fedrak-deep` goes with --no-edits. --large takes the bugs of training/large_bugs.
Beside each run goes the truth about it. Bugs already in RUNS are skipped, and so is one whose outcomes change.
"""

import sys
from pathlib import Path

from benchmarks.localization.real_bugs import Bug, RealBugs, overlay
from benchmarks.script import parser_for
from training.large_bugs.manifest import load_bugs


def record(bugs: RealBugs, bug: Bug, packages: Path, runs: Path, arguments: list[str], *, edits: bool) -> str:
    with bugs.tree(bug) as tree:
        if edits:
            bugs.corpus.make_recent(bug, tree)
        return bugs.record(bug, tree, ["--fedrak", *arguments], packages, runs)


def main() -> None:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = parser_for(__doc__, "realbugs", "runs")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--large", choices=["study", "set-aside"])
    parser.add_argument("--no-edits", action="store_true")
    args = parser.parse_args(sys.argv[1:split])
    bugs = RealBugs(args.realbugs, large=bool(args.large))
    chosen = bugs.select(args.names)
    if args.large:
        allowed = load_bugs(set_aside=args.large == "set-aside")
        chosen = [bug for bug in chosen if bug in allowed]
    args.runs.mkdir(parents=True, exist_ok=True)
    with overlay() as packages:
        for bug in chosen:
            if not (args.runs / f"{bug['id']}.zip").exists():
                outcome = record(bugs, bug, packages, args.runs, sys.argv[split + 1 :], edits=not args.no_edits)
                print(bug["id"], outcome, flush=True)


if __name__ == "__main__":
    main()
