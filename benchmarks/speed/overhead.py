"""The CPU time of real suites with `--fedrak`, as a multiple of their time without it.

    python -m benchmarks.speed.overhead REALBUGS [BUG...] [--repeats N] [--only green|red] [--together]

Suites run on the Python that runs this script, with warm bytecode caches. Start-up, recording, ranking, saving and
printing in colour all count, and so do child processes. The two variants take turns, and each time is the least of
its repeats. On a busy machine, use --together: both then run at once on one core, and so meet the same load.
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.localization.real_bugs import Bug, RealBugs, overlay
from benchmarks.script import parser_for
from benchmarks.speed.meter import wait_for

# The recorder was profiled on jinja2, marshmallow, parse, pathspec and pyflakes, and on none of these.
SUITES = ("cachetools-01", "funcy-01", "h11-01", "isodate-01", "prettytable-01", "tinydb-01")
TARGETS = {"green": "mean 1.15, worst 1.3", "red": "mean 1.3"}
VARIANTS = ([], ["--fedrak"])


class Suite:
    def __init__(self, bugs: RealBugs, bug: Bug, tree: Path, packages: Path) -> None:
        release = bugs.corpus.release(bug)
        python = bugs.runner.ensure_venv(release["requirements"])
        self._command = [str(python), *bugs.runner.pytest_command(release), "--color=yes"]
        self._env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        self._env.update(PYTHONPATH=bugs.import_path(bug, tree, packages), PYTHONHASHSEED="0", TZ="UTC")
        self._tree = tree

    def start(self, arguments: list[str]) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        return subprocess.Popen([*self._command, *arguments], cwd=self._tree, env=self._env, stdin=quiet, stdout=quiet)


def cpu_seconds(process: subprocess.Popen[bytes], expected_status: int) -> float:
    usage = wait_for(process.pid)
    process.returncode = usage.status
    if usage.status != expected_status:
        raise SystemExit(f"{process.args!r} exited with {usage.status}")
    return usage.cpu


def measure(suite: Suite, status: int, repeats: int, together: bool) -> tuple[float, float]:
    """Return the plain run's seconds, and the ratio."""
    cpu_seconds(suite.start(VARIANTS[-1]), status)  # fills the caches
    if not together:
        rounds = [[cpu_seconds(suite.start(arguments), status) for arguments in VARIANTS] for _ in range(repeats)]
        plain, recorded = map(min, zip(*rounds, strict=True))
        return plain, recorded / plain
    rounds = []
    for _ in range(repeats):
        processes = [suite.start(arguments) for arguments in VARIANTS]
        rounds.append([cpu_seconds(process, status) for process in processes])
    return min(plain for plain, _ in rounds), statistics.median(recorded / plain for plain, recorded in rounds)


def main() -> None:
    parser = parser_for(__doc__, "realbugs")
    parser.add_argument("names", nargs="*", default=SUITES)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=TARGETS)
    parser.add_argument("--together", action="store_true")
    args = parser.parse_args()
    bugs = RealBugs(args.realbugs)
    if args.together:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"Python {sys.version.split()[0]}\n{'':22} plain  ratio")
    with overlay() as packages:
        for colour in [args.only] if args.only else TARGETS:
            ratios = []
            for bug in bugs.select(args.names):
                with bugs.tree(bug, fixed=colour == "green") as tree:
                    suite = Suite(bugs, bug, tree, packages)
                    plain, ratio = measure(suite, int(colour == "red"), args.repeats, args.together)
                    if not (tree / ".fedrak" / "last-run.zip").exists():
                        raise SystemExit(f"{bug['id']}: fedrak recorded nothing")
                ratios.append(ratio)
                print(f"{colour:6}{bug['project']:16}{plain:5.2f}s {ratio:6.2f}", flush=True)
            print(f"{colour}: mean {statistics.mean(ratios):.2f}, worst {max(ratios):.2f}; target {TARGETS[colour]}")


if __name__ == "__main__":
    main()
