"""Scores a model on rows whose labels it has not seen, beside the baselines."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.errors import InputError
from sbfl_fed.learning.baselines import TRAINED_BASELINES, one_metric
from sbfl_fed.learning.learners import NO_ROWS, Indices
from sbfl_fed.learning.meta import meta_train
from sbfl_fed.learning.model import Model
from sbfl_fed.learning.prediction import PAST_WINDOWS, learn_from_past
from sbfl_fed.learning.predictor import fine_tune, flagging_threshold
from sbfl_fed.learning.scores import measures, roc_curve
from sbfl_fed.mining.history import Progress
from sbfl_fed.mining.repository import Repository
from sbfl_fed.tables.results import FALSE_ALARMS, Estimate, Evaluation, Performance
from sbfl_fed.tables.table import Floats, Table, stack

RESAMPLES = 300
TEST_WINDOWS = 3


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


@dataclass(frozen=True)
class Design:
    labels: int | None = None  # known in each split; None for half of them
    splits: int = 15
    seed: int = 0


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


def baseline_outcomes(test: Table, training: Table | None, **columns: Floats) -> dict[str, Outcome]:
    """Every baseline flags modules by the same rule as fedrak."""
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


def other_projects(table: Table, tables: Sequence[Table]) -> list[Table]:
    """A file with the same name or the same numbers is taken for another copy of the same project."""
    name, fingerprint = PurePath(table.source).stem, table.fingerprint
    return [other for other in tables if PurePath(other.source).stem != name and other.fingerprint != fingerprint]


def with_same_metrics(table: Table, others: Sequence[Table]) -> Table | None:
    matching = []
    for other in others:
        with suppress(InputError):
            matching.append(other.take(other.labelled).with_metrics_of(table))
    return stack(matching) if matching else None


def evaluate_table(
    model: Model, table: Table, others: Sequence[Table], design: Design, progress: Progress
) -> Evaluation:
    notes = []
    if table.fingerprint in model.trained_on:
        model = meta_train(
            others, model.learner, seed=design.seed, on_round=partial(progress, "Training on the others")
        )
        used = f"weights trained on the {len(others)} other tables given" if others else "untrained weights"
        notes.append(f"The model was trained on this table, so {used} stand in for it.")

    rng, trials = np.random.default_rng(design.seed), []
    splits = 1 if design.labels == 0 else design.splits
    for done in range(splits):
        progress(f"Scoring {table.source}", done, splits)
        support, test = split(table, design.labels, rng)
        training = table.take(support) if len(support) else with_same_metrics(table, others)
        trials.append(
            {"fedrak": model_outcome(model, table, support, test), **baseline_outcomes(table.take(test), training)}
        )

    tested = f"{len(test):,} rows, {int(table.labels[test].sum()):,} of them defective"
    if len(support):
        notes.insert(0, f"{splits} random splits: learns from {len(support):,} labels, and is tested on {tested}.")
    else:
        rivals = (
            "need labels, or other tables with these metrics" if training is None else "learn from the other tables"
        )
        notes.insert(0, f"No labels: tested on {tested}. The regression and the forest {rivals}.")
    if table.lines is None:
        notes.append('No column counts lines of code. Name one "loc" to compare with size and to measure effort.')
    return summarise(table.source, notes, trials)


def evaluate_repository(model: Model, repository: Repository) -> Evaluation:
    """Predicts each of the last few years from what was known when it began."""
    trials, days, end = [], [], repository.head
    for _ in range(TEST_WINDOWS):
        cutoff = repository.cutoff_before(end)
        test, end = repository.table_at(cutoff, fixed_until=end), cutoff
        if not test.has_both_classes:
            continue
        past = repository.past_tables(cutoff, PAST_WINDOWS)
        predictor = learn_from_past(model, test, past)
        churn = test.values[:, test.metrics.index("churn")]
        ours = Outcome(test.labels, predictor.risks, predictor.flagged, test.lines)
        trials.append({"fedrak": ours, **baseline_outcomes(test, stack(past) if past else None, churn=churn)})
        days.append(str(repository.day_of(cutoff)))
    if not trials:
        raise InputError(
            f"{repository.folder} has no stretch of history in which some modules were fixed and others were not. "
            "Give a repository with a longer history, or deepen this one with `git fetch --unshallow`."
        )
    note = f"Split by time at {', '.join(reversed(days))}: tested on the fixes from each day to the next, or to HEAD."
    return summarise(str(repository.folder), [note], trials)


def evaluate_all(
    model: Model, sources: Sequence[Table | Repository], design: Design, progress: Progress
) -> list[Evaluation]:
    tables = [source for source in sources if isinstance(source, Table)]
    for table in tables:
        table.require_both_classes()
    return [
        evaluate_table(model, source, other_projects(source, tables), design, progress)
        if isinstance(source, Table)
        else evaluate_repository(model, source)
        for source in sources
    ]
