"""Probes each real bug once with `--fedrak-deep`, and saves the run for deep.py.

    python benchmarks/deep_record.py REALBUGS PROBED --runs RUNS [MORE_RUNS...] [--budget SECONDS] [--only NAME...]

RUNS come from record_bugs.py. Suspects are chosen by weights that were trained on them without the bug's own
project. Probing uses one worker, and its budget counts processor time. Bugs already in PROBED are skipped.
"""

import argparse
import shutil
from collections.abc import Sequence
from pathlib import Path

from real_bugs import Bug, RealBugs, overlay
from recorded_bugs import recorded_bugs
from sbfl_fed.project.state import State
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.ranking.weights import Weights, save_weights
from sbfl_fed.spectra.spectrum import Values
from sbfl_fed.tuning.training import Examples, train_weights

FOLDS = 10


def held_out_vectors(folders: Sequence[Path], cache: Path | None) -> dict[str, Values]:
    """For each project, weights for unprobed runs that have not seen it."""
    faults = [(bug.project, bug.fault("plain", cache)) for bug in recorded_bugs(folders)]
    folds = {project: index % FOLDS for index, project in enumerate(sorted({project for project, _ in faults}))}
    vectors = [
        train_weights(Examples([fault for project, fault in faults if fault and folds[project] != fold]), search=False)
        for fold in range(FOLDS)
    ]
    return {project: vectors[fold] for project, fold in folds.items()}


def record(bugs: RealBugs, bug: Bug, packages: Path, probed: Path, vector: Values, budget: float) -> str:
    with bugs.tree(bug) as tree:
        state = State(tree)
        state.create()
        save_weights(Weights().with_vector(NAMES, vector), state.ranking_weights)
        flags = ["-p", "deep_recorder", "--fedrak-deep", f"--fedrak-budget={budget}"]
        return bugs.record(bug, tree, flags, packages, probed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("realbugs", type=Path)
    parser.add_argument("probed", type=Path)
    parser.add_argument("--runs", type=Path, nargs="+", required=True)
    parser.add_argument("--only", nargs="+", default=[], help="bugs or projects")
    parser.add_argument("--budget", type=float, default=10)
    parser.add_argument("--cache", type=Path, help="keep the signals of RUNS here; empty it when they change")
    args = parser.parse_args()
    bugs, vectors = RealBugs(args.realbugs), held_out_vectors(args.runs, args.cache)
    args.probed.mkdir(parents=True, exist_ok=True)
    with overlay() as packages:
        shutil.copy(Path(__file__).with_name("deep_recorder.py"), packages)
        # Every project's first bug comes first, so that an unfinished pass is still a fair sample.
        for bug in sorted(bugs.select(args.only), key=lambda bug: bug["id"].rpartition("-")[2]):
            if not (args.probed / f"{bug['id']}.zip").exists():
                print(
                    bug["id"],
                    record(bugs, bug, packages, args.probed, vectors[bug["project"]], args.budget),
                    flush=True,
                )


if __name__ == "__main__":
    main()
