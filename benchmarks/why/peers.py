"""Times `fedrak why` beside its peers, on a sample of the trees that seed.py kept.

    python -m benchmarks.why.peers WORK [--each N] [--only CASES] [--budget SECONDS]

For order, the peer is detect-test-pollution. For edits, it is delta debugging (Zeller and Hildebrandt 2002) over the
hunks of `git diff`, with a new pytest for each trial, which runs only the failing tests and stops at the first failure.
"""

import random
import re
import shlex
import subprocess
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

from benchmarks.script import parser_for, print_table
from benchmarks.why.score import MAX_CHECKED, Seed, ask_why, seeds_in
from benchmarks.why.workspace import Finished, Workspace, install_tools
from sbfl_fed.project.state import State
from sbfl_fed.runs.archive import load_run


class Attempt(NamedTuple):
    is_found: bool
    seconds: float
    cpu_seconds: float


def bisect_pollution(space: Workspace, victim: str) -> Attempt:
    """Give detect-test-pollution the tests that ran before the victim. pytest's options go through its variable."""
    order = list(load_run(State(space.tree).last_run).order[0])
    launcher = "from detect_test_pollution import main\nraise SystemExit(main())\n"  # it cannot be run with -m
    space.write({"find_polluter.py": launcher, "ids.txt": "\n".join(order[: order.index(victim) + 1])})
    options = shlex.join(space.options)
    space = space._replace(variables={**space.variables, "PYTEST_ADDOPTS": options})
    finished = space.run("find_polluter", "--failing-test", victim, "--testids-file", "ids.txt", timeout=300)
    return Attempt("the polluting test is" in finished.output, finished.seconds, finished.cpu_seconds)


def delta_debug(seed: Seed) -> Attempt:
    """Find a smallest set of hunks whose undoing cures the failing tests."""
    space = seed.restored()
    space.git("add", "-A")
    diff = subprocess.run(["git", "diff", "--cached", "-U0", "start"], cwd=space.tree, capture_output=True, text=True)
    files = [re.split(r"(?m)^(?=@@ )", part) for part in re.split(r"(?m)^(?=diff --git )", diff.stdout)[1:]]
    hunks = [(header, hunk) for header, *parts in files for hunk in parts]
    trials: dict[frozenset[int], Finished] = {}

    def cures(chosen: Sequence[int]) -> bool:
        if (key := frozenset(chosen)) not in trials:
            space.git("checkout", "-q", "--", ".")
            for header, hunk in (hunks[number] for number in sorted(chosen, reverse=True)):
                space.git("apply", "--reverse", "--unidiff-zero", text=header + _in_place(hunk))
            trials[key] = space.pytest("-x", *seed.truth["tests"][:MAX_CHECKED])
        return trials[key].status == 0

    everything = list(range(len(hunks)))
    is_found = cures(everything) and bool(minimize(everything, cures))
    return Attempt(is_found, sum(t.seconds for t in trials.values()), sum(t.cpu_seconds for t in trials.values()))


def _in_place(hunk: str) -> str:
    """Number a hunk as if it were its file's only one, so that it can be undone alone."""

    def renumbered(match: re.Match[str]) -> str:
        removed, line, added = int(match[1] or 1), int(match[2]), int(match[3] or 1)
        return f"@@ -{line + (not added) - (not removed)},{removed} +{line},{added} @@"

    return re.sub(r"@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", renumbered, hunk, count=1)


def minimize(items: list[int], holds: Callable[[Sequence[int]], bool]) -> list[int]:
    """ddmin: try each part, then each part's complement, then smaller parts."""
    count = 2
    while len(items) > 1:
        parts = [items[len(items) * part // count : len(items) * (part + 1) // count] for part in range(count)]
        complements = ([item for item in items if item not in part] for part in parts)
        if smaller := next(filter(holds, parts), None):
            items, count = smaller, 2
        elif smaller := next(filter(holds, complements), None):
            items, count = smaller, max(count - 1, 2)
        elif count < len(items):
            count = min(2 * count, len(items))
        else:
            break
    return items


def with_why(space: Workspace, budget: float) -> Attempt:
    finished, groups = ask_why(space, budget)
    is_found = bool(groups) and all(group["cause"]["verified"] for group in groups)
    return Attempt(is_found, finished.seconds, finished.cpu_seconds)


def comparison_row(title: str, pairs: Sequence[tuple[Attempt, Attempt]]) -> list[object]:
    """Times are medians over the cases that both solved."""
    row: list[object] = [title, len(pairs), sum(ours.is_found for ours, _ in pairs), sum(p.is_found for _, p in pairs)]
    solved = [pair for pair in pairs if pair[0].is_found and pair[1].is_found]
    for key in ("cpu_seconds", "seconds") if solved else ():
        times = [(getattr(ours, key), getattr(peer, key)) for ours, peer in solved]
        ours, peers = (median(side) for side in zip(*times, strict=True))
        row += [f"{ours:.1f}", f"{peers:.1f}", f"{median(peer / own for own, peer in times):.1f}"]
    return row


HEADER = ["Cases", "Count", "`why` solved", "Peer solved", "`why` CPU s", "Peer", "Ratio", "`why` s", "Peer", "Ratio"]


def main() -> None:
    parser = parser_for(__doc__, "work")
    parser.add_argument("--each", type=int, default=10)
    parser.add_argument("--budget", type=float, default=30)
    parser.add_argument("--only", choices=["Edits", "One polluter"])
    args = parser.parse_args()
    install_tools(args.work.resolve())
    seeds = list(seeds_in(args.work.resolve()))
    random.Random(0).shuffle(seeds)
    peers: dict[str, tuple[list[Seed], Callable[[Seed], Attempt]]] = {
        "Edits": ([seed for seed in seeds if seed.truth["kind"] == "edit"], delta_debug),
        "One polluter": (
            [seed for seed in seeds if seed.truth["recipe"] == "one polluter"],
            lambda seed: bisect_pollution(seed.restored(), seed.truth["tests"][0]),
        ),
    }
    rows = []
    for title, (fitting, peer) in peers.items():
        if args.only not in (None, title):
            continue
        pairs = []
        for seed in fitting[: args.each]:
            pairs.append((with_why(seed.restored(), args.budget), peer(seed)))
            print(seed.id, *pairs[-1], flush=True)
        rows.append(comparison_row(title, pairs))
    print_table("Ratios are the medians of the peer's time over ours", HEADER, rows)


if __name__ == "__main__":
    main()
