"""The CPU time that `--fedrak` adds to real suites, beside what pytest-cov's per-test contexts add.

    python -m benchmarks.speed.overhead REALBUGS [BUG...] [--repeats N]

Suites run on the Python that runs this script. The three variants take turns, and each figure is
the least of its repeats. Start-up, recording, ranking, saving and printing in colour all count.
"""

import os
import resource
import statistics
import sys
from pathlib import Path

from benchmarks.localization.real_bugs import Bug, RealBugs, overlay
from benchmarks.script import parser_for

SUITES = ("jinja2-02", "marshmallow-02", "tomlkit-01", "pyflakes-01", "boltons-01", "pathspec-04", "parse-03")
TARGETS = {"green": 0.25, "red": 0.5}


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(bugs: RealBugs, bug: Bug, colour: str, packages: Path, repeats: int) -> dict[str, float]:
    source = bugs.corpus.release(bug)["source_dirs"][0].removesuffix(".py")
    variants = {
        "plain": [],
        "peer": [f"--cov={source}", "--cov-context=test", f"--cov-config={os.devnull}"],
        "fedrak": ["--fedrak"],
    }
    times: dict[str, list[float]] = {name: [] for name in variants}
    with bugs.tree(bug, fixed=colour == "green") as tree:
        bugs.pytest(bug, tree, [], packages)  # compiles the project and its tests
        for _ in range(repeats):
            for name, arguments in variants.items():
                before = cpu_seconds()
                status = bugs.pytest(bug, tree, ["--color=yes", *arguments], packages, env={"COVERAGE_CORE": "ctrace"})
                times[name].append(cpu_seconds() - before)
                if status not in (0, 1):
                    raise SystemExit(f"{bug['id']}: pytest exited with {status} for {name}")
        if not (tree / ".fedrak" / "last-run.zip").exists():
            raise SystemExit(f"{bug['id']}: fedrak recorded nothing")
    return {name: min(values) for name, values in times.items()}


def main() -> None:
    parser = parser_for(__doc__, "realbugs")
    parser.add_argument("names", nargs="*", default=SUITES)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=TARGETS)
    args = parser.parse_args()
    bugs = RealBugs(args.realbugs)
    print(f"Python {sys.version.split()[0]}\n{'':22} plain  peer adds  fedrak adds  share")
    with overlay("pytest-cov") as packages:
        for colour in [args.only] if args.only else TARGETS:
            shares = []
            for bug in bugs.select(args.names):
                plain, peer, fedrak = measure(bugs, bug, colour, packages, args.repeats).values()
                shares.append((fedrak - plain) / (peer - plain))
                figures = f"{plain:5.2f}s {peer - plain:9.2f}s {fedrak - plain:11.2f}s {shares[-1]:6.2f}"
                print(f"{colour:6}{bug['project']:16}{figures}", flush=True)
            print(
                f"{colour}: median {statistics.median(shares):.2f}, worst {max(shares):.2f}, target {TARGETS[colour]}"
            )


if __name__ == "__main__":
    main()
