"""The defect model in the federation.

Members run ECFML's client step, and the server descends. They train the weights of the metrics that the team has
declared, or else of those that the shipped model knows. For declared metrics, a member with few rows sends votes.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from sbfl_fed.defects.learning.compact import parameters_of
from sbfl_fed.defects.learning.meta import episode_gradient, unadapted_scores
from sbfl_fed.defects.learning.model import Model, load_model, save_model, team_model_path
from sbfl_fed.defects.learning.scores import auc
from sbfl_fed.defects.mining.repository import Repository, open_repository
from sbfl_fed.defects.tables.labels import without_outcomes
from sbfl_fed.defects.tables.reading import metric_names, read_table
from sbfl_fed.defects.tables.table import Table
from sbfl_fed.defects.tables.vocabulary import letters_and_digits
from sbfl_fed.errors import FedrakError, InputError
from sbfl_fed.federation.aggregation import Descent, slowing
from sbfl_fed.federation.arrays import Floats, Named, flatten
from sbfl_fed.federation.models.history import independent_table
from sbfl_fed.federation.models.interface import FederatedModel, Records, Sources
from sbfl_fed.federation.models.rows import identify_modules, identify_rows
from sbfl_fed.federation.privacy.laplace import Integers
from sbfl_fed.federation.privacy.ledger import Chosen, Identities, Marks
from sbfl_fed.federation.privacy.releases import Budget, Release, release_episodes, split_budget
from sbfl_fed.federation.privacy.voting import VOTES, release_votes
from sbfl_fed.federation.protocol import LONGEST_METRIC, MOST_METRICS
from sbfl_fed.wording import first_few, plural

BATCH = 24
JUDGING_ROWS = 5  # of each class

EPISODE_ROWS = 16
MOST_EPISODES = 2000  # past this the noise is negligible, and more of them only take time
CLIP = 0.5
SIGNAL = 0.01
RATE = 18.0
TRAIT_RATE = 1 / 8  # of `RATE`: a trait's weight moves every column at once
COMMON_SHARE = 0.8

# For a team's declared metrics, an update is a direction of about unit length in L1, times its number of rows.
GRADIENT_ROWS = 400  # with fewer, noise drowns a gradient, and the member votes instead
GRADIENT_SCALE = 2.0
DECLARED_STEP = 8.0  # how far a first, fully trusted round moves the weights, in L1
DECLARED_SIGNAL = 0.012  # at the default ε, this gives an update of 32 rows half of full trust
FEWEST_DECLARED = 2  # metrics that a table must share with the team, for a vote to be a choice

GAIN_EPISODE_ROWS = 20
MOST_GAIN_EPISODES = 200
GAIN_CLIP = 0.2  # of one episode's difference in AUC

shipped = cache(load_model)


def start() -> Named:
    return {name: np.array([weight]) for name, weight in zip(shipped().names, shipped().weights, strict=True)}


def as_model(weights: Named) -> Model:
    return replace(shipped(), weights=np.concatenate(list(weights.values())), names=tuple(weights))


def step(weights: Named, gradient: Floats, version: int) -> Floats:
    """Descends along the gradient, without the pull towards untrained weights that would erase the shipped ones."""
    rates = np.array([TRAIT_RATE if name.startswith("trait:") else 1.0 for name in weights])
    return np.asarray(flatten(weights, weights) - slowing(version) * RATE * rates * gradient)


def weight_name(metric: str) -> str:
    return f"metric:{letters_and_digits(metric)}"


def shared_names(metrics: tuple[str, ...]) -> list[str]:
    """The most specific shipped weight of each column. Every value sent takes a share of the noise, so no more."""
    known, names = set(shipped().names), set()
    for metric in metrics:
        own = [name for name in parameters_of([metric]) if name in known and not name.startswith("trait:")]
        if own:
            names.add(own[-1])
    return sorted(names) or [name for name in parameters_of(()) if name in known]


def sharpen(gradients: Floats) -> Floats:
    """Spends each episode's whole clipping bound, and most of it on the columns that stand out from the rest.

    What all columns have in common mostly rescales the risks, and small values cannot outgrow the noise.
    """
    distinct = gradients - COMMON_SHARE * gradients.mean(axis=1, keepdims=True)
    squared = distinct * np.abs(distinct)
    return np.asarray(CLIP * squared / np.maximum(np.abs(squared).sum(axis=1, keepdims=True), 1e-300))


def release_gradients(model: Model, table: Table, names: list[str], budget: Budget) -> Release:
    """The noised sum, over episodes of the table's rows, of the gradient of the named weights."""
    columns, rng = [model.names.index(name) for name in names], np.random.default_rng()

    def gradients_of(episodes: list[Integers]) -> Floats:
        gradients = np.array([episode_gradient(model, table.take(rows), rng)[columns] for rows in episodes])
        return sharpen(gradients) if math.isfinite(budget.epsilon) else gradients

    return release_episodes(len(table), gradients_of, EPISODE_ROWS, MOST_EPISODES, CLIP, budget)


