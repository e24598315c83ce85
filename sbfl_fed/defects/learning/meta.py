"""ECFML's federated meta-training (Algorithm 1): clients send query gradients, and the server averages them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from sbfl_fed.defects.learning.learners import DEFAULT_LEARNER, NO_ROWS, Indices, Task, learner_named
from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.tables.table import Floats, Table

SUPPORT_ROWS = 20
QUERY_ROWS = 256
MOMENTUM = 0.9
BOOST = 5  # smoothed gradients allow longer steps, which then shrink to nothing by the last round


def client_step(task: Task, labelled: Indices, weights: Floats, rng: np.random.Generator) -> Floats:
    """Draw disjoint support and query sets (Eq. 1–2), and return the query gradient.

    Half of the episodes have no support set, since many projects come with no labels.
    """
    rows = rng.choice(labelled, min(len(labelled), SUPPORT_ROWS + QUERY_ROWS), replace=False)
    support = min(SUPPORT_ROWS, len(rows) // 4) if rng.integers(2) else 0
    return task.query_gradient(weights, rows[:support], rows[support:])


def episode_gradient(model: Model, table: Table, rng: np.random.Generator) -> Floats:
    """`client_step` from this table's rows alone; zeros unless it has both classes."""
    if not table.has_both_classes:
        return np.zeros_like(model.weights)
    return client_step(learner_named(model.learner).task(model, table), table.labelled, model.weights, rng)


def server_step(model: Model, gradient: Floats, clients: int, rate: float) -> Model:
    """Descend along the mean gradient of so many clients. The more there are, the less the prior counts."""
    slope = gradient + learner_named(model.learner).penalty_gradient(model) / clients
    return model.with_weights(model.weights - rate * slope)


def training_rounds(
    model: Model,
    tables: Sequence[Table],
    rounds: int,
    seed: int = 0,
    release: Callable[[Floats], Floats] = lambda gradient: gradient,
) -> Iterator[Model]:
    """The model after each round, with each table as one client. `release` is applied to all that a client sends."""
    learner, rng = learner_named(model.learner), np.random.default_rng(seed)
    clients = [(learner.task(model, table), table.labelled) for table in tables]
    projects = {table.fingerprint: PurePath(table.source).stem for table in tables}
    model = replace(model, trained_on=model.trained_on | projects)
    velocity = np.zeros_like(model.weights)
    for done in range(rounds):
        mean = np.mean([release(client_step(task, rows, model.weights, rng)) for task, rows in clients], axis=0)
        velocity = MOMENTUM * velocity + (1 - MOMENTUM) * mean
        model = server_step(model, velocity, len(clients), BOOST * learner.RATE * (1 - done / rounds))
        yield model


def meta_train(
    tables: Sequence[Table],
    learner: str = DEFAULT_LEARNER,
    rounds: int | None = None,
    seed: int = 0,
    on_round: Callable[[int, int], None] = lambda done, total: None,
) -> Model:
    """Train from untrained weights."""
    for table in tables:
        table.require_both_classes()
    model = learner_named(learner).untrained([metric for table in tables for metric in table.metrics], seed)
    rounds = (rounds or learner_named(learner).ROUNDS) if tables else 0
    for done, trained in enumerate(training_rounds(model, tables, rounds, seed), 1):
        model = trained
        on_round(done, rounds)
    return model


def unadapted_scores(model: Model, table: Table) -> Floats:
    """Score each row, higher for riskier. No label is read, so these compare two models fairly on held-back rows."""
    task = learner_named(model.learner).task(model, table)
    return task.fine_tune(model.weights, NO_ROWS)(task.ranked)
