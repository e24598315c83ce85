"""ECFML's meta-learner: its lightweight MobileViT (Table 1), with 75,069 parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from sbfl_fed.defects.learning.columns import ranks, sample_rows
from sbfl_fed.defects.learning.learners import Indices, Scorer
from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.learning.odds import class_shares, log_odds, rate_of_defects
from sbfl_fed.defects.tables.table import Floats, Table
from sbfl_fed.defects.tables.vocabulary import MEANINGS, meaning_of
from sbfl_fed.errors import InputError

ROUNDS = 30
RATE = 0.06
SUPPORT_RATE = 0.01  # α in Eq. 6
FINE_TUNING_STEPS = 5
SIDE = 5
BATCH = 512


class Block(nn.Module):
    """Two convolutions, stitched to the block's input by a 1×1 shortcut."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
            nn.BatchNorm2d(outputs, momentum=1.0),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs, momentum=1.0),
        )
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(self.body(features) + self.shortcut(features))


def new_network(seed: int = 0) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return nn.Sequential(
            nn.Conv2d(1, 3, 3, padding=1, bias=False),
            Block(3, 16, stride=2),
            Block(16, 32, stride=2),
            Block(32, 64, stride=1),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(64, 2),
        )


def untrained(metrics: Sequence[str] = (), seed: int = 0) -> Model:
    return Model("mobilevit", flat(list(new_network(seed).parameters())))


@cache
def parameter_count() -> int:
    return len(untrained().weights)


def penalty_gradient(model: Model) -> Floats:
    return np.zeros_like(model.weights)


def flat(tensors: Sequence[Tensor]) -> Floats:
    return np.asarray(parameters_to_vector(tensors).detach().numpy(), dtype=np.float64)


def pixels_of(metrics: Sequence[str]) -> Floats:
    """Averages the columns into 25 pixels, each meaning always in the same one. Unknown metrics share out the rest."""
    places = {meaning: at * SIDE**2 // len(MEANINGS) for at, meaning in enumerate(MEANINGS)}
    known = [places.get(meaning_of(metric) or "") for metric in metrics]
    free = [pixel for pixel in range(SIDE**2) if pixel not in known] or [0]
    spare = iter(free * len(metrics))
    pixels = np.eye(SIDE**2)[[next(spare) if pixel is None else pixel for pixel in known]]
    return np.asarray(pixels / np.maximum(pixels.sum(axis=0), 1))


def task(model: Model, table: Table) -> "MobileViTTask":
    if len(model.weights) != parameter_count():
        raise InputError(
            f"the model has {len(model.weights):,} weights, which is not MobileViT's number. Train it again."
        )
    return MobileViTTask(ranks(table.values), pixels_of(table.metrics), table.labels, new_network())


@dataclass(frozen=True, eq=False)
class MobileViTTask:
    ranked: Floats
    pixels: Floats  # columns × 25
    labels: Floats
    network: nn.Module  # reused from one episode to the next

    def images(self, ranked: Floats) -> Tensor:
        return torch.tensor(ranked @ self.pixels, dtype=torch.float32).view(-1, 1, SIDE, SIDE)

    def gradient(self, network: nn.Module, rows: Indices) -> tuple[Tensor, ...]:
        """Of the cross-entropy (Eq. 4 and 5), with the two classes weighted equally."""
        labels = self.labels[rows]
        logits = network(self.images(self.ranked[rows]))
        losses = nn.functional.cross_entropy(logits, torch.tensor(labels, dtype=torch.long), reduction="none")
        loss = losses @ torch.tensor(class_shares(labels), dtype=torch.float32)
        return torch.autograd.grad(loss, list(network.parameters()))

    def adapt(self, network: nn.Module, weights: Floats, batches: Sequence[Indices]) -> nn.Module:
        """One step of gradient descent for each batch."""
        vector_to_parameters(torch.tensor(weights, dtype=torch.float32), network.parameters())
        for rows in filter(len, batches):
            for parameter, slope in zip(network.parameters(), self.gradient(network, rows), strict=True):
                parameter.data.sub_(slope, alpha=SUPPORT_RATE)
        return network

    def query_gradient(self, weights: Floats, support: Indices, query: Indices) -> Floats:
        return flat(self.gradient(self.adapt(self.network, weights, [support]), query))

    def fine_tune(self, weights: Floats, support: Indices) -> Scorer:
        rng = np.random.default_rng(0)
        steps = FINE_TUNING_STEPS * (1 + min(len(support), BATCH) // 100)
        network = self.adapt(new_network(), weights, [rng.permutation(support)[:BATCH] for _ in range(steps)])
        with torch.no_grad():  # batch normalisation takes this project's statistics
            network(self.images(self.ranked[sample_rows(len(self.ranked), 4 * BATCH)]))
        network.eval()
        return partial(self.scores, network, log_odds(rate_of_defects(self.labels[support])))

    def scores(self, network: nn.Module, offset: Floats, ranked: Floats) -> Floats:
        with torch.no_grad():
            logits = torch.cat([network(batch) for batch in torch.split(self.images(ranked), BATCH)])
        return np.asarray((logits[:, 1] - logits[:, 0]).double().numpy() + offset)
