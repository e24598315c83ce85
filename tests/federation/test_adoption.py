import numpy as np
import pytest

from federation.teams import keep_faults, write_table
from sbfl_fed.defects.tables.reading import read_table
from sbfl_fed.federation.member.adoption import WeightFiles, consider
from sbfl_fed.federation.models.defect import DEFECT, Rows, shared_names
from sbfl_fed.federation.models.interface import Sources
from sbfl_fed.federation.models.ranking import RANKING
from sbfl_fed.project.state import State
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.ranking.weights import load_weights, project_weights


def believing(model, name, weight):
    return model.align({name: [weight]})


GOOD, FAIR, BAD = (believing(DEFECT, "metric:cbo", weight) for weight in (20.0, 1.0, -20.0))


@pytest.fixture
def files(tmp_path):
    return WeightFiles(State(tmp_path), DEFECT)


@pytest.fixture
def rows(tmp_path):
    return Rows.of(read_table(write_table(tmp_path / "t.csv", 0)))


def test_only_weights_that_are_no_worse_on_held_back_rows_are_adopted(files, rows):
    assert "not adopted: it is worse here" in consider(files, BAD, rows)
    assert not files.in_use.exists()
    assert "in use (AUC" in consider(files, GOOD, rows)
    adopted = files.in_use.read_bytes()
    assert "not adopted" in consider(files, FAIR, rows)
    assert files.in_use.read_bytes() == adopted
    assert "in use (AUC" in consider(files, GOOD, rows)


def test_unchecked_weights_are_withdrawn_once_there_is_data_against_them(files, rows):
    assert "unchecked: too little data" in consider(files, BAD, None)
    assert files.from_team()
    consider(files, BAD, rows)
    assert not files.in_use.exists()


def test_a_little_data_can_still_speak_against_the_team(files, rows):
    few = Rows.of(rows.table.take(np.arange(16)))
    assert "does worse on the little there is" in consider(files, BAD, few)
    assert not files.in_use.exists()


def test_a_projects_own_weights_are_never_displaced_unchecked_and_always_come_back(files, rows):
    DEFECT.write(FAIR, files.in_use)
    own = files.in_use.read_bytes()
    assert "not adopted: too little data" in consider(files, GOOD, None)
    for weight in (3.0, 20.0):
        assert "in use" in consider(files, believing(DEFECT, "metric:cbo", weight), rows)
    assert files.in_use.read_bytes() != own
    files.go_back()
    assert files.in_use.read_bytes() == own


def test_ranking_weights_are_personalised_and_judged_on_held_back_faults(tmp_path):
    state = State(keep_faults(tmp_path, range(40), tell=NAMES[1]))
    files, faults = WeightFiles(state, RANKING), RANKING.gather(Sources(state))
    assert "in use (mean reciprocal rank" in consider(files, RANKING.start(), faults)
    assert load_weights(state.ranking_weights).signals[NAMES[1]] > load_weights().signals.get(NAMES[1], 0) + 0.5
    assert "it is worse here" in consider(files, believing(RANKING, NAMES[1], -500.0), faults)


def test_ranking_weights_far_from_the_shipped_ones_are_not_taken_on_trust(tmp_path):
    files, shipped = WeightFiles(State(tmp_path), RANKING), load_weights()
    near, far = (believing(RANKING, NAMES[1], shipped.signals.get(NAMES[1], 0) + step) for step in (1.9, 2.1))
    assert "too far from the shipped weights" in consider(files, far, None)
    assert not files.in_use.exists()
    assert "in use unchecked" in consider(files, near, None)
    assert project_weights(files.state).calibration == shipped.calibration
    RANKING.write(far, files.in_use)
    assert not project_weights(files.state).calibration


def test_columns_speak_through_public_names_only():
    assert shared_names(("CBO", "our secret churn")) == ["meaning:churn", "metric:cbo"]
    assert {name.partition(":")[0] for name in shared_names(("xyzzy",))} == {"trait"}
