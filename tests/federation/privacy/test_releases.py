"""An audit: tell neighbouring data sets apart from many releases, and turn the success into a lower bound on ε."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.federation import audit as federation_audit
from sbfl_fed.federation.privacy.releases import deal, release_episodes, release_records


@pytest.mark.parametrize("audit", ["audit_records", "audit_episodes"])
def test_the_worst_neighbours_stay_within_epsilon_and_too_little_noise_is_caught(audit):
    assert getattr(federation_audit, audit)(1.0, trials=600, confidence=1 - 1e-6) <= 1.0
    assert getattr(federation_audit, audit)(20.0, trials=300, confidence=1 - 1e-6) > 1.0


def test_the_sum_gets_nine_tenths_of_epsilon_and_episodes_twice_the_noise():
    zeros, scale = np.zeros((1, 10_000)), 1 / (0.9 * 4.2)
    assert np.abs(release_records(zeros, 1.0, 4.2).total).mean() == pytest.approx(scale, rel=0.06)
    by_episode = release_episodes(16, lambda episodes: zeros, 16, 1, 1.0, 4.2)
    assert np.abs(by_episode.total).mean() == pytest.approx(2 * scale, rel=0.06)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 200), st.integers(1, 30))
def test_every_row_is_in_exactly_one_episode(rows, episodes):
    dealt = deal(rows, episodes, np.random.default_rng(0))
    assert len(dealt) == episodes
    assert sorted(np.concatenate(dealt)) == list(range(rows))


def test_rows_choose_their_episodes_independently():
    rng = np.random.default_rng(0)
    together = [any(len(episode) == 2 for episode in deal(2, 2, rng)) for _ in range(2000)]
    assert np.mean(together) == pytest.approx(0.5, abs=0.05)


def test_without_privacy_a_release_is_the_clipped_sum():
    release = release_records(np.array([[4.0, 0.0], [0.0, -0.5]]), 1.0, math.inf)
    assert (release.total.tolist(), release.count) == ([1.0, -0.5], 2)


def test_a_huge_table_makes_larger_episodes_not_more():
    release = release_episodes(10_000, lambda episodes: np.ones((len(episodes), 1)), 16, 50, 1.0, math.inf)
    assert (release.total.tolist(), release.count) == ([50.0], 50)
