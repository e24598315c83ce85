from dataclasses import replace

import numpy as np
import pytest

from defect_samples import sample_table
from sbfl_fed.defects.learning import residuals
from sbfl_fed.defects.learning.model import load_model
from sbfl_fed.defects.learning.prediction import predict_table
from sbfl_fed.defects.learning.scores import auc
from sbfl_fed.errors import InputError

MODEL = load_model()


def risks(table, *training):
    return predict_table(MODEL, table, training).risks


def flipped(table, row):
    labels = table.labels.copy()
    labels[row] = 1 - labels[row]
    return replace(table, labels=labels)


def test_a_fully_labelled_table_is_predicted_as_if_it_had_no_labels():
    table = sample_table()
    np.testing.assert_array_equal(risks(table), risks(table.without_labels()))
    assert auc(table.labels, risks(table)) > 0.9


@pytest.mark.parametrize("process_rows", [residuals.PROCESS_ROWS, 40])
def test_unlabelled_rows_are_predicted_from_the_rest(monkeypatch, process_rows):
    monkeypatch.setattr(residuals, "PROCESS_ROWS", process_rows)
    table = sample_table(cause="wobble")
    assert auc(table.labels[100:], risks(table.keep_labels(np.arange(100)))[100:]) > 0.85
    assert auc(table.labels, risks(table)) < 0.7


def test_a_rows_own_label_never_affects_its_risk():
    table = sample_table(50)
    ways = [
        lambda t: risks(t.keep_labels(np.arange(25))),
        lambda t: risks(t, t),
        lambda t: risks(t.without_labels(), t.take(np.arange(25))),
        lambda t: risks(t.take(np.arange(25)).without_labels(), t),
    ]
    assert [way(flipped(table, 3))[3] for way in ways] == [way(table)[3] for way in ways]


def test_training_columns_may_differ_in_order_and_case_but_not_be_missing():
    table, training = sample_table(cause="wobble"), sample_table(50, seed=1, cause="wobble")
    reordered = replace(
        training, metrics=tuple(map(str.upper, training.metrics[::-1])), values=training.values[:, ::-1]
    )
    np.testing.assert_array_equal(risks(table, reordered), risks(table, training))
    assert auc(table.labels, risks(table, training)) > auc(table.labels, risks(table)) + 0.1
    with pytest.raises(InputError, match=r'project2\.csv do not match.*lacks "wibble"'):
        risks(table, sample_table(seed=2, metrics=("loc", "wobble", "wubble")))


def test_a_training_project_whose_modules_are_all_larger_teaches_as_well():
    table, training = sample_table(cause="wobble"), sample_table(50, seed=1, cause="wobble")
    assert auc(table.labels, risks(table, replace(training, values=1_000 * training.values))) > 0.8


def test_labels_of_one_class_are_refused():
    table = sample_table()
    with pytest.raises(InputError, match="one class only"):
        risks(table.keep_labels(table.labels == 1))
    with pytest.raises(InputError, match="one class only"):
        risks(sample_table(seed=1), table.take(table.labels == 0))


def test_the_order_of_rows_and_columns_does_not_matter():
    table = sample_table()
    mirrored = replace(table, metrics=table.metrics[::-1], values=table.values[::-1, ::-1])
    np.testing.assert_allclose(risks(mirrored)[::-1], risks(table), atol=1e-9)


@pytest.mark.parametrize("fill", [7.0, np.nan, 1e300])
@pytest.mark.parametrize("rows", [1, 140])
def test_columns_that_say_nothing_give_equal_risks_and_flag_nothing(rows, fill):
    table = replace(sample_table(rows), values=np.full((rows, 4), fill))
    prediction = predict_table(MODEL, table.keep_labels(np.arange(rows // 2)))
    assert len(set(prediction.risks[prediction.pending])) == 1
    assert 0 < prediction.risks[-1] < 1
    assert not prediction.flagged.any()


def test_reasons_name_the_metric_that_drives_the_risk():
    prediction = predict_table(MODEL, sample_table(cause="wobble"), [sample_table(seed=1, cause="wobble")])
    riskiest = prediction.order[0]
    reason = prediction.reasons(riskiest)[0]
    assert (reason.metric, reason.value) == ("wobble", prediction.table.values[riskiest, 2])
    assert reason.quantile > 0.8