@dataclass(frozen=True, eq=False)
class Rows:
    table: Table
    identities: Identities
    declared: tuple[str, ...] = ()  # the weights of the team's own metrics

    @classmethod
    def of(cls, table: Table, identities: Identities | None = None) -> "Rows":
        """The table's labelled rows. Of those with one mark only the first is kept, since they are one record."""
        identities = identities or identify_rows(table)
        _, first = np.unique(identities.marks[table.labelled], return_index=True)
        kept = table.labelled[first]
        return cls(table.take(kept), identities.take(kept))

    @property
    def marks(self) -> Marks:
        return self.identities.marks

    def for_team(self, metrics: list[str]) -> "Rows | None":
        declared = tuple(dict.fromkeys(map(weight_name, metrics)))
        shared = set(declared) & set(map(weight_name, self.table.metrics))
        if declared and len(shared) < FEWEST_DECLARED:
            return None
        return replace(self, declared=declared)

    def release(self, weights: Named, chosen: Chosen, epsilon: float, count: int | None = None) -> tuple[Named, int]:
        table = self.table.take(chosen)
        budget = split_budget(len(table), epsilon, count)
        if not self.declared:
            names = shared_names(table.metrics)
            release = release_gradients(as_model(weights), table, names, budget)
            return dict(zip(names, release.total[:, None], strict=True)), release.count

        column_of = {weight_name(metric): column for column, metric in enumerate(table.metrics)}
        names = [name for name in self.declared if name in column_of]
        if budget.count < GRADIENT_ROWS:
            votes = release_votes(table.values[:, [column_of[name] for name in names]], table.labels, budget)
            direction = 0.0 - votes.total / votes.count  # the server steps against it, as against a gradient
        else:
            gradients = release_gradients(as_model(weights), table, names, budget)
            direction = GRADIENT_SCALE * gradients.total / gradients.count
        return dict(zip(names, budget.count * direction[:, None], strict=True)), budget.count

    def release_gain(self, weights: Named, chosen: Chosen, epsilon: float, count: int | None = None) -> Release:
        model, table = as_model(weights), self.table.take(chosen)

        def gain_on(episode: Table) -> float:
            if not episode.has_both_classes:
                return 0.0
            team, alone = (auc(episode.labels, unadapted_scores(each, episode)) for each in (model, shipped()))
            return team - alone

        def gains_of(episodes: list[Integers]) -> Floats:
            return np.array([[gain_on(table.take(rows))] for rows in episodes])

        budget = split_budget(len(table), epsilon, count)
        return release_episodes(len(table), gains_of, GAIN_EPISODE_ROWS, MOST_GAIN_EPISODES, GAIN_CLIP, budget)

    def personalise(self, weights: Named, chosen: Chosen) -> Named:
        """Returns the weights as they are, since `fedrak predict` adapts to the project's labels each time it runs."""
        return weights

    def suffice(self, chosen: Chosen) -> bool:
        return bool(np.bincount(self.table.labels[chosen].astype(np.intp), minlength=2).min() >= JUDGING_ROWS)

    def quality(self, path: Path | None, chosen: Chosen) -> float:
        if not self.table.take(chosen).has_both_classes:
            return math.nan
        scores = unadapted_scores(load_model(path) if path else shipped(), self.table)
        return auc(self.table.labels[chosen], scores[chosen])


