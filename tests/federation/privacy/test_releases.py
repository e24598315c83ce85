"""An audit: tell neighbouring data sets apart from many releases, and turn the success into a lower bound on ε."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.federation import audit as federation_audit
from sbfl_fed.federation.privacy.laplace import GRID
from sbfl_fed.federation.privacy.releases import (
    deal,
    draw_threshold_noise,
    ready_count,
    release_episodes,
    release_records,
    split_budget,
)
from sbfl_fed.federation.privacy.voting import concordance, release_votes


@pytest.mark.parametrize("audit", ["audit_records", "audit_episodes", "audit_votes", "audit_threshold"])
def test_the_worst_neighbours_stay_within_epsilon_and_too_little_noise_is_caught(audit):
    assert getattr(federation_audit, audit)(1.0, trials=300, confidence=1 - 1e-6) <= 1.0
    assert getattr(federation_audit, audit)(60.0, trials=200, confidence=1 - 1e-6) > 1.0


def test_the_sum_gets_nine_tenths_of_epsilon_and_episodes_twice_the_noise():
    zeros, scale = np.zeros((1, 10_000)), 1 / (0.9 * 4.2)
    assert np.abs(release_records(zeros, 1.0, split_budget(1, 4.2)).total).mean() == pytest.approx(scale, rel=0.06)
    by_episode = release_episodes(16, lambda episodes: zeros, 16, 1, 1.0, split_budget(16, 4.2))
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
    release = release_records(np.array([[4.0, 0.0], [0.0, -0.5]]), 1.0, split_budget(2, math.inf))
    assert (release.total.tolist(), release.count) == ([1.0, -0.5], 2)


def test_a_huge_table_makes_larger_episodes_not_more():
    release = release_episodes(
        10_000, lambda episodes: np.ones((len(episodes), 1)), 16, 50, 1.0, split_budget(10_000, math.inf)
    )
    assert (release.total.tolist(), release.count) == ([50.0], 50)


def test_after_a_threshold_the_sum_gets_eight_tenths_of_epsilon():
    release = release_records(np.zeros((1, 10_000)), 1.0, split_budget(1, 4.2, count=30))
    assert np.abs(release.total).mean() == pytest.approx(1 / (0.8 * 4.2), rel=0.05)
    assert release.count == 30


def test_no_number_of_records_decides_for_certain_whether_they_leave():
    def share_ready(waiting):
        return np.mean([ready_count(waiting, 24, draw_threshold_noise(4.2), 4.2) is not None for _ in range(200)])

    assert share_ready(0) < 0.02 < 0.2 < share_ready(23) and share_ready(24) < 0.8 < 0.98 < share_ready(60)


rows = st.lists(st.tuples(st.sampled_from([0.0, 1.0, 2.0, math.nan]), st.booleans()), min_size=1, max_size=12)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(rows)
def test_a_columns_score_counts_its_pairs_and_one_row_moves_it_by_at_most_the_grid(rows):
    values, labels = np.array(rows).T
    signs = np.sign(values[labels == 1, None] - values[None, labels == 0])
    [score], [without_first] = concordance(values[:, None], labels), concordance(values[1:, None], labels[1:])
    assert score == pytest.approx(np.nansum(signs) * GRID / len(rows), abs=1)
    assert abs(score - without_first) <= GRID + 1


def test_votes_go_up_or_down_to_the_column_that_tells_the_classes_apart():
    values = np.random.default_rng(0).normal(size=(1000, 5))
    for sign in (1, -1):
        release = release_votes(values, (sign * values[:, 2] > 0.5).astype(float), split_budget(1000, 4.2))
        assert (release.total / release.count).tolist() == [0, 0, sign, 0, 0]
