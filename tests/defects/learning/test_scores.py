import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from defect_samples import sample_table
from sbfl_fed.defects.learning.evaluation import Design, evaluate_all
from sbfl_fed.defects.learning.meta import meta_train
from sbfl_fed.defects.learning.scores import measures, recall_at_effort, roc_curve
from sbfl_fed.defects.learning.trials import split
from sbfl_fed.defects.results import FALSE_ALARMS


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 5)), max_size=30))
def test_measures_agree_with_scikit_learn(rows):
    labels, risks = np.array([(0, 2), (1, 3), *rows], dtype=float).T
    flagged = risks > 2
    ours = measures(labels, risks, flagged, None)
    specificity, sensitivity = metrics.recall_score(labels, flagged, average=None)
    assert ours == pytest.approx(
        {
            "auc": metrics.roc_auc_score(labels, risks),
            "g_mean": (sensitivity * specificity) ** 0.5,
            "mcc": metrics.matthews_corrcoef(labels, flagged),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "accuracy": metrics.accuracy_score(labels, flagged),
            "f1": metrics.f1_score(labels, flagged),
        }
    )
    assert roc_curve(labels, risks, FALSE_ALARMS).mean() == pytest.approx(ours["auc"], abs=0.02)


def test_effort_goes_to_the_highest_risk_per_line():
    labels, risks, lines = np.array([[1, 0.9, 70], [1, 0.5, 10], [0, 0.4, 10], [1, 0.1, 10]]).T
    assert recall_at_effort(labels, risks, lines) == pytest.approx(1 / 3)


@pytest.mark.parametrize(("known", "size"), [(2, 2), (20, 20), (None, 100), (500, 100)])
def test_a_split_is_a_partition_with_both_classes_on_each_side(known, size):
    table = sample_table()
    support, test = split(table, known, np.random.default_rng(0))
    assert len(support) == size
    assert sorted([*support, *test]) == list(range(len(table)))
    assert table.take(support).has_both_classes
    assert table.take(test).has_both_classes


def test_no_method_scores_on_random_labels_even_if_the_model_has_seen_them():
    names = ("loc", *(f"noise{at}" for at in range(60)))
    table = sample_table(120, metrics=names)
    np.random.default_rng(0).shuffle(table.labels)
    for design in (Design(labels=0), Design(splits=2)):
        (evaluation,) = evaluate_all(meta_train([table]), [table], design, lambda *_: None)
        assert "untrained weights" in evaluation.notes[1]
        for method in evaluation.methods.values():
            mean, low, high = method.measures["auc"]
            assert low < mean < min(high, 0.65)