def gather(sources: Sources) -> Records | None:
    """Reads the table, or else the history. What the labels say has no part in whether there are rows."""
    if sources.table and not sources.table.is_dir():
        # Leaving out a column for its values would let one row change all the others, so that is for the user to do.
        table = read_table(sources.table, sources.label, keep_outcomes=True)
        if not len(table.labelled):
            table.require_both_classes()  # raises the error that names the remedy
        if outcomes := without_outcomes(table).outcomes:
            sources.say(f"defect: take {first_few(outcomes, 5)} out of the table, since that gives the labels away")
        rows: Rows | None = Rows.of(table)
    else:
        rows = gather_history(sources)
    if rows and not rows.table.has_both_classes:
        only = "defective" if rows.table.labels.any() else "clean"
        sources.say(f"defect: every row is labelled {only}, so these rows would teach the team nothing")
    return rows


def gather_history(sources: Sources) -> Rows | None:
    try:
        with sources.progress("Reading history") as progress:
            repository = open_repository(sources.table or sources.state.root, progress, write_cache=sources.write_cache)
            if repository.history.shallow:
                raise FedrakError("this clone is shallow; `git fetch --unshallow` brings the history to learn from")
            rows = history_rows(repository, time.time())
    except FedrakError as error:  # a member may well bring faults alone
        sources.say(f"defect: no rows ({error})")
        return None
    if not len(rows.table):
        sources.say("defect: no rows (a module becomes one when it is a year old)")
        return None
    return rows


def history_rows(repository: Repository, now: float) -> Rows:
    table = independent_table(repository, now)
    return Rows.of(table, identify_modules(table, repository.first_paths()))


def write(weights: Named, path: Path) -> None:
    save_model(as_model(weights), path)


DEFECT = FederatedModel(
    name="defect",
    noun="row",
    describe=lambda count: "one sum of gradients",
    measure="AUC",
    batch=BATCH,
    gain_sensitivity=2 * GAIN_CLIP,
    descent=Descent(CLIP, 2, SIGNAL, step),
    start=start,
    gather=gather,
    path=team_model_path,
    write=write,
    is_modest=lambda path: True,  # a team's own metrics rightly move far, and a checkout has history to check with
)


def declared_metrics(path: Path) -> list[str]:
    """The names of a table's metrics, for `serve --metrics`. The header alone will do."""
    metrics = list(metric_names(path))
    if not FEWEST_DECLARED <= len(metrics) <= MOST_METRICS:
        raise InputError(
            f"{path} has {plural(len(metrics), 'metric')}. Give --metrics a table with {FEWEST_DECLARED} to "
            f"{MOST_METRICS:,}."
        )
    if max(map(len, metrics)) > LONGEST_METRIC:
        raise InputError(f"{path} has a metric whose name is longer than {LONGEST_METRIC} characters. Shorten it.")
    return metrics


def with_declared_metrics(metrics: Sequence[str]) -> FederatedModel:
    """The defect model with a weight for each of a team's own metrics, which are all that members move."""
    declared = list(dict.fromkeys(map(weight_name, metrics)))

    def start_with_declared() -> Named:
        weights = start()
        return weights | {name: np.zeros(1) for name in declared if name not in weights}

    def step_declared(weights: Named, gradient: Floats, version: int) -> Floats:
        """Descends, and less far the larger the declared weights are, so later updates do not erase earlier ones."""
        learned = sum(float(np.abs(weights[name]).sum()) for name in declared)
        speed = DECLARED_STEP / (1 + learned / DECLARED_STEP) ** 2
        return np.asarray(flatten(weights, weights) - speed * gradient)

    def describe(count: int) -> str:
        return f"{VOTES} votes for the team's metrics" if count < GRADIENT_ROWS else DEFECT.describe(count)

    descent = Descent(clip=1.0, sensitivity=1, signal=DECLARED_SIGNAL, step=step_declared)
    return replace(DEFECT, describe=describe, descent=descent, start=start_with_declared)
