import numpy as np
import pytest

from defect_samples import sample_table
from sbfl_fed.defects.learning import compact, mobilevit
from sbfl_fed.defects.learning.learners import NO_ROWS
from sbfl_fed.defects.learning.meta import client_step, episode_gradient, meta_train, unadapted_scores
from sbfl_fed.defects.learning.odds import class_shares
from sbfl_fed.defects.learning.predictor import fine_tune
from sbfl_fed.defects.learning.scores import auc


def test_the_network_has_the_papers_number_of_parameters():
    assert len(mobilevit.untrained().weights) == 75_069


@pytest.mark.parametrize(("learner", "rounds"), [("compact", None), ("mobilevit", 12)])
def test_tables_with_different_metrics_teach_a_project_never_seen(learner, rounds):
    headers = [("loc", "churn", "lcom"), ("lcom", "wobble"), ("dit", "loc", "rfc", "lcom")]
    clients = [sample_table(100, seed, "lcom", metrics) for seed, metrics in enumerate(headers)]
    target = sample_table(seed=9, cause="lcom", metrics=("noc", "lcom", "loc", "dit"))
    model = meta_train(clients, learner, rounds)
    assert auc(target.labels, unadapted_scores(model, target)) > 0.85
    assert auc(target.labels, unadapted_scores(meta_train([], learner), target)) < 0.8
    assert auc(target.labels[50:], fine_tune(model, target.keep_labels(np.arange(50))).risks[50:]) > 0.85
    assert sorted(model.trained_on.values()) == ["project0", "project1", "project2"]


def test_the_compact_gradient_is_that_of_the_balanced_cross_entropy():
    table = sample_table(60)
    model = compact.untrained(table.metrics)
    task, shares = compact.task(model, table), class_shares(table.labels)

    def loss(weights):
        scores = task.fine_tune(weights, NO_ROWS)(task.ranked)
        return shares @ np.logaddexp(0, (1 - 2 * table.labels) * (scores - shares @ scores))

    steps = 1e-6 * np.eye(len(model.weights))
    slopes = [(loss(model.weights + step) - loss(model.weights - step)) / 2e-6 for step in steps]
    gradient = task.query_gradient(model.weights, NO_ROWS, table.labelled)
    np.testing.assert_allclose(gradient, slopes, atol=1e-7)
    assert set(np.array(model.names)[gradient != 0]) <= set(compact.parameters_of(table.metrics))


def test_support_and_query_sets_are_disjoint_labelled_rows():
    class Listing:
        def query_gradient(self, weights, support, query):
            return set(support), set(query)

    rng, labelled = np.random.default_rng(0), np.arange(0, 200, 2)
    episodes = [client_step(Listing(), labelled, None, rng) for _ in range(10)]
    assert all(not support & query and support | query == set(labelled) for support, query in episodes)
    assert {len(support) for support, _ in episodes} == {0, 20}


def test_an_episode_with_one_class_has_no_gradient():
    table = sample_table()
    assert not episode_gradient(compact.untrained(), table.take(table.labels == 1), np.random.default_rng(0)).any()
