import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from known_faults import TELLING, made_up_faults
from sbfl_fed.errors import InputError
from sbfl_fed.project.state import State
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.tuning import store
from sbfl_fed.tuning.adoption import try_tuning
from sbfl_fed.tuning.batch import Batch
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.gradient import fault_gradients, fit_calibration, shares
from sbfl_fed.tuning.quality import found_within, reciprocal_ranks
from sbfl_fed.tuning.search import search_weights
from sbfl_fed.tuning.store import keep_fault, load_faults, stored_faults
from sbfl_fed.tuning.training import Examples, train_weights

UNTRAINED = np.zeros(len(NAMES))


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([0.2, 0.5]), st.booleans()), min_size=1, max_size=5))
def test_ties_count_as_the_average_over_every_order(rows):
    rows = [(rows[0][0], True), *rows[1:]]
    orders = [sorted(order, key=lambda row: -row[0]) for order in itertools.permutations(rows)]
    ranks = np.array([[faulty for _, faulty in order].index(True) + 1 for order in orders])
    fault = Fault("", np.zeros((len(rows), 1)), *map(np.array, zip(*rows, strict=True)))
    assert found_within([fault], np.zeros(1))[0, :3] == pytest.approx([np.mean(ranks <= n) for n in (1, 2, 3)])
    assert reciprocal_ranks([fault], np.zeros(1))[0] == pytest.approx(np.mean(1 / ranks))


def test_gradients_match_finite_differences():
    faults, vector = made_up_faults(3), np.linspace(-1, 1, len(NAMES))
    for index in (0, TELLING):
        nudge = np.eye(len(NAMES))[index] * 0.01
        ahead, behind = (-np.log(shares(Batch(faults), vector + sign * nudge)[1]) for sign in (1, -1))
        assert fault_gradients(faults, vector)[:, index] == pytest.approx((ahead - behind) / 0.02, abs=1e-3)


def test_training_finds_the_signal_that_marks_faults_it_has_not_seen():
    vector, unseen = train_weights(Examples(made_up_faults(60))), made_up_faults(40, seed=1)
    assert np.argmax(vector) == TELLING
    assert reciprocal_ranks(unseen, vector).mean() > 0.95 > 0.4 > reciprocal_ranks(unseen, UNTRAINED).mean()


def test_the_search_alone_improves_rank_quality():
    faults = made_up_faults(40)
    found = search_weights(faults, UNTRAINED, np.arange(len(NAMES)) == TELLING)
    assert reciprocal_ranks(faults, found).mean() > reciprocal_ranks(faults, UNTRAINED).mean() + 0.2


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.ones(5) / 2, 2000)
    lists = [(row**2 / (row**2).sum(), np.arange(5) == rng.choice(5, p=row)) for row in chances]
    assert fit_calibration(lists)[0] == pytest.approx(0.5, abs=0.11)


@pytest.mark.parametrize("telling", [True, False])
def test_tuned_weights_are_kept_only_if_they_rank_held_back_faults_better(telling):
    assert try_tuning(UNTRAINED, made_up_faults(25, telling=telling), [], lambda *_: None).is_better == telling


def test_real_faults_overrule_seeded_ones():
    real, seeded = made_up_faults(8, telling=False), made_up_faults(30, seed=1)
    misleading = [fault._replace(faulty=np.roll(fault.faulty, 1)) for fault in made_up_faults(8)]
    assert len(try_tuning(UNTRAINED, real, seeded, lambda *_: None).before) == 8
    assert not try_tuning(UNTRAINED, misleading, seeded, lambda *_: None).is_better


def test_the_newest_stored_faults_come_back_once_each(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_FAULTS", 3)
    state, faults = State(tmp_path), made_up_faults(4)
    for fault in [*faults, faults[2]]:
        keep_fault(state, fault)
    loaded = load_faults(state)
    assert [fault.id for fault in loaded] == [fault.id for fault in faults[1:]]
    assert loaded[0].values == pytest.approx(faults[1].values) and (loaded[0].faulty == faults[1].faulty).all()
    stored_faults(state)[-1].write_bytes(b"rubbish")
    with pytest.raises(InputError, match=r"\.npz is damaged"):
        load_faults(state)
