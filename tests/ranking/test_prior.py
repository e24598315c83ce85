import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from projects import Project
from sbfl_fed.errors import InputError
from sbfl_fed.localize import rank_run
from sbfl_fed.ranking.attention import attend, attention
from sbfl_fed.ranking.contrast import Contrast
from sbfl_fed.ranking.paper import perturb
from sbfl_fed.ranking.scaling import min_max
from sbfl_fed.ranking.selection import select_features, separation
from sbfl_fed.ranking.signals import NAMES, SIGNALS, measure_signals
from sbfl_fed.ranking.weights import Weights, load_weights, save_weights
from sbfl_fed.runs.archive import load_run
from sbfl_fed.spectra.of_run import spectrum_of_run

TEXT = """
def slug(text):
    text = text.strip()  # strip
    text = text.replace(" ", "_")  # separator
    return text.lower()

def shout(text):
    return text.upper()  # shout

def first(items):
    count = len(items)
    return items[count]  # index
"""

TESTS = """
import pytest
from text import first, shout, slug
def test_slug():
    assert shout("a") == "A"
    assert slug("a b") == "a-b"
def test_lower(): assert slug("A") == "a"
@pytest.mark.parametrize("size", range(1, 41))
def test_first(size): assert first([1] * size) == 1
"""
SLUG = ["test_text.py::test_slug"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("text")).write({"text.py": TEXT, "test_text.py": TESTS})
    project.run("--tb=no")
    return load_run(project.root / ".fedrak/last-run.zip")


def lines(suspects, count=100):
    return [suspect.place.line for suspect in suspects.top(count)]


def test_one_failure_is_not_hidden_by_forty_with_another_cause(run):
    ranking = rank_run(run)
    assert [(len(group.tests), lines(group.suspects, 1)) for group in ranking.groups] == [(40, [11]), (1, [3])]
    assert set(lines(ranking.suspects, 2)) == {11, 3}
    assert "IndexError came from this line" in ranking.groups[0].suspects.top(1)[0].reasons


def test_what_only_a_passing_assertion_ran_falls_although_ochiai_puts_it_first(run):
    assert lines(rank_run(run, "ochiai", SLUG).suspects)[0] == 7
    assert lines(rank_run(run, "fedrak", SLUG).suspects)[-1] == 7


def test_untrained_weights_rank_exactly_as_ochiai_does(run):
    untrained, classic = rank_run(run, "fedrak", SLUG, Weights()).suspects, rank_run(run, "ochiai", SLUG).suspects
    assert [(s.rank, s.place, s.probability) for s in untrained] == [(s.rank, s.place, None) for s in classic]


def test_contributions_multiply_out_to_the_scores(run):
    suspects, classic = (
        rank_run(run, tests=SLUG).suspects,
        {s.place: s.score for s in rank_run(run, "ochiai", SLUG).suspects},
    )
    rebuilt = [classic[s.place] * np.prod([part.factor for part in suspects.contributions(s)]) for s in suspects]
    assert np.divide(rebuilt, sum(rebuilt)) == pytest.approx([s.score for s in suspects], rel=0.03)
    assert 0.9 < sum(s.probability for s in suspects) < 1


def test_every_signal_is_scaled_named_once_and_has_words(run):
    recording = spectrum_of_run(run._replace(changed={"text.py": 1 << 3}, changed_since="v1"))
    evidence = Contrast(recording.spectrum, recording).evidence()
    values = measure_signals(evidence)
    assert ((values >= 0) & (values <= 1)).all() and len(set(NAMES)) == len(NAMES)
    assert all(signal.describe(evidence, 0) for signal in SIGNALS)


