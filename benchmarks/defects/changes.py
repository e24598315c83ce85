"""Scores change risk on repositories' commits from a day on, beside the size of the change and earlier commits.

python -m benchmarks.defects.changes REPO...

With --folds, each repository is scored by weights that were trained on those of the other folds, up to the same day.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.script import parser_for, print_table, with_progress
from sbfl_fed.defects.changes import learner
from sbfl_fed.defects.changes.features import HORIZON, Timeline
from sbfl_fed.defects.changes.lineage import lineage_of
from sbfl_fed.defects.learning.meta import meta_train
from sbfl_fed.defects.learning.model import Model, load_model
from sbfl_fed.defects.learning.scores import REVIEWED_SHARE, auc
from sbfl_fed.defects.mining.diffs import is_product
from sbfl_fed.defects.mining.history import YEAR, Commit
from sbfl_fed.defects.mining.repository import open_repository
from sbfl_fed.defects.tables.table import Floats
from training.defects_by_change import FEWEST_DEFECTIVE, UNTIL, moment_of

PERIOD = YEAR // 4  # the model is adapted at the start of each, to the labels that were final then
ORDERS = ("fedrak", "Largest first", "Smallest first", "Earlier commits")


class Scored(NamedTuple):
    """One value for each change to a function."""

    commits: list[Commit]
    labels: Floats
    risks: Floats
    lines: Floats
    earlier_commits: Floats
    periods: Floats


def score(model: Model, timeline: Timeline, since: float) -> Scored:
    commits = [commit for commit in timeline.settled_by(timeline.times[-1]) if timeline.time_of(commit) >= since]
    changes = timeline.changes_of(commits)
    table = timeline.table_of(changes)
    periods = np.array([(timeline.time_of(change.commit) - since) // PERIOD for change in changes])
    risks = np.zeros(len(changes))
    for period in np.unique(periods):
        support = timeline.table_of(timeline.support_at(since + period * PERIOD))
        risks[periods == period] = learner.risks_of(model, table.take(periods == period).without_labels(), support)
    lines, earlier = np.array([(change.lines, change.function_position) for change in changes], np.float64).T
    return Scored([change.commit for change in changes], table.labels, risks, lines, earlier, periods)


def by_commit(scored: Scored, commits: Sequence[Commit]) -> list[float]:
    """The AUC of the summed risks, and that of the lines added to product code."""
    risks, labels = dict.fromkeys(commits, 0.0), dict.fromkeys(commits, 0.0)
    for commit, risk, label in zip(scored.commits, scored.risks, scored.labels, strict=True):
        risks[commit] += risk
        labels[commit] = max(labels[commit], label)
    added = [sum(change.added for change in commit.changes if is_product(change.path)) for commit in commits]
    return [auc(np.array([*labels.values()]), np.array(scores, np.float64)) for scores in ([*risks.values()], added)]


def found_in_first_lines(scored: Scored, groups: Floats) -> list[float]:
    """For each of `ORDERS`, the share of later-fixed changes that lie in the first fifth of their group's lines."""
    tie_breaker = np.random.default_rng(0).random(len(groups))
    shares = []
    for urgency in (scored.risks / scored.lines, scored.lines, -scored.lines, scored.earlier_commits):
        order, found = np.lexsort((tie_breaker, -urgency)), 0.0
        for group in np.unique(groups):
            rows = order[groups[order] == group]
            is_reviewed = scored.lines[rows].cumsum() <= REVIEWED_SHARE * scored.lines[rows].sum()
            found += scored.labels[rows[is_reviewed]].sum()
        shares.append(found / scored.labels.sum())
    return shares


def models_for(timelines: Sequence[Timeline], folds: int, until: float) -> list[Model]:
    if not folds:
        return [load_model(learner.SHIPPED)] * len(timelines)
    tables = [timeline.training_table(until) for timeline in timelines]
    usable = [(at % folds, table) for at, table in enumerate(tables) if table.labels.sum() >= FEWEST_DEFECTIVE]
    models = [meta_train([table for its, table in usable if its != fold], learner.NAME) for fold in range(folds)]
    return [models[at % folds] for at in range(len(timelines))]


def print_with_mean(title: str, header: Sequence[str], rows: dict[str, list[float]]) -> None:
    rows = rows | {"Mean": np.mean(list(rows.values()), axis=0).tolist()}
    print_table(title, ("Repository", *header), ([name, *row] for name, row in rows.items()))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("repositories", type=Path, nargs="+")
    parser.add_argument("--since", type=moment_of, default=UNTIL, metavar="YYYY-MM-DD")
    parser.add_argument("--folds", type=int, default=0)
    options = parser.parse_args()
    histories = {folder.resolve().name: open_repository(folder).history for folder in options.repositories}
    timelines = [Timeline(name, lineage_of(history.commits), history.times) for name, history in histories.items()]
    models = models_for(timelines, options.folds, options.since)

    counts, commit_rows, pooled, by_period = {}, {}, {}, {}
    for timeline, model in with_progress(list(zip(timelines, models, strict=True)), "Scoring"):
        name, scored = timeline.name, score(model, timeline, options.since)
        end = timeline.times[-1] - HORIZON
        commits = [
            c for c in histories[name].commits if c.edited_modules and options.since <= timeline.time_of(c) <= end
        ]
        counts[name] = [
            len(commits),
            len(scored.labels),
            int(scored.labels.sum()),
            scored.labels.mean(),
            scored.risks.mean(),
        ]
        commit_rows[name] = by_commit(scored, commits) + by_commit(scored, list(dict.fromkeys(scored.commits)))
        pooled[name] = found_in_first_lines(scored, np.zeros(len(scored.labels)))
        by_period[name] = found_in_first_lines(scored, scored.periods)
    print_with_mean("Tested on", ("Commits", "Changed functions", "Later fixed", "Share fixed", "Mean risk"), counts)
    header = ("fedrak", "Lines added", "fedrak, code commits", "Lines added, code commits")
    print_with_mean("AUC by commit", header, commit_rows)
    print_with_mean("Later-fixed changes in the first 20% of the lines", ORDERS, pooled)
    print_with_mean("The same, with each quarter reviewed by itself", ORDERS, by_period)


if __name__ == "__main__":
    main()
