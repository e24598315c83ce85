"""Judges one group of failures: its suspects, its cause, and the chance that the cause is no line at all."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sbfl_fed.ranking.causes import likeliest_cause, rerun_arguments
from sbfl_fed.ranking.chances import allowance_after_reruns, allowance_before_reruns, weakness, within
from sbfl_fed.ranking.contrast import Contrast
from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.formulas import FORMULAS, ochiai
from sbfl_fed.ranking.kinds import chances_of_kinds, circumstances_of, features_of
from sbfl_fed.ranking.nominations import (
    Tier,
    answered_statements,
    nominate,
    nominate_lead,
    put_first,
    undone_statements,
)
from sbfl_fed.ranking.prior import score_with_prior
from sbfl_fed.ranking.suspects import RankedSuspects, Scored
from sbfl_fed.ranking.tracebacks import failed_at_import, score_by_traceback
from sbfl_fed.ranking.weights import Weights
from sbfl_fed.results import Cause, Group
from sbfl_fed.runs.findings import Answer, Conclusion, Findings
from sbfl_fed.spectra.spectrum import Mask


class Failures(NamedTuple):
    """A group of failing tests, and what experiments concluded about it, if anything."""

    tests: Mask
    conclusion: Conclusion | None = None

    @property
    def is_flaky(self) -> bool:
        return self.conclusion is not None and self.conclusion.cause.kind == "flaky"

    @property
    def edits_cleared(self) -> bool:
        """Whether reruns showed that the recent edits to product code are not the cause."""
        if self.conclusion is None:
            return False
        cause = self.conclusion.cause
        return self.conclusion.edits_cleared or (cause.verified and cause.kind != "edit")


class Judged(NamedTuple):
    group: Group
    scored: Scored
    code_chance: float  # that the cause is a line of product code, before any cap


def group_failures(contrast: Contrast, conclusions: Collection[Conclusion]) -> list[Failures]:
    """Make a group of each conclusion's tests, and group the other failures by their spectra. Largest first."""
    tests = contrast.spectrum.tests
    numbers: dict[str, int] = {}
    for number, conclusion in enumerate(conclusions):
        for name in conclusion.tests:
            numbers.setdefault(name, number)
    concluded = np.full(len(tests), -1)
    for position in np.flatnonzero(contrast.failing).tolist():
        test = tests[position]
        concluded[position] = numbers.get(test.id, numbers.get(test.parent, -1))
    groups = [Failures(concluded == number, conclusion) for number, conclusion in enumerate(conclusions)]
    groups += map(Failures, contrast.groups(contrast.failing & (concluded < 0)))
    groups = [group for group in groups if group.tests.any()]
    return sorted(groups, key=lambda group: (-int(group.tests.sum()), int(group.tests.argmax())))


def score(evidence: Evidence, formula: str, weights: Weights) -> Scored:
    """Score the suspects by a formula, or by the traceback where no test got to run."""
    if failed_at_import(evidence):
        return score_by_traceback(evidence)
    if formula in FORMULAS or not len(evidence):
        return Scored(evidence.columns, evidence.counts, FORMULAS.get(formula, ochiai)(evidence.counts))
    if formula == "fedrak-paper":
        from sbfl_fed.ranking.paper import score_as_printed  # numpy.random is slow to import

        return score_as_printed(evidence, weights)
    return score_with_prior(evidence, weights)


class Judge:
    """Judges the groups of one spectrum."""

    def __init__(self, contrast: Contrast, formula: str, weights: Weights) -> None:
        self._contrast, self._formula, self._weights = contrast, formula, weights
        self._places = contrast.spectrum.places
        self._run = contrast.recording.run if contrast.recording else None
        self._findings = self._run.findings if self._run else Findings()

    def judge(self, failures: Failures) -> Judged:
        """Rank a group's suspects, and attach its cause and whatever else experiments found for it."""
        contrast, conclusion = self._contrast, failures.conclusion
        tests = tuple(contrast.spectrum.tests[position] for position in np.flatnonzero(failures.tests).tolist())
        ids = {name for test in tests for name in (test.id, test.parent) if name}
        answer = next((answer for answer in self._findings.answers if not ids.isdisjoint(answer.tests)), None)
        evidence = contrast.evidence(failures.tests, edits_cleared=failures.edits_cleared)

        circumstances = circumstances_of(evidence, self._run)
        kinds = chances_of_kinds(features_of(circumstances))
        allowance = allowance_before_reruns(circumstances, kinds)
        if conclusion:
            allowance = allowance_after_reruns(conclusion, circumstances, allowance)

        has_chances = self._formula == "fedrak" and self._is_fully_recorded(evidence)
        if failures.is_flaky:
            columns, counts = contrast.counts(failures.tests, np.zeros(0, np.intp))
            scored = Scored(columns, counts, np.zeros(0))
        else:
            scored = self._with_nominations(score(evidence, self._formula, self._weights), failures, answer)
        scored = within(allowance, scored, self._places) if has_chances else scored._replace(probabilities=None)
        elsewhere = None
        if scored.probabilities is not None:
            elsewhere = 1 - float(scored.probabilities.sum())
        elif failures.is_flaky and has_chances:
            elsewhere = 1.0

        suspects = RankedSuspects(self._places, scored)
        if conclusion:
            cause = conclusion.cause
        else:
            files = (self._places[column].file for column in scored.columns[np.argsort(-scored.scores)].tolist())
            baseline = self._run.changed_since if self._run else ""
            cause = likeliest_cause(max(kinds, key=kinds.__getitem__), circumstances, baseline, files)
        group = Group(
            tests,
            suspects,
            circumstances.changes,
            cause._replace(rerun=cause.rerun or rerun_arguments(tests)),
            elsewhere,
            trace=next((trace for trace in self._findings.traces if trace.test in ids), None),
            proposal=answer.proposal if answer else None,
            weak="" if cause.verified else weakness(scored, self._places),
        )
        return Judged(group, scored, allowance.total)

    @cached_property
    def _columns(self) -> dict[tuple[str, int], int]:
        return {(place.file, place.line): column for column, place in enumerate(self._places)}

    def _is_fully_recorded(self, evidence: Evidence) -> bool:
        return self._run is not None and not any(result.unrecorded for result in evidence.results)

    def _with_nominations(self, scored: Scored, failures: Failures, answer: Answer | None) -> Scored:
        """Put first a lead or an unverified edit, then above it the model's answer, and above that a verified edit."""
        run, contrast, tests = self._run, self._contrast, failures.tests
        if run is None:
            return scored
        cause = failures.conclusion.cause if failures.conclusion else Cause()
        undone = undone_statements(run, cause)
        if undone and not cause.verified:
            scored = put_first(scored, nominate(Tier.LEAD, undone, self._columns), contrast, tests)
        if leads := self._findings.mutation.leads:
            failing = [contrast.spectrum.tests[position] for position in np.flatnonzero(tests).tolist()]
            scored = put_first(scored, nominate_lead(leads, failing, scored, self._places), contrast, tests)
        if answer:
            named = answered_statements(run, answer.suspects)
            scored = put_first(scored, nominate(Tier.ANSWER, named, self._columns), contrast, tests)
        if undone and cause.verified:
            # Proof gives chances even to suspects that had none, such as those of an error at import.
            scored = scored._replace(probabilities=np.zeros(len(scored.columns)))
            scored = put_first(scored, nominate(Tier.VERIFIED, undone, self._columns), contrast, tests)
        return scored
