"""Rebuilds the shipped ranking weights, and scores them by cross-validation over projects.

    python benchmarks/train_ranker.py RUNS [MORE_RUNS...] [--write] [--ablations]

The folders come from record_bugs.py and record_mutants.py.
The bugs of every folder are trained on; each folder is scored apart.
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from recorded_bugs import SETTINGS, RecordedBug, recorded_bugs
from sbfl_fed.localize import rank_run
from sbfl_fed.ranking.prior import calibrated
from sbfl_fed.ranking.signals import FAMILIES, NAMES
from sbfl_fed.ranking.weights import SHIPPED, Weights, load_weights, save_weights
from sbfl_fed.spectra.spectrum import Values
from sbfl_fed.tuning import search, training
from sbfl_fed.tuning.batch import Batch
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.gradient import fit_calibration, shares
from sbfl_fed.tuning.quality import DEPTH, found_within
from sbfl_fed.tuning.training import Examples, train_weights

FOLDS = 10
BANDS = (0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 1.0)

Trainer = Callable[[Examples], Values]


class Study:
    def __init__(self, folders: Sequence[Path], cache: Path | None) -> None:
        self.folders, self.bugs = folders, list(recorded_bugs(folders))
        self.faults = {setting: {bug.id: bug.fault(setting, cache) for bug in self.bugs} for setting in SETTINGS}
        self.projects = sorted({bug.project for bug in self.bugs})

    def fold(self, bug: RecordedBug) -> int:
        return self.projects.index(bug.project) % FOLDS

    def examples(self, left_out: int | None = None) -> Examples:
        return Examples(*([f for bug, f in self.found(setting) if self.fold(bug) != left_out] for setting in SETTINGS))

    def found(self, setting: str) -> list[tuple[RecordedBug, Fault]]:
        """Mutants were recorded without edits."""
        bugs = [bug for bug in self.bugs if setting == "plain" or bug.kind != "mutant"]
        return [(bug, fault) for bug in bugs if (fault := self.faults[setting][bug.id])]

    def cross_validate(self, train: Trainer) -> list[Values]:
        """For each fold, weights that have seen none of its projects."""
        return [train(self.examples(fold)) for fold in range(FOLDS)]

    def show(self, title: str, vectors: Sequence[Values], setting: str = "plain", formula: str = "") -> None:
        """With a `formula`, through the whole pipeline; without, quickly, taking all failures as one group."""
        row = f"{title:34}"
        for folder in self.folders[: None if setting == "plain" else 1]:
            bugs = [bug for bug in self.bugs if bug.path.parent == folder]
            found = np.mean([self._found(bug, vectors[self.fold(bug)], setting, formula) for bug in bugs], axis=0)
            mrr = np.diff(found, prepend=0) @ (1 / np.arange(1, DEPTH + 1))
            row += " |" + "".join(f"{found[top - 1]:7.1%}" for top in (1, 3, 5, 10)) + f"{mrr:7.3f}"
        print(row, flush=True)

    def _found(self, bug: RecordedBug, vector: Values, setting: str, formula: str) -> Values:
        fault = self.faults[setting][bug.id]
        if fault and formula:
            suspects = rank_run(bug.run(setting), formula, weights=Weights().with_vector(NAMES, vector)).suspects
            scores, faulty = np.array([(suspect.score, bug.is_faulty(suspect.place)) for suspect in suspects]).T
            order = np.unique(scores, return_inverse=True)[1].astype(float)
            fault, vector = Fault(bug.id, order[:, None], np.ones(len(order)), faulty > 0), np.ones(1)
        return found_within([fault], vector)[0] if fault else np.zeros(DEPTH)

    def calibrate(self, vectors: Sequence[Values]) -> dict[str, tuple[float, float]]:
        """Prints how often rows shown at each percentage are faulty; no row's own project sets its percentage."""
        lists = {
            setting: [
                (self.fold(bug), (shares(Batch([fault]), vectors[self.fold(bug)])[0], fault.faulty))
                for bug, fault in self.found(setting)
                if bug.kind != "mutant"
            ]
            for setting in SETTINGS
        }
        lists["edited"] = lists["recent"] * training.RECENT_FOR_EACH_UNRELATED + lists["unrelated"]
        for kind, settings in {"plain": ["plain"], "edited": ["edited", "recent", "unrelated"]}.items():
            lines = [fit_calibration([rows for fold, rows in lists[kind] if fold != out]) for out in range(FOLDS)]
            for setting in settings:
                shown = np.concatenate([calibrated(each, lines[fold]) for fold, (each, _) in lists[setting]])
                truth = np.concatenate([faulty for _, (_, faulty) in lists[setting]])
                bands = filter(np.any, (np.digitize(shown, BANDS) == band for band in range(1, len(BANDS))))
                cells = [f"{shown[band].mean():.0%}: {truth[band].mean():.0%} of {band.sum()}" for band in bands]
                print(f"{setting}, shown: faulty   " + "   ".join(cells))
        return {kind: fit_calibration([rows for _, rows in lists[kind]]) for kind in ("plain", "edited")}


def random_search(examples: Examples) -> Values:
    """From the same gradient fit, in the same box, with as many evaluations as Spider Monkey Optimization."""
    vector = train_weights(examples, search=False)
    free = (vector != 0) & ~training.in_families("changes", "constants")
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
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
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