def test_shared_words_are_the_failures_own_and_not_pytests(project, monkeypatch):
    for name in ("CI", "BUILD_NUMBER"):  # with either, pytest never truncates
        monkeypatch.delenv(name, raising=False)
    source = """
    def rows(count):
        full_output = [f"{n}" * 9 for n in range(count)]
        path = "-".join(full_output)
        return dict(enumerate(path.split("-")))
    """
    tests = """
    from pathlib import Path
    from table import rows
    def test_many():
        where = Path("-")
        assert rows(30) == {n: where.name for n in range(30)}
    """
    project.write({"table.py": source, "test_table.py": tests}).run()
    run = load_run(project.root / ".fedrak/last-run.zip")
    assert "Full output truncated" in run.failing[0].failure.message
    short = run.failing[0].failure._replace(message="assert {} == {}\n  ...Full output truncated (9 lines hidden)")
    recording = spectrum_of_run(run._replace(results=[run.failing[0]._replace(failure=short)]))
    evidence = Contrast(recording.spectrum, recording).evidence()
    words, punctuation = (SIGNALS[NAMES.index(name)] for name in ("message_in_statement", "shares_punctuation"))
    assert words.measure(evidence)[0] == 0
    assert words.describe(evidence, 1) == 'it shares "path" with the type of a value in the test'
    assert punctuation.describe(evidence, 1) == "its strings share `-` with the test's input"


def test_a_recent_edit_decides_a_close_call_but_does_not_bury_a_strong_suspect(run):
    edited = run._replace(changed={"text.py": 1 << 2}, changed_since="v1")
    [first] = rank_run(edited, tests=SLUG).suspects.top(1)
    assert (first.place.line, first.reasons[0]) == (2, "at or beside an edit made since v1")
    unrelated = rank_run(run._replace(changed={"text.py": 1 << 10}, changed_since="v1"))
    assert 11 in lines(unrelated.groups[0].suspects, 2)


def test_the_papers_formula_is_seeded_and_follows_its_equations(run):
    assert list(rank_run(run, "fedrak-paper").suspects) == list(rank_run(run, "fedrak-paper").suspects)

    class Highest:
        def uniform(self, low, high, size):
            return np.full(size, high)

    updated = perturb(np.array([0.2, 0.8]), np.array([0.4, 0.8]), Highest())
    assert updated == pytest.approx([0.2 + 0.1 + 0.3 - 0.1, 0.8 - 0.7])


def test_attention_is_the_scaled_softmax_and_finds_related_words():
    assert attention(np.array([[2.0, 0, 0, 0]]), np.eye(4)[:2])[0] == pytest.approx([np.e / (1 + np.e), 1 / (1 + np.e)])
    near, shares = attend(["escap", "timpani"], ["escap", "escaper", "time", "width"])
    weights = dict(zip(near, shares[0], strict=True))
    assert weights["escap"] > 0.9 > weights["escaper"] > 10 * weights["time"] and "width" not in weights
    assert shares[1].sum() < 0.2


def test_gaussian_selection_keeps_what_separates_the_classes():
    rng = np.random.default_rng(0)
    labels = rng.random(40_000) < 0.3
    noise = rng.normal(size=(len(labels), 3))
    values = np.column_stack([noise[:, 0] + 2 * labels, noise[:, 1] * (1 + labels), noise[:, 2], np.ones(len(labels))])
    assert separation(values, labels)[0] == pytest.approx(0.6827, abs=0.01)
    assert select_features(values, labels).tolist() == [True, True, False, False]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(-1000, 1000), min_size=1))
def test_min_max_scaling_keeps_order_within_0_and_1(numbers):
    scaled = min_max(np.array(numbers, float))
    assert (scaled.min(), scaled.max()) == (0, len(set(numbers)) > 1)
    assert np.argsort(scaled, kind="stable").tolist() == np.argsort(numbers, kind="stable").tolist()


def test_the_shipped_weights_name_known_signals_and_their_projects():
    shipped = load_weights()
    assert {*shipped.signals, *shipped.deep} <= set(NAMES) and len(shipped.trained_on) > 30


@pytest.mark.parametrize(
    "damage", [{"signals": {"size": float("nan")}}, {"signals": [1]}, {"calibration": {"plain": 1}}]
)
def test_damaged_weights_are_refused_by_name(tmp_path, damage):
    save_weights(load_weights(), path := tmp_path / "weights.json")
    assert load_weights(path) == load_weights()
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(InputError, match=r"weights\.json does not hold ranking weights"):
        load_weights(path)
