import numpy as np
import pytest

from defect_samples import Repo
from sbfl_fed.defects.changes import learner
from sbfl_fed.defects.changes.features import FEATURE_NAMES, open_timeline
from sbfl_fed.defects.learning.meta import meta_train
from sbfl_fed.defects.learning.model import load_model
from sbfl_fed.defects.learning.scores import auc
from sbfl_fed.defects.tables.table import Table

TOTAL = "def total(items):\n    net = sum(items)\n    tax = net * 0.2\n    fee = 3\n    return net + tax + fee\n"


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.rewrite("Start", {"a.py": TOTAL.replace("    fee = 3\n", "")})
    repo.rewrite("Charge a fee", {"a.py": TOTAL})
    return repo


def blamed(repo):
    """The subjects of the commits whose changes are labelled defective."""
    timeline = open_timeline(repo.folder)
    changes = timeline.changes_of(timeline.commits)
    return [change.commit.subject for change, label in zip(changes, timeline.labels_of(changes), strict=True) if label]


def test_a_fix_blames_the_commit_that_wrote_its_line(repo):
    repo.rewrite("Raise the tax", {"a.py": TOTAL.replace("0.2", "0.3")})
    repo.rewrite("Fix the fee", {"a.py": TOTAL.replace("0.2", "0.3").replace("= 3", "= 4")})
    assert blamed(repo) == ["Charge a fee"]


def test_blame_passes_through_reformatting_renaming_and_moving(repo):
    reformatted = TOTAL.replace("    ", "  ").replace("fee = 3", "fee=3")
    repo.rewrite("Reformat", {"a.py": reformatted})
    moved = reformatted.replace("def total", "def gross")
    repo.rewrite("Move", {"a.py": "x = 1\n", "b.py": "import a, os, sys\n" * 30 + moved})
    repo.rewrite("Fix the fee", {"b.py": "import a, os, sys\n" * 30 + moved.replace("=3", "=4")})
    assert blamed(repo) == ["Charge a fee"]


def test_a_fix_after_more_than_a_year_or_on_the_same_branch_blames_nothing(repo):
    repo.git("switch", "-c", "side")
    repo.rewrite("Add b", {"b.py": "x = 1\n"})
    repo.rewrite("Fix b", {"b.py": "x = 2\n"})
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "side", "-m", "Merge")
    repo.rewrite("Fix the fee", {"a.py": TOTAL.replace("= 3", "= 4")}, days=400)
    assert blamed(repo) == []


def test_later_commits_change_no_feature_and_no_settled_label(repo):
    repo.rewrite("Fix the fee", {"a.py": TOTAL.replace("= 3", "= 4")})
    repo.commit("Wait", {"c.py": "x = 1\n"}, days=400)
    timeline = open_timeline(repo.folder)
    before = timeline.training_table()
    repo.rewrite("Fix the tax and the fee", {"a.py": TOTAL.replace("0.2", "0.3")}, days=400)
    after = open_timeline(repo.folder).training_table(until=timeline.times[-1])
    assert before.labels.tolist() == after.labels.tolist() == [0, 1, 0]
    np.testing.assert_array_equal(before.values, after.values)


def client(seed, rate):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(600, len(FEATURE_NAMES)))
    labels = rng.random(600) < 1 / (1 + np.exp(-2 * values[:, 0] - rate))
    return Table(f"r{seed}", np.arange(600).astype(object), FEATURE_NAMES, values, labels.astype(float))


def test_meta_training_learns_the_cause_and_a_repositorys_own_labels_set_its_rate():
    model = meta_train([client(1, -3), client(2, -4)], learner.NAME, rounds=100)
    new, support = client(3, -1), client(4, -1)
    unadapted, adapted = (learner.risks_of(model, new, rows) for rows in (support.take(support.labels > 1), support))
    assert auc(new.labels, unadapted) > 0.8
    assert unadapted.mean() < 0.2
    assert adapted.mean() == pytest.approx(new.labels.mean(), abs=0.06)


def test_the_shipped_weights_fit_the_features():
    shipped = load_model(learner.SHIPPED)
    assert shipped.names == learner.WEIGHT_NAMES
    assert len(shipped.trained_on) >= 10
