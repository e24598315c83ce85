"""Recorded bugs in folds by project, and the scores of weights that have not seen their fold."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.localization.recorded_bugs import SETTINGS, RecordedBug, recorded_bugs
from sbfl_fed.localize import rank_run
from sbfl_fed.ranking.prior import calibrated
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.ranking.weights import Weights
from sbfl_fed.results import Ranking
from sbfl_fed.spectra.spectrum import Mask, Values
from sbfl_fed.tuning import training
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
        """List the bugs whose fault some failing test ran. Mutants were recorded without edits, so are only plain."""
        bugs = [bug for bug in self.bugs if setting == "plain" or bug.kind != "mutant"]
        return [(bug, fault) for bug in bugs if (fault := self.faults[setting][bug.id])]

    def cross_validate(self, train: Trainer) -> list[Values]:
        """For each fold, weights that have seen none of its projects."""
        return [train(self.examples(fold)) for fold in range(FOLDS)]

    def held_out(self) -> dict[str, Values]:
        """For each project, the gradient fit that has not seen it."""
        vectors = self.cross_validate(partial(train_weights, search=False))
        return {bug.project: vectors[self.fold(bug)] for bug in self.bugs}

    def show(self, title: str, vectors: Sequence[Values], setting: str = "plain", formula: str = "") -> None:
        """Print a row of scores. With a `formula`, the pipeline's; without, with all failures as one group."""
        row = f"{title:34}"
        for folder in self.folders if setting == "plain" else self.folders[:1]:
            bugs = [bug for bug in self.bugs if bug.path.parent == folder]
            found = np.mean([self._found(bug, vectors[self.fold(bug)], setting, formula) for bug in bugs], axis=0)
            row += " |" + scores_of(found)
        print(row, flush=True)

    def _found(self, bug: RecordedBug, vector: Values, setting: str, formula: str) -> Values:
        fault = self.faults[setting][bug.id]
        if fault and formula:
            return found_in(rank_run(bug.run(setting), formula, weights=Weights().with_vector(NAMES, vector)), bug)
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
                print(f"{setting}, shown: faulty   {reliability(shown, truth)}")
        return {kind: fit_calibration([rows for _, rows in lists[kind]]) for kind in ("plain", "edited")}


def found_in(ranking: Ranking, bug: RecordedBug) -> Values:
    """The chance that the fault is within each rank of the list that the product itself makes."""
    suspects = list(ranking.suspects)
    return found_among([each.score for each in suspects], [bug.is_faulty(each.place) for each in suspects])


def found_among(scores: Sequence[float], faulty: Sequence[bool]) -> Values:
    order = np.unique(scores, return_inverse=True)[1].astype(float)
    fault = Fault("", order[:, None], np.ones(len(order)), np.array(faulty, bool))
    return found_within([fault], np.ones(1))[0] if any(faulty) else np.zeros(DEPTH)


def scores_of(found: Values) -> str:
    """Top 1, 3, 5 and 10, and the mean reciprocal rank."""
    mrr = np.diff(found, prepend=0) @ (1 / np.arange(1, DEPTH + 1))
    return "".join(f"{found[top - 1]:7.1%}" for top in (1, 3, 5, 10)) + f"{mrr:7.3f}"


def reliability(shown: Values, truth: Mask) -> str:
    """For each band of percentages, how often its rows were faulty."""
    bands = filter(np.any, (np.digitize(shown, BANDS) == band for band in range(1, len(BANDS))))
    return "   ".join(f"{shown[band].mean():.0%}: {truth[band].mean():.0%} of {band.sum()}" for band in bands)
