"""Scores a model on rows whose labels it has not seen, beside the baselines."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath

import numpy as np
from threadpoolctl import threadpool_limits

from sbfl_fed.defects.learning.learners import Indices
from sbfl_fed.defects.learning.meta import meta_train
from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.learning.prediction import PAST_WINDOWS, learn_from_past
from sbfl_fed.defects.learning.trials import Outcome, baseline_outcomes, model_outcome, split, summarise
from sbfl_fed.defects.mining.repository import Repository
from sbfl_fed.defects.results import Evaluation
from sbfl_fed.defects.tables.table import Table, stack
from sbfl_fed.errors import InputError
from sbfl_fed.progress import Progress
from sbfl_fed.runtime import core_count
from sbfl_fed.wording import plural

TEST_WINDOWS = 3
MAX_THREADS = 4  # each holds copies of the table


@dataclass(frozen=True)
class Design:
    labels: int | None = None  # known in each split; None for half of them
    splits: int = 15
    seed: int = 0


def other_projects(table: Table, tables: Sequence[Table]) -> list[Table]:
    """The tables of other projects. One with the same name or the same numbers is taken for a copy of this one."""
    name, fingerprint = PurePath(table.source).stem, table.fingerprint
    return [other for other in tables if PurePath(other.source).stem != name and other.fingerprint != fingerprint]


def with_same_metrics(table: Table, others: Sequence[Table]) -> Table | None:
    matching = []
    for other in others:
        with suppress(InputError):
            matching.append(other.take(other.labelled).with_metrics_of(table))
    return stack(matching) if matching else None


def unseen_model(
    model: Model, has_seen: bool, others: Sequence[Table], design: Design, progress: Progress
) -> tuple[Model, list[str]]:
    """The model, or a stand-in with a note if it was trained on what is to be scored, which would flatter it."""
    if not has_seen:
        return model, []
    stand_in = meta_train(others, model.learner, seed=design.seed, on_round=partial(progress, "Training on the others"))
    used = f"weights trained on the {plural(len(others), 'other table')} given" if others else "untrained weights"
    return stand_in, [f"The model was trained on this project, so {used} stand in for it."]


def evaluate_table(
    model: Model, table: Table, others: Sequence[Table], design: Design, progress: Progress
) -> Evaluation:
    model, notes = unseen_model(model, table.fingerprint in model.trained_on, others, design, progress)

    rng, splits = np.random.default_rng(design.seed), 1 if design.labels == 0 else design.splits
    parts = [split(table, design.labels, rng) for _ in range(splits)]
    support, test = parts[0]
    elsewhere = None if len(support) else with_same_metrics(table, others)

    def trial(part: tuple[Indices, Indices]) -> dict[str, Outcome]:
        known, unseen = part
        rivals = baseline_outcomes(table.take(unseen), table.take(known) if len(known) else elsewhere)
        return {"fedrak": model_outcome(model, table, known, unseen), **rivals}

    trials: list[dict[str, Outcome]] = []
    # Forests and linear algebra let go of the interpreter, so threads suffice.
    with threadpool_limits(1), ThreadPoolExecutor(min(core_count(), MAX_THREADS)) as pool:
        progress(f"Scoring {table.source}", 0, splits)
        for outcomes in pool.map(trial, parts):
            trials.append(outcomes)
            progress(f"Scoring {table.source}", len(trials), splits)
    tested = f"{len(test):,} rows, {int(table.labels[test].sum()):,} of them defective"
    if len(support):
        notes.insert(
            0, f"{plural(splits, 'random split')}: learns from {len(support):,} labels, and is tested on {tested}."
        )
    else:
        rivals = (
            "need labels, or other tables with these metrics" if elsewhere is None else "learn from the other tables"
        )
        notes.insert(0, f"No labels: tested on {tested}. The regression and the forest {rivals}.")
    if table.lines is None:
        notes.append('No column counts lines of code. Name one "loc" to compare with size and to measure effort.')
    return summarise(table.source, [*notes, *table.notes], trials)


def evaluate_repository(
    model: Model, repository: Repository, tables: Sequence[Table], design: Design, progress: Progress
) -> Evaluation:
    """Predicts each of the last few years from what was known when it began."""
    latest = repository.labelled()
    seen = PurePath(repository.name).stem in model.trained_on.values() or latest.fingerprint in model.trained_on
    model, notes = unseen_model(model, seen, other_projects(latest, tables), design, progress)
    trials, days, end = [], [], repository.head
    for done in range(TEST_WINDOWS):
        progress(f"Scoring {repository.name}", done, TEST_WINDOWS)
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
    return summarise(repository.name, [note, *notes, *repository.caveats(latest)], trials)


def evaluate_all(
    model: Model, sources: Sequence[Table | Repository], design: Design, progress: Progress
) -> list[Evaluation]:
    tables = [source for source in sources if isinstance(source, Table)]
    for table in tables:
        table.require_both_classes()
    return [
        evaluate_table(model, source, other_projects(source, tables), design, progress)
        if isinstance(source, Table)
        else evaluate_repository(model, source, tables, design, progress)
        for source in sources
    ]
