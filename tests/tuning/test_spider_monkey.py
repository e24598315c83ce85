import numpy as np
import pytest

from sbfl_fed.tuning.spider_monkey import Parameters, Swarm, minimize


def sphere(x):
    return (x**2).sum(axis=1)


def rastrigin(x):
    return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)


def ackley(x):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1))) - np.exp(np.cos(2 * np.pi * x).mean(axis=1))


def rosenbrock(x):
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


LOW, HIGH = np.full(8, -4.0), np.full(8, 6.0)  # off centre, so that drifting to the middle gains nothing


@pytest.mark.parametrize(("function", "goal"), [(sphere, 1e-12), (rastrigin, 1e-4), (ackley, 1e-6), (rosenbrock, 2)])
def test_finds_the_minimum_of_standard_functions_where_random_search_does_not(function, goal):
    position, cost = minimize(function, LOW, HIGH, 40_000)
    assert cost == function(position[None])[0] < goal
    assert function(np.random.default_rng(0).uniform(LOW, HIGH, (40_000, 8))).min() > 1 + goal


def test_is_seeded_bounded_and_never_worse_than_its_start():
    first, again, other = (minimize(sphere, LOW + 5, HIGH, 500, seed=seed)[0] for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any() and (first >= 1).all()
    assert minimize(rastrigin, LOW, HIGH, 100, start=np.zeros(8))[1] == 0


def test_a_stalled_swarm_splits_then_merges_and_a_stalled_group_scatters():
    swarm = Swarm(lambda x: np.ones(len(x)), LOW, HIGH, 0, Parameters(12, 3, local_patience=0, global_patience=0))
    counts = []
    for _ in range(4):
        swarm.learn_global_leader()
        swarm.decide_globally()
        counts.append(swarm.groups.max() + 1)
    assert counts == [2, 3, 1, 2]
    before = swarm.positions.copy()
    swarm.learn_local_leaders()
    swarm.decide_locally(0.1)
    assert (swarm.positions != before).any(axis=1).all()
