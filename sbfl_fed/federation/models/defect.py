"""The defect model in the federation: members run ECFML's client step, and the server descends."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from sbfl_fed.defects.learning.compact import parameters_of
from sbfl_fed.defects.learning.meta import episode_gradient, unadapted_scores
from sbfl_fed.defects.learning.model import Model, load_model, save_model, team_model_path
from sbfl_fed.defects.learning.scores import auc
from sbfl_fed.defects.mining.repository import open_repository
from sbfl_fed.defects.tables.reading import read_table
from sbfl_fed.defects.tables.table import Table
from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.aggregation import Descent, slowing
from sbfl_fed.federation.arrays import Named, flatten
from sbfl_fed.federation.models.interface import Chosen, FederatedModel, Records, Sources
from sbfl_fed.federation.models.rows import identify_rows
from sbfl_fed.federation.privacy.laplace import Floats, Integers
from sbfl_fed.federation.privacy.ledger import Marks
from sbfl_fed.federation.privacy.releases import release_episodes

EPISODE_ROWS = 16
MOST_EPISODES = 2000  # past this the noise is negligible, and more of them only take time
CLIP = 0.5
SIGNAL = 0.01
RATE = 18.0
TRAIT_RATE = 1 / 8  # of `RATE`: a trait's weight moves every column at once
COMMON_SHARE = 0.8
JUDGING_ROWS = 5  # of each class

shipped = cache(load_model)


def start() -> Named:
    return {name: np.array([weight]) for name, weight in zip(shipped().names, shipped().weights, strict=True)}


def as_model(weights: Named) -> Model:
    return Model(shipped().learner, np.concatenate(list(weights.values())), tuple(weights), shipped().trained_on)


def step(weights: Named, gradient: Floats, version: int) -> Floats:
    rates = np.array([TRAIT_RATE if name.startswith("trait:") else 1.0 for name in weights])
    # `meta.server_step` also pulls towards untrained weights, which at this rate would erase the shipped ones.
    return np.asarray(flatten(weights, weights) - slowing(version) * RATE * rates * gradient)


def shared_names(metrics: tuple[str, ...]) -> list[str]:
    """Every value sent takes a share of the noise, so each column speaks through its most specific public weight."""
    known, names = set(shipped().names), set()
    for metric in metrics:
        names.update([name for name in parameters_of([metric]) if name in known and not name.startswith("trait:")][-1:])
    return sorted(names) or [name for name in parameters_of(()) if name in known]


def sharpen(gradients: Floats) -> Floats:
    """Spends each episode's whole clipping bound, and most of it on the columns that stand out from the rest.

    What all columns have in common mostly rescales the risks, and small values cannot outgrow the noise.
    """
    distinct = gradients - COMMON_SHARE * gradients.mean(axis=1, keepdims=True)
    squared = distinct * np.abs(distinct)
    return np.asarray(CLIP * squared / np.maximum(np.abs(squared).sum(axis=1, keepdims=True), 1e-300))


@dataclass(frozen=True, eq=False)
class Rows:
    table: Table
    identities: Marks
    as_of: float

    @classmethod
    def of(cls, table: Table, as_of: float, first_paths: Mapping[str, str] = {}) -> "Rows":
        """The labelled rows. Of those with one mark only the first counts, or that record would be spent many times."""
        table = table.take(table.labelled)
        identities = identify_rows(table, first_paths)
        first = np.unique(identities[0], return_index=True)[1]
        return cls(table.take(first), identities[:, first], as_of)

    @property
    def marks(self) -> Marks:
        return np.asarray(self.identities[0])

    def release(self, weights: Named, chosen: Chosen, epsilon: float) -> tuple[Named, int]:
        model, table, rng = as_model(weights), self.table.take(chosen), np.random.default_rng()
        names = shared_names(table.metrics)
        columns = [model.names.index(name) for name in names]

        def gradients_of(episodes: list[Integers]) -> Floats:
            gradients = np.array([episode_gradient(model, table.take(rows), rng)[columns] for rows in episodes])
            return sharpen(gradients) if math.isfinite(epsilon) else gradients

        release = release_episodes(len(table), gradients_of, EPISODE_ROWS, MOST_EPISODES, CLIP, epsilon)
        return dict(zip(names, release.total[:, None], strict=True)), release.count

    def personalise(self, weights: Named, chosen: Chosen) -> Named:
        """`fedrak predict` adapts to the project's labels each time it runs."""
        return weights

    def suffice(self, chosen: Chosen) -> bool:
        return bool(np.bincount(self.table.labels[chosen].astype(np.intp), minlength=2).min() >= JUDGING_ROWS)

    def quality(self, path: Path | None, chosen: Chosen) -> float:
        if not self.table.take(chosen).has_both_classes:
            return math.nan
        scores = unadapted_scores(load_model(path) if path else shipped(), self.table)
        return auc(self.table.labels[chosen], scores[chosen])


def gather(sources: Sources) -> Records | None:
    if sources.table and not sources.table.is_dir():
        table = read_table(sources.table, sources.label)
        table.require_both_classes()
        return Rows.of(table, math.inf)
    try:
        with sources.progress("Reading history") as progress:
            repository = open_repository(sources.table or sources.state.root, progress)
            table = repository.labelled()
    except FedrakError as error:  # a member may well bring faults alone
        sources.say(f"defect: no rows ({error})")
        return None
    if repository.history.shallow:
        sources.say("defect: no rows (this clone is shallow; `git fetch --unshallow` brings the history to learn from)")
    elif not table.has_both_classes:
        sources.say("defect: no rows (the history does not yet have both fixed and unfixed modules)")
    else:
        return Rows.of(table, repository.history.times[repository.head], repository.first_paths())
    return None


def write(weights: Named, path: Path) -> None:
    save_model(as_model(weights), path)


DEFECT = FederatedModel(
    name="defect",
    noun="row",
    measure="AUC",
    fewest=4,
    shares_marks=False,
    descent=Descent(CLIP, 2, SIGNAL, step, records_per_count=EPISODE_ROWS),
    start=start,
    gather=gather,
    path=team_model_path,
    write=write,
    is_modest=lambda path: True,  # a team's own metrics rightly move far, and a checkout has history to check with
)
