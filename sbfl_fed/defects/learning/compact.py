"""The compact learner: a weighted sum of each metric's rank within its project.

A column's weight has three meta-learnt parts: one from its traits, one from what its name means, and one for that very
name. So tables with different metrics train together, and a metric never seen before still gets a weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sbfl_fed.defects.learning.columns import TRAITS, ranks, traits
from sbfl_fed.defects.learning.learners import Indices, Scorer
from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.learning.odds import class_shares, log_odds, rate_of_defects, sigmoid
from sbfl_fed.defects.mining.repository import METRICS
from sbfl_fed.defects.tables.table import Floats, Table
from sbfl_fed.defects.tables.vocabulary import MEANINGS, letters_and_digits, meaning_of
from sbfl_fed.errors import InputError

ROUNDS = 200
RATE = 0.3
PENALTY = 0.25

# How far each part may stray from its prior.
TRAIT_SCALE, MEANING_SCALE, METRIC_SCALE = 0.7, 0.15, 0.7
# Untrained, every column counts alike and size counts more. The published tables say little about history, so the
# well-known effects are stated here: fixes and changes foretell defects, while age and a long rest do not.
PRIOR = {
    "trait:any": 1.5,
    "trait:size": 1.0,
    "meaning:earlier fixes": 1.5,
    "meaning:changes": 1.5,
    "meaning:staleness": -1.0,
    "meaning:ownership": -0.5,
    "meaning:age": -0.5,
    "meaning:maintainability": -0.5,
    # For the columns of `fedrak metrics`. In ten Python repositories, recent history told more than all of it.
    "metric:recentcommits": 0.1,
    "metric:commits": -0.1,
    "metric:earlierfixes": -0.2,
    "metric:dayssincechange": -0.1,
    "metric:agedays": -0.05,
    "metric:commentlines": 0.2,
    "metric:maxcomplexity": 0.1,
}
SUPPORT_VARIANCE = 0.01  # of the change that a project's own labels make to a column's weight
NEWTON_STEPS = 4


def parameters_of(metrics: Sequence[str]) -> list[str]:
    """The names of the weights that a table with this header can affect."""
    meanings = {meaning_of(metric) for metric in metrics}
    return [
        *(f"trait:{trait}" for trait in TRAITS),
        *(f"meaning:{meaning}" for meaning in MEANINGS if meaning in meanings),
        *sorted({f"metric:{letters_and_digits(metric)}" for metric in metrics}),
    ]


def untrained(metrics: Sequence[str] = (), seed: int = 0) -> Model:
    """Make the starting weights. A repository's metrics always have some, which a team can then learn together."""
    meanings = (f"meaning:{meaning}" for meaning in MEANINGS)
    names = tuple(dict.fromkeys([*parameters_of(()), *meanings, *parameters_of([*metrics, *METRICS])]))
    return Model("compact", prior(names), names)


def prior(names: Sequence[str]) -> Floats:
    return np.array([PRIOR.get(name, 0.0) for name in names])


def penalty_gradient(model: Model) -> Floats:
    return PENALTY * (model.weights - prior(model.names))


def task(model: Model, table: Table) -> "CompactTask":
    """Rank the table's values, and work out how much each of the model's weights adds to each column's."""
    if not model.names:
        raise InputError("the model does not name its weights, as a compact one must. Train it again.")
    ranked = ranks(table.values)
    described = traits(table, ranked)
    varies = described[:, 0]
    parts = {f"trait:{name}": TRAIT_SCALE * described[:, at] / max(varies.sum(), 1) for at, name in enumerate(TRAITS)}
    meanings = np.array([meaning_of(metric) or "" for metric in table.metrics])
    for meaning in set(meanings) - {""}:
        alike = varies * (meanings == meaning)
        parts[f"meaning:{meaning}"] = MEANING_SCALE * alike / np.sqrt(max(alike.sum(), 1))
    for metric, column in zip(table.metrics, np.diag(varies), strict=True):
        parts.setdefault(f"metric:{letters_and_digits(metric)}", METRIC_SCALE * column)
    absent = np.zeros(len(varies))
    return CompactTask(ranked, np.array([parts.get(name, absent) for name in model.names]).T, table.labels)


def weighted_sum(column_weights: Floats, offset: Floats, ranked: Floats) -> Floats:
    return ranked @ column_weights + offset


@dataclass(frozen=True, eq=False)
class CompactTask:
    ranked: Floats  # rows × columns
    mixing: Floats  # columns × weights
    labels: Floats

    def column_weights(self, weights: Floats, support: Indices) -> Floats:
        """Logistic regression on the support set, held close to the meta-learnt weights."""
        start = self.mixing @ weights
        if len(set(self.labels[support])) < 2:
            return start
        inputs, labels = np.column_stack([self.ranked[support], np.ones(len(support))]), self.labels[support]
        centre = np.append(start, log_odds(labels.mean()))
        precision = np.append(np.full(len(start), 1 / SUPPORT_VARIANCE), 0.1)
        fitted = centre
        for _ in range(NEWTON_STEPS):
            chance = sigmoid(inputs @ fitted)
            slope = inputs.T @ (chance - labels) + precision * (fitted - centre)
            # The floor on the curvature keeps a step from overshooting where the start is confidently wrong.
            curvature = (inputs.T * np.maximum(chance * (1 - chance), 0.1)) @ inputs + np.diag(precision)
            fitted = fitted - np.linalg.solve(curvature, slope)
        return fitted[:-1]

    def fine_tune(self, weights: Floats, support: Indices) -> Scorer:
        prior_scorer = partial(weighted_sum, self.mixing @ weights, log_odds(rate_of_defects(self.labels[support])))
        if not len(support):
            return prior_scorer
        from sbfl_fed.defects.learning.residuals import with_residuals  # SciPy is slow to import

        relevance = np.abs(self.column_weights(weights, support))
        return with_residuals(prior_scorer, self.ranked[support], self.labels[support], relevance)

    def query_gradient(self, weights: Floats, support: Indices, query: Indices) -> Floats:
        """Differentiate the query set's loss. Its classes weigh the same, so the defect rate teaches nothing."""
        labels = self.labels[query]
        shares = class_shares(labels)
        inputs = self.ranked[query] - shares @ self.ranked[query]
        errors = shares * (sigmoid(inputs @ self.column_weights(weights, support)) - labels)
        return np.asarray(errors @ inputs @ self.mixing)
