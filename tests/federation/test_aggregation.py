import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbfl_fed.federation.aggregation import RULES, Descent, Round
from sbfl_fed.federation.arrays import LARGEST_SUM, LARGEST_WEIGHT, flatten, from_lists, to_lists
from sbfl_fed.federation.protocol import Update

WEIGHTS = from_lists({"a": [1.0], "b": [-2.0, 3.0]})
DESCENT = Descent(100.0, 1, 1.0, lambda weights, gradient, version: flatten(weights, weights) - gradient)


def update(total, count=1, version=5, epsilon=None):
    return Update(claim="0" * 32, model="any", version=version, epsilon=epsilon, count=count, total=total)


def combine(rule, *updates, members="abcdefgh", weights=WEIGHTS):
    return to_lists(Round.gather(weights, 5, list(zip(members, updates, strict=False)), DESCENT).combine(rule))


def test_members_with_different_features_align_by_name_with_zeros():
    assert combine("mean", update({"a": [2.0]}), update({"b": [2.0, 4.0]})) == {"a": [0.0], "b": [-3.0, 1.0]}


def test_the_papers_rules_are_as_printed():
    first, second = update({"a": [1.0]}), update({"b": [2.0, 0.0]})  # alone they reach (0, -2, 3) and (1, -4, 3)
    assert combine("paper-13", first, second) == {"a": [0.5], "b": [3.0, 3.0]}
    assert combine("paper-21", first, second) == {"a": [0.5], "b": [-6.0, 7.5]}
    assert combine("paper-21", first) == {"a": [0.0], "b": [-2.0, 3.0]}


def test_stale_and_noisy_updates_move_the_weights_less():
    def moved(**fields):
        return 1 - combine("robust", update({"a": [1.0]}, **fields))["a"][0]

    assert moved(version=5) == 1
    assert moved(version=2) == 0.5
    assert 0 < moved(epsilon=1.0) < moved(epsilon=100.0) < 1


def test_a_member_that_sends_often_has_one_voice():
    up, down = update({"a": [1.0]}), update({"a": [-1.0]})
    assert combine("robust", up, up, up, down, members="aaab") == to_lists(WEIGHTS)


values = st.floats(-LARGEST_SUM, LARGEST_SUM)
wild_updates = st.builds(
    update,
    st.fixed_dictionaries(
        {"a": st.lists(values, min_size=1, max_size=1), "b": st.lists(values, min_size=2, max_size=2)}
    ),
    count=st.integers(1, 10**9),
    version=st.integers(0, 5),
    epsilon=st.none() | st.floats(0.01, 1000),
)


@settings(derandomize=True, deadline=None)
@given(wild_updates)
def test_one_wild_member_of_three_cannot_turn_or_lengthen_the_step(wild):
    honest = update({"a": [1.0]})
    step = flatten(WEIGHTS, WEIGHTS) - flatten(from_lists(combine("robust", honest, wild, honest)), WEIGHTS)
    assert step[0] >= 1 / 3 - 1e-9
    assert np.linalg.norm(step) <= 1 + 1e-9


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.sampled_from(sorted(RULES)), st.lists(wild_updates, min_size=1, max_size=4))
def test_every_rule_keeps_the_weights_usable(rule, updates):
    weights = from_lists({"a": [LARGEST_WEIGHT], "b": [-2.0, 0.0]})
    combined = from_lists(combine(rule, *updates, weights=weights))
    assert (np.abs(flatten(combined, weights)) <= LARGEST_WEIGHT).all()


def test_the_help_names_every_rule(fedrak):
    text = "".join(fedrak("serve", "--help").stdout.split())
    assert [rule for rule in RULES if rule not in text] == []


def test_the_median_ignores_an_outlier():
    assert combine("median", *(update({"a": [value]}) for value in (0.5, 1e6, 0.25)))["a"] == pytest.approx([0.5])
