"""Rebuilds the shipped ranking weights, and scores them by cross-validation over projects.

    python -m training.ranker RUNS [MORE_RUNS...] [--write] [--ablations]

The folders come from record_bugs.py and record_mutants.py.
The bugs of every folder are trained on; each folder is scored apart.
"""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.localization.study import FOLDS, Study, Trainer
from benchmarks.script import parser_for
from sbfl_fed.ranking.signals import FAMILIES, NAMES, in_families
from sbfl_fed.ranking.weights import SHIPPED, load_weights, save_weights
from sbfl_fed.spectra.spectrum import Values
from sbfl_fed.tuning import search
from sbfl_fed.tuning.training import Examples, train_weights


def random_search(examples: Examples) -> Values:
    """From the same gradient fit, in the same box, with as many evaluations as Spider Monkey Optimization."""
    vector = train_weights(examples, search=False)
    free = (vector != 0) & ~in_families("changes", "constants")
    tries = np.random.default_rng(0).uniform(-search.RADIUS, search.RADIUS, (search.EVALUATIONS, int(free.sum())))
    tries[0] = 0
    objective = search.rank_objective(examples.plain, vector, free)
    vector[free] += tries[np.argmin(np.concatenate([objective(batch) for batch in np.split(tries, 50)]))]
    return vector


def ablations() -> dict[str, Trainer]:
    fit = partial(train_weights, search=False)
    attended = [name for name in NAMES if "_in_" in name and name in {signal.name for signal in FAMILIES["words"]}]
    rows: dict[str, Trainer] = {
        "gradient fit, no SMO": fit,
        "  random search in place of SMO": random_search,
        "  without Gaussian selection": partial(fit, select=False),
        "  without attention": partial(fit, without=attended),
    }
    for family in ("spectrum", "branches", "tracebacks", "words", "literals", "shape", "steps"):
        rows[f"  without {family}"] = partial(fit, without=[signal.name for signal in FAMILIES[family]])
    return rows


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    parser.add_argument("--ablations", action="store_true")
    parser.add_argument("--cache", type=Path, help="keep signals here; empty it when they change")
    args = parser.parse_args()
    study = Study(args.runs, args.cache)
    print(" " * 34 + " |  top 1  top 3  top 5 top 10    MRR" * len(args.runs))
    study.show("Ochiai", [np.zeros(len(NAMES))] * FOLDS)
    vectors = study.cross_validate(train_weights)
    study.show("fedrak-paper", vectors, formula="fedrak-paper")
    study.show("fedrak", vectors, formula="fedrak")
    study.show("fedrak, one of 21 recent edits", vectors, "recent", "fedrak")
    study.show("fedrak, 20 unrelated recent edits", vectors, "unrelated", "fedrak")
    study.show("fedrak, failures not grouped", vectors)
    calibration = study.calibrate(vectors)
    for title, train in ablations().items() if args.ablations else ():
        study.show(title, study.cross_validate(train))
    if args.write:
        shipped = load_weights()
        weights = shipped._replace(signals={}).with_vector(NAMES, train_weights(study.examples()))
        calibrations = {**shipped.calibration, **calibration}
        save_weights(weights._replace(calibration=calibrations, trained_on=study.projects), SHIPPED)


if __name__ == "__main__":
    main()
