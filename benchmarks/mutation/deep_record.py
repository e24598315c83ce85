"""Probes each real bug once with `--fedrak-deep`, and saves the run for deep.py.

    python -m benchmarks.mutation.deep_record REALBUGS PROBED --runs RUNS... [--budget SECONDS] [--only NAME...]

RUNS come from record_bugs.py. Suspects are chosen by weights that were trained on them without the bug's own
project. Probing uses one worker, and its budget counts processor time. Bugs already in PROBED are skipped.
"""

import shutil
from pathlib import Path

from benchmarks.localization.real_bugs import Bug, RealBugs, overlay
from benchmarks.localization.study import Study
from benchmarks.script import parser_for
from sbfl_fed.project.state import State
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.ranking.weights import Weights, save_weights
from sbfl_fed.spectra.spectrum import Values


def record(bugs: RealBugs, bug: Bug, packages: Path, probed: Path, vector: Values, budget: float) -> str:
    with bugs.tree(bug) as tree:
        state = State(tree)
        state.create()
        save_weights(Weights().with_vector(NAMES, vector), state.ranking_weights)
        flags = ["-p", "deep_recorder", "--fedrak-deep", f"--fedrak-budget={budget}"]
        return bugs.record(bug, tree, flags, packages, probed)


def main() -> None:
    parser = parser_for(__doc__, "realbugs", "probed")
    parser.add_argument("--runs", type=Path, nargs="+", required=True)
    parser.add_argument("--only", nargs="+", default=[], help="bugs or projects")
    parser.add_argument("--budget", type=float, default=10)
    parser.add_argument("--cache", type=Path, help="keep the signals of RUNS here; empty it when they change")
    args = parser.parse_args()
    bugs, vectors = RealBugs(args.realbugs), Study(args.runs, args.cache).held_out()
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
