"""Estimates what kind of cause a group of failures has, from what changed and without rerunning anything.

The model is a conditional logit: each kind that is possible gets the sum of its features' weights as its log-odds.
training/kinds.py fits the weights.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from sbfl_fed.project.files import read_document
from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.scaling import log_ochiai
from sbfl_fed.results import CauseKind, Change
from sbfl_fed.runs.changes import changes_reaching, passed_at_baseline
from sbfl_fed.runs.run import Result, Run

FORMAT = 1
SHIPPED = Path(__file__).with_name("kinds.json")
CODE_KINDS: tuple[CauseKind, ...] = ("edit", "code")  # the kinds whose cause is a line of product code
NEW_TEST_DETAILS = ("added", "new tests")

Features = dict[CauseKind, dict[str, float]]


class Circumstances(NamedTuple):
    """What the stored run says about some failing tests."""

    changes: tuple[Change, ...] = ()  # since the baseline, and able to reach the tests
    passed_before: bool = False  # they are known to have passed at the baseline
    has_suspects: bool = False
    edit_run_by_all: bool = False  # some edited statement was run by every one of them
    edit_suspicion: float = 0.0  # the highest Ochiai score of an edited statement, scaled from 0 to 1
    test_is_new: bool = False  # a test that never passed often shows an old bug


def circumstances_of(evidence: Evidence, run: Run | None) -> Circumstances:
    """`run` is as it was recorded, with the edits that `evidence` may leave out."""
    if run is None:
        return Circumstances(has_suspects=bool(len(evidence)))
    edited = evidence.marked(run.changed) > 0
    changes = changes_reaching(run, evidence.results)
    # A run that an earlier version saved marks edited statements, and lists no changes.
    unlisted = {place.file for place in compress(evidence.places, edited)} - {change.name for change in changes}
    passed_before = passed_at_baseline(run, evidence.results)
    return Circumstances(
        changes=(*(Change("edit", file) for file in sorted(unlisted)), *changes),
        passed_before=passed_before,
        has_suspects=bool(len(evidence)),
        edit_run_by_all=bool((evidence.counts.failed[edited] == evidence.counts.total_failed).any()),
        edit_suspicion=float(log_ochiai(evidence.ochiai[edited]).max(initial=0)),
        test_is_new=not passed_before and _seem_new(evidence.results, changes, run),
    )


def _seem_new(results: Sequence[Result], changes: Sequence[Change], run: Run) -> bool:
    """Whether the files of tests that are not known to have passed were changed so as to add them."""
    files = {result.node_id.partition("::")[0] for result in results}
    details = {change.detail for change in changes if change.kind == "test" and change.name in files}
    if not run.baseline_commits:  # the baseline is a saved green run, which they were not in
        return bool(details)
    return not details.isdisjoint(NEW_TEST_DETAILS)


def features_of(circumstances: Circumstances) -> Features:
    """List the kinds that are possible, each with the values of its features. `unknown` includes order and chance."""
    changed = {change.kind for change in circumstances.changes}
    passed = float(circumstances.passed_before)
    features: Features = {kind: {kind: 1.0} for kind in sorted(changed)}
    if "edit" in changed:
        features["edit"]["edit_run_by_all"] = float(circumstances.edit_run_by_all)
        features["edit"]["edit_suspicion"] = circumstances.edit_suspicion
    if "test" in changed:
        features["test"]["test_is_new"] = float(circumstances.test_is_new)
    if circumstances.has_suspects:
        features["code"] = {"code_passed_before": passed}
    without_clues = float(not changed and not passed)
    features["unknown"] = {"unknown": 1.0, "unknown_passed_before": passed, "unknown_without_clues": without_clues}
    return features


def chances_of_kinds(features: Features, weights: Mapping[str, float] | None = None) -> dict[CauseKind, float]:
    """The chance of each possible kind. They add up to 1."""
    weights = shipped_weights() if weights is None else weights
    odds = {
        kind: math.exp(sum(weights[name] * value for name, value in values.items()))
        for kind, values in features.items()
    }
    return {kind: own / sum(odds.values()) for kind, own in odds.items()}


@cache
def shipped_weights() -> Mapping[str, float]:
    weights: Mapping[str, float] = read_document(SHIPPED, FORMAT)["weights"]
    return weights
