"""Fits the weights of the signals from reruns, on top of the shipped weights of the others.

    python -m training.mutation_weights RERUNS [MORE_RERUNS...] [--traces-only] [--write]

The folders come from record_bugs.py with `--no-edits -- --fedrak-deep`. Scores are cross-validated by project, with
all failures as one group. They are held out in full only for projects that the other weights were not
trained on.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.localization.recorded_bugs import recorded_bugs
from benchmarks.localization.study import scores_of
from benchmarks.script import parser_for
from sbfl_fed.ranking.signals import MUTANT_FAMILY, NAMES, in_families, traces
from sbfl_fed.ranking.weights import SHIPPED, load_weights, save_weights
from sbfl_fed.spectra.spectrum import Mask, Values
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.gradient import fit_gradient
from sbfl_fed.tuning.quality import found_within
from sbfl_fed.tuning.search import TRAINING_RIVALS, contenders
from sbfl_fed.tuning.training import TOLERANCE

PENALTY, TRACE_PENALTY = 1.0, 4.0
FROM_TRACES = np.isin(NAMES, [signal.name for signal in traces.SIGNALS])

# The fit starts from these, which are set and not learned, and moves only as far as the recorded bugs call for.
START = {
    "traced": -0.7,
    "bears_on_failure": 0.7,
    "flows_into_failure": 0.3,
    "only_formats": -1.0,
    "only_builds_input": -0.4,
    "returns_wrong_part": 0.3,
    "makes_wrong_part": 0.3,
    "parts_from_passing": 0.3,
}


def fit(faults: Sequence[Fault], start: Values, free: Mask) -> Values:
    rivals = [contenders(fault, start, TRAINING_RIVALS) for fault in faults]
    return fit_gradient(rivals, start, np.where(FROM_TRACES, TRACE_PENALTY, PENALTY), free, TOLERANCE)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("reruns", type=Path, nargs="+")
    parser.add_argument("--traces-only", action="store_true", help="keep the shipped weights of the mutants' signals")
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    args = parser.parse_args()
    shipped = load_weights()
    plain = shipped.vector(NAMES)
    free = FROM_TRACES if args.traces_only else in_families(MUTANT_FAMILY)
    start = np.where(free, [START.get(name, 0.0) for name in NAMES], shipped.vector(NAMES, deep=True))
    found = [(bug.project, fault) for bug in recorded_bugs(args.reruns) if (fault := bug.fault())]
    projects = sorted({project for project, _ in found})
    held_out = {out: fit([fault for project, fault in found if project != out], start, free) for out in projects}
    rows = {
        "without reruns": dict.fromkeys(projects, plain),
        "without traces": dict.fromkeys(projects, np.where(FROM_TRACES, 0, start)),
        "before the fit": dict.fromkeys(projects, start),
        "fitted": held_out,
    }
    print(f"{f'{len(found)} bugs':22}  top 1  top 3  top 5 top 10    MRR")
    for title, vectors in rows.items():
        scores = [found_within([fault], vectors[project])[0] for project, fault in found]
        print(f"{title:22}{scores_of(np.mean(scores, axis=0))}")
    if args.write:
        added = fit([fault for _, fault in found], start, free) - plain
        deep = {name: round(value, 4) for name, value in zip(NAMES, added.tolist(), strict=True) if value}
        save_weights(shipped._replace(deep=deep), SHIPPED)


if __name__ == "__main__":
    main()
