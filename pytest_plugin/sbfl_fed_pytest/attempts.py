"""One run of one test, and the subtests inside it."""

from itertools import takewhile
from typing import Any

import pytest

from sbfl_fed.recording.collector import OUTSIDE_TEST_FUNCTION, Context
from sbfl_fed.recording.pytest_items import function_of_test, linked_errors
from sbfl_fed.runs.hits import Hits, add_hits, add_line, union
from sbfl_fed.runs.observations import Observations
from sbfl_fed.runs.run import Failure, Outcome, Step

MAX_PASSING_SUBTESTS = 2000  # of one test; further ones count as part of the test itself
MAX_STEPS_BEFORE_SUBTEST = 50


class Case:
    """A test or a subtest."""

    def __init__(self, context: Context, outer: "Case | None" = None, label: str = "") -> None:
        self.context, self.outer, self.label = context, outer, label
        self.failure: Failure | None = None
        self.outcome: Outcome | None = None  # of a subtest, once it is known
        self.error: BaseException | None = None  # that left a subtest and has not been reported
        self.inner = Observations()  # of the subtests inside it
        self.holds_failure = False
        self._latest_turns: dict[int, Hits] = {}  # what each line of the test function ran before the latest subtest
        self._steps_sorted = 0

    def fail(self, failure: Failure) -> None:
        """Keep the first failure, with the steps that led to it."""
        if self.failure is None:
            earlier = self.outer.context.steps[-MAX_STEPS_BEFORE_SUBTEST:] if self.outer else []
            steps = [step for step in (*earlier, *self.context.steps) if step.line != OUTSIDE_TEST_FUNCTION]
            self.failure = failure._replace(steps=tuple(steps))

    def preparation(self, *, whole: bool) -> Hits:
        """Return the lines that ran outside a subtest that ends now, and may have prepared it.

        Any of them may have caused a failure. A pass says nothing about earlier turns of the loop around the subtest,
        so unless `whole`, each line of the test function counts with its latest turn only.
        """
        fresh: dict[int, Hits] = {}
        for step in self.context.steps[self._steps_sorted :]:
            turns = self._latest_turns if step.line == OUTSIDE_TEST_FUNCTION else fresh
            add_hits(turns.setdefault(step.line, {}), step.hits)
        self._steps_sorted = len(self.context.steps)
        self._latest_turns.update(fresh)
        parts = [self.context.observations.hits] if whole else list(self._latest_turns.values())
        if self.outer:
            parts.append(self.outer.preparation(whole=whole))
        return union(parts)

    def contexts(self) -> list[str]:
        return [self.context.key, *(self.outer.contexts() if self.outer else ())]


class Attempt:
    def __init__(self, item: pytest.Item, context: Context, repeats_failure: bool = False) -> None:
        self.item, self.repeats_failure = item, repeats_failure
        self.function = function_of_test(item)
        self.test = self.innermost = Case(context)
        self.subtests: list[tuple[Case, Observations]] = []
        self.shared: list[str] = []  # the keys of contexts that it shares with tests that ran at the same time
        self.thread: int | None = None  # while one of its phases runs
        self.is_interleaved = False
        self.is_set_up = False
        self.is_followed = False
        self.body_was_seen: bool | None = False  # None if its function could not be followed
        self.reporting: Case | None = None  # the subtest that is ending
        self.failing_examples: list[tuple[BaseException, list[Step]]] = []  # of Hypothesis
        self._passing_subtests = 0

    @property
    def has_failed(self) -> bool:
        return self.test.failure is not None or self.test.holds_failure

    def start_subtest(self, context: Context, label: str) -> Case:
        self.innermost = Case(context, self.innermost, label)
        return self.innermost

    def end_subtest(self, case: Case) -> None:
        outer = self.innermost = case.outer or self.test
        own = case.context.observations
        outer.inner.add(own)
        outer.inner.add(case.inner)
        outer.holds_failure |= case.holds_failure or case.failure is not None
        if case.outcome == "passed":
            self._passing_subtests += 1
            if self._passing_subtests > MAX_PASSING_SUBTESTS:
                case.outcome = "ignored"
                self.subtests.append((case, Observations()))
                return
        may_have_failed = case.outcome != "passed"
        observations = Observations(outer.preparation(whole=may_have_failed))
        observations.add(own)
        observations.add_inputs(outer.context.observations)
        observations.add_inputs(self.test.context.observations)
        if may_have_failed:
            observations.add(case.inner)
        self.subtests.append((case, observations))

    def keep_failing_examples(self, error: BaseException) -> None:
        """Forget what a Hypothesis test's other examples ran, if `error` is that of its final ones."""
        errors = list(linked_errors(error))
        steps = [step for raised, each in self.failing_examples if any(raised is e for e in errors) for step in each]
        if steps and not self.subtests:
            context = self.test.context
            setup = takewhile(lambda step: step.line == OUTSIDE_TEST_FUNCTION, context.steps)
            context.steps = [*setup, *steps]
            context.observations.hits = union(step.hits for step in context.steps)

    def case_of(self, error: BaseException | None) -> Case:
        """Return the case that a report is about."""
        if self.reporting:
            return self.reporting
        # Without support for subtests, pytest lets the first error in one end the whole test.
        raisers = (case for case, _ in self.subtests if case.error is not None and case.error is error)
        return next(raisers, self.test)

    def record(self) -> dict[str, Any]:
        """Describe the test and its subtests, in the types that xdist and pytest-forked can carry."""
        own, inner = self.test.context.observations, self.test.inner
        if self.test.failure or self._passing_subtests > MAX_PASSING_SUBTESTS:
            own.add(inner)
        elif self.subtests:
            own.add_inputs(inner)
        subtests = [
            {
                "label": case.label,
                "outcome": _outcome_of_subtest(case),
                **case_record(each, case.failure, case.contexts()),
            }
            for case, each in self.subtests
        ]
        contexts = self.test.contexts()
        if self.test.failure:
            contexts += [case.context.key for case, _ in self.subtests]
        return {
            **case_record(own, self.test.failure, contexts),
            "subtests": subtests,
            "repeats_failure": self.repeats_failure,
        }


def case_record(observations: Observations, failure: Failure | None, contexts: list[str]) -> dict[str, Any]:
    for frame in failure.frames if failure else ():
        add_line(observations.hits, frame.file, frame.line)
    return {"observations": observations.encode(), "failure": failure and failure.encode(), "contexts": contexts}


def _outcome_of_subtest(case: Case) -> Outcome:
    if case.failure:
        return "failed"
    return "passed" if case.outcome == "passed" and not case.holds_failure else "ignored"
