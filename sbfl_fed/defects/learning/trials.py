"""One trial of the model and of each baseline on a test set, and the summary of several trials."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sbfl_fed.defects.learning.columns import ranks
from sbfl_fed.defects.learning.learners import NO_ROWS, Indices
from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.learning.odds import USUAL_RATE, log_odds, sigmoid
from sbfl_fed.defects.learning.predictor import fine_tune, flagging_threshold
from sbfl_fed.defects.learning.residuals import FOREST_ROWS
from sbfl_fed.defects.learning.scores import measures, roc_curve
from sbfl_fed.defects.results import FALSE_ALARMS, Estimate, Evaluation, Performance
from sbfl_fed.defects.tables.table import Floats, Table
from sbfl_fed.errors import InputError

RESAMPLES = 300


class Outcome(NamedTuple):
    """One method's predictions for one test set."""

    labels: Floats
    risks: Floats
    flagged: NDArray[np.bool_]
    lines: Floats | None

    def resampled(self, rng: np.random.Generator) -> "Outcome":
        classes = (np.flatnonzero(self.labels == kind) for kind in (0, 1))
        rows = rng.permutation(np.concatenate([rng.choice(rows, len(rows)) for rows in classes]))
        lines = None if self.lines is None else self.lines[rows]
        return Outcome(self.labels[rows], self.risks[rows], self.flagged[rows], lines)


def split(table: Table, labels: int | None, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Rows to learn from, at most half of those labelled and with their share of defects, and rows to test on."""
    defective, clean = (rng.permutation(np.flatnonzero(table.labels == kind)) for kind in (1, 0))
    half = len(table.labelled) // 2
    known = half if labels is None else min(labels, half)
    if not known:
        return NO_ROWS, rng.permutation(table.labelled)
    if min(len(defective), len(clean), known) < 2:
        raise InputError(
            f"{table.source} cannot be split so that both parts have defective and clean rows. "
            "Label at least two of each, or use --known 0."
        )
    fewest, most = max(1, known - len(clean) + 1), min(known, len(defective)) - 1
    found = min(max(round(known * len(defective) / len(table.labelled)), fewest), most)
    support = np.concatenate([defective[:found], clean[: known - found]])
    return rng.permutation(support), rng.permutation(np.setdiff1d(table.labelled, support))


def one_metric(values: Floats) -> Floats:
    """Risk that rises with a single column."""
    return sigmoid(ranks(values[:, None])[:, 0] + log_odds(USUAL_RATE))


def logistic_regression(training: Table, values: Floats) -> Floats:
    """Fit and apply a regression on logarithms, since raw metrics are too skewed for it to be a fair rival."""
    steps = (
        SimpleImputer(strategy="median", keep_empty_features=True),
        FunctionTransformer(np.arcsinh),
        StandardScaler(),
    )
    fitted = make_pipeline(*steps, LogisticRegression(max_iter=1000)).fit(training.values, training.labels)
    return np.asarray(fitted.predict_proba(values)[:, 1])


def random_forest(training: Table, values: Floats) -> Floats:
    forest = RandomForestClassifier(max_samples=min(len(training), FOREST_ROWS), random_state=0)
    known, unknown = (rows.clip(-1e30, 1e30) for rows in (training.values, values))  # trees work in float32
    return np.asarray(forest.fit(known, training.labels).predict_proba(unknown)[:, 1])


TRAINED_BASELINES = {"logistic regression": logistic_regression, "random forest": random_forest}


def baseline_outcomes(test: Table, training: Table | None, **columns: Floats) -> dict[str, Outcome]:
    """Try every baseline that the data allows. Each flags modules by the same rule as fedrak."""
    columns = columns if test.lines is None else {"size": test.lines, **columns}
    risks = {f"{name} alone": one_metric(values) for name, values in columns.items()}
    if training is not None:
        risks |= {name: baseline(training, test.values) for name, baseline in TRAINED_BASELINES.items()}
    known = np.empty(0) if training is None else training.labels
    return {name: Outcome(test.labels, r, r > flagging_threshold(r, known), test.lines) for name, r in risks.items()}


def model_outcome(model: Model, table: Table, support: Indices, test: Indices) -> Outcome:
    predictor = fine_tune(model, table.keep_labels(support))
    return Outcome(table.labels[test], predictor.risks[test], predictor.flagged[test], table.take(test).lines)


def performance(outcomes: Sequence[Outcome]) -> Performance:
    """Means over the test sets. An interval holds 95% of the scores when a test set and then its rows are redrawn."""
    rng = np.random.default_rng(0)
    scored = [measures(*outcome) for outcome in outcomes]
    redrawn = [measures(*outcomes[at % len(outcomes)].resampled(rng)) for at in range(RESAMPLES)]
    estimates = {
        name: Estimate(
            float(np.mean([score[name] for score in scored])),
            *np.quantile([score[name] for score in redrawn], [0.025, 0.975]).tolist(),
        )
        for name in scored[0]
    }
    return Performance(estimates, np.mean([roc_curve(o.labels, o.risks, FALSE_ALARMS) for o in outcomes], axis=0))


def summarise(source: str, notes: Sequence[str], trials: Sequence[dict[str, Outcome]]) -> Evaluation:
    methods = [method for method in trials[0] if all(method in trial for trial in trials)]
    return Evaluation(source, tuple(notes), {name: performance([trial[name] for trial in trials]) for name in methods})
