"""The learner of change risk: a logistic regression, whose intercept is adapted to each repository's rate of fixes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sbfl_fed.defects.changes.features import FEATURE_NAMES
from sbfl_fed.defects.learning.learners import Indices, Scorer
from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.learning.odds import sigmoid
from sbfl_fed.defects.tables.table import Floats, Table, stack
from sbfl_fed.errors import InputError

NAME = "changes"
SHIPPED = Path(__file__).with_name("change-model.safetensors")
WEIGHT_NAMES = (*FEATURE_NAMES, "intercept")
ROUNDS = 1_500
RATE = 0.4
PENALTY = 0.005
PRIOR = np.append(np.zeros(len(FEATURE_NAMES)), -3.0)  # about one change in twenty is fixed
SHIFT_PRECISION = 10.0  # the shipped rate counts as much as about ten of a repository's own fixed changes
NEWTON_STEPS = 8


def untrained(metrics: Sequence[str] = (), seed: int = 0) -> Model:
    return Model(NAME, PRIOR, WEIGHT_NAMES)


def penalty_gradient(model: Model) -> Floats:
    return np.asarray(PENALTY * (model.weights - PRIOR))


def task(model: Model, table: Table) -> "ChangeTask":
    if table.metrics != FEATURE_NAMES:
        raise InputError(f'the learner "{NAME}" is for the changes in a repository. Use it with `predict --since`.')
    if model.names != WEIGHT_NAMES:
        raise InputError(f"this model is not one of changes. Make one with `fedrak train --learner {NAME}`.")
    return ChangeTask(np.column_stack([table.values, np.ones(len(table))]), table.labels)


@dataclass(frozen=True, eq=False)
class ChangeTask:
    ranked: Floats  # the features as they are, since they mean the same in every repository, and a column of ones
    labels: Floats

    def adapted(self, weights: Floats, support: Indices) -> Floats:
        """Shift the intercept towards the support set's rate of fixes, by Newton's method."""
        scores, shift = self.ranked[support] @ weights, 0.0
        for _ in range(NEWTON_STEPS):
            chances = sigmoid(scores + shift)
            slope = (chances - self.labels[support]).sum() + SHIFT_PRECISION * shift
            curvature = (chances * (1 - chances)).sum() + SHIFT_PRECISION
            shift -= min(max(slope / curvature, -1), 1)  # a longer step could overshoot
        return np.append(weights[:-1], weights[-1] + shift)

    def fine_tune(self, weights: Floats, support: Indices) -> Scorer:
        adapted = self.adapted(weights, support)
        return lambda rows: rows @ adapted

    def query_gradient(self, weights: Floats, support: Indices, query: Indices) -> Floats:
        errors = sigmoid(self.ranked[query] @ self.adapted(weights, support)) - self.labels[query]
        return np.asarray(errors @ self.ranked[query] / len(query))


def risks_of(model: Model, changes: Table, support: Table) -> Floats:
    """Each change's chance of a fix, given the repository's own labelled changes, of which there may be none."""
    pooled = task(model, stack([changes, support]))
    scorer = pooled.fine_tune(model.weights, len(changes) + np.arange(len(support)))
    return sigmoid(scorer(pooled.ranked[: len(changes)]))
