import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from sbfl_fed.federation.privacy.laplace import GRID, add_noise, clip_to_grid, noised_sum
from sbfl_fed.federation.privacy.releases import split_budget


@settings(derandomize=True, deadline=None)
@given(arrays(np.float64, st.tuples(st.integers(0, 5), st.integers(1, 60))), st.floats(1e-3, 1e3))
def test_no_gradient_exceeds_the_bound_whatever_it_holds(gradients, clip):
    assert (np.abs(clip_to_grid(gradients, clip)).sum(axis=1) <= GRID).all()


def test_short_gradients_pass_and_long_ones_keep_their_direction():
    total = noised_sum(np.array([[0.5, -0.25], [30.0, 10.0], [np.nan, 1.0]]), 2.0, math.inf)
    assert total == pytest.approx([0.5 + 1.5, -0.25 + 0.5], abs=1e-5)


@pytest.mark.parametrize("sensitivity", [1, 2])
def test_the_noise_is_laplace_at_the_derived_scale(sensitivity):
    noise = noised_sum(np.zeros((1, 10_000)), 3.0, 4.2, sensitivity=sensitivity)
    scale = sensitivity * 3.0 / 4.2
    assert stats.kstest(noise, stats.laplace(scale=scale).cdf).pvalue > 1e-9
    assert np.abs(noise).mean() == pytest.approx(scale, rel=0.07)


def test_seeding_numpy_does_not_fix_the_noise():
    draws = []
    for _ in range(2):
        np.random.seed(0)
        draws.append(noised_sum(np.zeros((1, 8)), 1.0, 4.2).tolist())
    assert draws[0] != draws[1]


def test_a_count_is_noised_and_stays_positive():
    counts = [split_budget(1, 4.2).count for _ in range(100)]
    assert min(counts) == 1 < max(counts)


@pytest.mark.parametrize("epsilon", [0.0, -1.0, math.nan])
def test_a_meaningless_epsilon_is_refused(epsilon):
    with pytest.raises(ValueError, match="epsilon"):
        add_noise(np.zeros(1, dtype=np.int64), 1, epsilon)
