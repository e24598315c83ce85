"""Spider Monkey Optimization (Bansal, Sharma, Jadon and Clerc 2014), a whole phase at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sbfl_fed.spectra.spectrum import Indices, Values

Objective = Callable[[Values], Values]
"""The cost of each row."""


class Parameters(NamedTuple):
    monkeys: int = 40
    max_groups: int = 4
    local_patience: int = 60  # rounds without a better local leader before its group scatters
    global_patience: int = 15  # rounds without a better global leader before the swarm splits or merges
    first_perturbation: float = 0.1
    last_perturbation: float = 0.4


class Swarm:
    def __init__(
        self,
        objective: Objective,
        low: Values,
        high: Values,
        seed: int,
        parameters: Parameters,
        start: Values | None = None,
    ) -> None:
        self._objective, self._low, self._high, self._parameters = objective, low, high, parameters
        self._rng = np.random.default_rng(seed)
        self.evaluations = 0
        self._local_stalls: Indices
        self.groups: Indices
        self.positions = self._rng.uniform(low, high, (parameters.monkeys, len(low)))
        if start is not None:
            self.positions[0] = start
        self.costs = self._evaluate(self.positions)
        self.best = self.positions[0].copy()
        self.best_cost = np.inf
        self._global_stalls = 0
        self._regroup(1)
        self.learn_global_leader()

    def follow_local_leaders(self, perturbation: float) -> None:
        """Local leader phase: towards the group's leader, and towards or away from a group mate."""
        everyone = np.arange(len(self.positions))
        moves = self._moves(everyone, self._leaders[self.groups])
        self._keep_better(everyone, self.positions + moves * (self._rng.random(moves.shape) >= perturbation))

    def follow_global_leader(self) -> None:
        """Global leader phase: fitter monkeys get more turns, each in one dimension."""
        fitness = np.where(self.costs >= 0, 1 / (1 + np.abs(self.costs)), 1 + np.abs(self.costs))
        chances = 0.9 * fitness / fitness.max() + 0.1
        turns = len(self.positions)
        while turns:
            movers = np.flatnonzero(self._rng.random(len(chances)) < chances)[:turns]
            dimension = self._rng.integers(len(self._low), size=(len(movers), 1)) == np.arange(len(self._low))
            self._keep_better(movers, self.positions[movers] + self._moves(movers, self.best) * dimension)
            turns -= len(movers)

    def learn_global_leader(self) -> None:
        fittest = int(np.argmin(self.costs))
        self._global_stalls += 1
        if self.costs[fittest] < self.best_cost:
            self.best, self.best_cost = self.positions[fittest].copy(), float(self.costs[fittest])
            self._global_stalls = 0

    def learn_local_leaders(self) -> None:
        fittest = np.lexsort((self.costs, self.groups))[self._first_members]
        improved = self.costs[fittest] < self._leader_costs
        self._leaders[improved] = self.positions[fittest[improved]]
        self._leader_costs[improved] = self.costs[fittest[improved]]
        self._local_stalls = np.where(improved, 0, self._local_stalls + 1)

    def decide_locally(self, perturbation: float) -> None:
        """A stalled group starts afresh, or moves towards the global leader and away from its own."""
        stalled = self._local_stalls > self._parameters.local_patience
        movers = np.flatnonzero(stalled[self.groups])
        if len(movers):
            here = self.positions[movers]
            pull, push, choice = self._rng.random((3, *here.shape))
            steered = here + pull * (self.best - here) + push * (here - self._leaders[self.groups[movers]])
            fresh = self._rng.uniform(self._low, self._high, here.shape)
            self.positions[movers] = np.clip(np.where(choice >= perturbation, fresh, steered), self._low, self._high)
            self.costs[movers] = self._evaluate(self.positions[movers])
            self._local_stalls[stalled], self._leader_costs[stalled] = 0, np.inf
            self.learn_local_leaders()

    def decide_globally(self) -> None:
        """A stalled swarm splits into one group more (fission), and at the most groups merges again (fusion)."""
        if self._global_stalls > self._parameters.global_patience:
            self._global_stalls = 0
            self._regroup(len(self._leaders) % self._parameters.max_groups + 1)

    def _regroup(self, count: int) -> None:
        self.groups = np.arange(len(self.positions)) * count // len(self.positions)
        self._first_members = np.searchsorted(self.groups, np.arange(count))
        self._group_sizes = np.bincount(self.groups)
        self._leaders, self._leader_costs = np.zeros((count, len(self._low))), np.full(count, np.inf)
        self._local_stalls = np.zeros(count, int)
        self.learn_local_leaders()

    def _moves(self, movers: Indices, leaders: Values) -> Values:
        """Draw a step towards each mover's leader, plus one towards or away from a random mate in its group."""
        first: Indices = self._first_members[self.groups[movers]]
        size: Indices = self._group_sizes[self.groups[movers]]
        mates = (first + (movers - first + self._rng.integers(1, np.maximum(size, 2))) % size).astype(np.intp)
        here = self.positions[movers]
        pull, sway = self._rng.random(here.shape), self._rng.uniform(-1, 1, here.shape)
        moves: Values = pull * (leaders - here) + sway * (self.positions[mates] - here)
        return moves

    def _keep_better(self, movers: Indices, tried: Values) -> None:
        tried = np.clip(tried, self._low, self._high)
        costs = self._evaluate(tried)
        better = costs < self.costs[movers]
        self.positions[movers[better]], self.costs[movers[better]] = tried[better], costs[better]

    def _evaluate(self, positions: Values) -> Values:
        self.evaluations += len(positions)
        return self._objective(positions)


def minimize(
    objective: Objective,
    low: Values,
    high: Values,
    evaluations: int,
    *,
    seed: int = 0,
    start: Values | None = None,
    parameters: Parameters = Parameters(),  # noqa: B008
) -> tuple[Values, float]:
    """The best position found between `low` and `high`, and its cost. It is never worse than `start`."""
    swarm = Swarm(objective, low, high, seed, parameters, start)
    while swarm.evaluations < evaluations:
        progress = swarm.evaluations / evaluations
        first, last = parameters.first_perturbation, parameters.last_perturbation
        perturbation = first + progress * (last - first)
        swarm.follow_local_leaders(perturbation)
        swarm.follow_global_leader()
        swarm.learn_global_leader()
        swarm.learn_local_leaders()
        swarm.decide_locally(perturbation)
        swarm.decide_globally()
    return swarm.best, swarm.best_cost
