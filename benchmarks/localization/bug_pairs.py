"""Two real bugs in one tree: do both reach the top 5 of their own group of failures?

    python -m benchmarks.localization.bug_pairs REALBUGS PAIRS RUNS [MORE_RUNS...]

Pairs are recorded once, into PAIRS. Each is ranked with weights trained on RUNS without its project.
"""

import itertools
import json
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.localization.real_bugs import Bug, RealBugs, overlay
from benchmarks.localization.study import Study
from benchmarks.script import parser_for
from sbfl_fed.localize import rank_run
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.ranking.weights import Weights
from sbfl_fed.results import Ranking, Suspects
from sbfl_fed.runs.archive import load_run

PAIRS_A_PROJECT = 4
MAX_SUITE_SECONDS = 3


def pairs_of(bugs: RealBugs) -> Iterator[tuple[Bug, Bug]]:
    quick = [bug for bug in bugs.select() if bug["seconds"] <= MAX_SUITE_SECONDS]
    for project in sorted({bug["project"] for bug in quick}):
        pairs = [
            (a, b)
            for a, b in itertools.combinations([bug for bug in quick if bug["project"] == project], 2)
            if a["new"] == b["new"] and a["function"] != b["function"]
        ]
        yield from random.Random(project).sample(pairs, min(len(pairs), PAIRS_A_PROJECT))


def record_pair(bugs: RealBugs, pair: tuple[Bug, Bug], packages: Path, path: Path) -> None:
    """The lower bug goes in first, so that the upper one's line numbers still hold."""
    upper, lower = sorted(pair, key=lambda bug: bug["new_span"])
    with bugs.tree(lower) as tree:
        old_file, file = bugs.corpus.pristine(upper, "old") / upper["old_file"], tree / upper["file"]
        file.write_bytes(bugs.runner.revert(file, old_file, upper["new_span"], upper["old_span"]))
        bugs.pytest(lower, tree, ["--fedrak", "--tb=line"], packages)
        shutil.copy(tree / ".fedrak" / "last-run.zip", path)
    shift = upper["function_span"][1] - upper["new_span"][1] if upper["file"] == lower["file"] else 0
    lower = lower | {"faulty": [[first + shift, last + shift] for first, last in lower["faulty"]]}
    path.with_suffix(".json").write_text(json.dumps([upper, lower]))


def top_5(bugs: RealBugs, suspects: Suspects, bug: Bug) -> float:
    scores = {suspect.place[:2]: suspect.score for suspect in suspects}
    faulty = {key for key in scores if key[0] == bug["file"] and any(a <= key[1] <= b for a, b in bug["faulty"])}
    return float(bugs.runner.expected_hits(scores, faulty)["top5"])


def own_group(ranking: Ranking, bug: Bug) -> Suspects:
    """The group that holds most of the bug's failing tests."""
    return max(ranking.groups, key=lambda group: sum(test.id in bug["failing"] for test in group.tests)).suspects


def main() -> None:
    parser = parser_for(__doc__, "realbugs", "pairs")
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path, help="as for training.ranker")
    args = parser.parse_args()
    bugs = RealBugs(args.realbugs)
    args.pairs.mkdir(parents=True, exist_ok=True)
    paths = {args.pairs / f"{pair[0]['id']}+{pair[1]['id']}.zip": pair for pair in pairs_of(bugs)}
    if missing := [path for path in paths if not path.with_suffix(".json").exists()]:
        with overlay() as packages:
            for path in missing:
                record_pair(bugs, paths[path], packages, path)
    vectors = Study(args.runs, args.cache).held_out()
    rows = []
    for path in paths:
        run, pair = load_run(path), json.loads(path.with_suffix(".json").read_text())
        weights = Weights().with_vector(NAMES, vectors[pair[0]["project"]])
        rankings = rank_run(run, "ochiai"), rank_run(run, weights=weights)
        rows.append(
            [np.prod([top_5(bugs, ranking.suspects, bug) for bug in pair]) for ranking in rankings]
            + [np.prod([top_5(bugs, own_group(ranking, bug), bug) for bug in pair]) for ranking in rankings]
        )
    titles = "one Ochiai list", "one fedrak list", "Ochiai by group", "fedrak by group"
    print(f"Both faults in the top 5, of {len(rows)} pairs:")
    for title, share in zip(titles, np.mean(rows, axis=0), strict=True):
        print(f"  {title:18}{share:6.1%}")


if __name__ == "__main__":
    main()
