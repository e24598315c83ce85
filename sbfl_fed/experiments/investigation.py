"""What is known so far about each failing test. Experiments read it, and add to it."""

import re
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

from sbfl_fed.experiments.options import Options
from sbfl_fed.project.state import State
from sbfl_fed.rerun.engine import Engine
from sbfl_fed.rerun.messages import CONFTEST, Observation, Request
from sbfl_fed.results import Cause, Ranking
from sbfl_fed.runs.findings import Conclusion, Findings
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.runtime import ready_for_numpy

# A test that passes one time in eight would get through the confirmations once in 512, and the controls once in two.
CONFIRMATIONS = 3  # reruns with a patch or after other tests, besides the one that found the effect
CONTROLS = 5  # reruns without them
MAX_TESTS_IN_COMMAND = 3
PYTEST_TIMEOUT = re.compile(r"(Failed: )?Timeout \(?>")


class Alone(Enum):
    """How a test behaves from a clean state."""

    UNTRIED = auto()
    SET_ASIDE = auto()  # it would use up the time of the others
    MISSING = auto()  # pytest does not collect it again
    FAILS = auto()  # as it did in the red run
    FAILS_DIFFERENTLY = auto()
    PASSES = auto()


@dataclass(eq=False)
class Case:
    """One of pytest's failing tests, or a file that it failed to collect."""

    id: str
    results: list[Result]  # its own, or those of its failing subtests
    alone: Alone = Alone.UNTRIED
    controls: list[Observation] = field(default_factory=list)  # its reruns on the project as it stands
    may_be_flaky: bool = False
    prelude: Sequence[str] = ()  # tests that must run first, for it to fail as it did
    witnesses: Sequence[str] = ()  # for an error at collection, tests that a cure must also let pass
    cleared: bool = False  # it fails in the same way with the recent edits undone
    is_new: bool = False  # it does not exist with the recent edits undone
    undo_finished: bool = False  # no undoing that was worth trying cures it
    replayed: bool = False  # it also passes after the tests that it followed in the red run
    obstacle: str = ""  # what confinement did not let it do
    cause: Cause | None = None

    @property
    def is_collection(self) -> bool:
        return "::" not in self.id

    @property
    def file(self) -> str:
        return self.id.partition("::")[0]

    @property
    def is_runaway(self) -> bool:
        """Whether the red run ended it only by a limit on time or memory, as with an endless loop."""
        failures = [result.failure for result in self.results if result.failure]
        return any(each.exception == "MemoryError" or PYTEST_TIMEOUT.match(each.message) for each in failures)

    def fails_as_recorded(self, observation: Observation, *, same_lines: bool = True) -> bool:
        """Whether a rerun failed as the red run did. Without `same_lines`, the test's file may have shifted."""
        if observation.passed or observation.exception == "Skipped":
            return False
        failures = [result.failure for result in self.results if result.failure and result.failure.exception]
        if self.is_collection or not failures:
            return True
        return any(
            failure.exception == observation.exception
            and (not same_lines or failure.test_line == observation.line or not failure.test_line)
            for failure in failures
        )


class Investigation:
    def __init__(
        self, run: Run, state: State, options: Options, engine: Engine, rank: Callable[[Run], Ranking]
    ) -> None:
        self.run, self.state, self.options, self.engine = run, state, options, engine
        self.budget, self._rank = engine.budget, rank
        self.findings = Findings()
        self.notes: list[str] = []
        self.undone_files: set[str] = set()
        self.position = {test: at for tests in run.order for at, test in enumerate(tests)}
        chosen = _chosen(options.tests, [result.id for result in run.failing])
        cases: dict[str, Case] = {}
        for result in run.failing:
            if result.id in chosen:
                cases.setdefault(result.node_id, Case(result.node_id, [])).results.append(result)
        # Backwards, so that when they are rerun together none comes after a test that it came after in the red run.
        self.cases = sorted(cases.values(), key=lambda case: -self.position.get(case.id, 0))

    def open_cases(self, *behaviours: Alone) -> list[Case]:
        """The cases without a cause that behave in one of these ways, or in any."""
        return [case for case in self.cases if case.cause is None and (not behaviours or case.alone in behaviours)]

    def merge_cases_of(self, functions: Collection[str]) -> None:
        """Treat each of these parametrized functions as one test, which passes if all of its cases do."""
        merged: dict[str, Case] = {}
        for case in self.cases:
            if (function := case.id.partition("[")[0]) in functions and case.cause is None:
                merged.setdefault(function, Case(function, [])).results.extend(case.results)
            else:
                merged[case.id] = case
        self.cases = list(merged.values())

    def run_controls(self, cases: Sequence[Case], *, new_process: bool = False) -> None:
        """Rerun tests once on the project as it stands, and keep how each ended."""
        observations = self.engine.run(Request(tests_to_run(cases), new_process=new_process))
        for case in cases:
            if observation := observations.get(case.id):
                case.controls.append(observation)

    def conclude(self, cases: Sequence[Case], cause: Cause) -> None:
        """Give these tests one cause, which makes them a group."""
        shown = [test for test in tests_to_run(cases[-MAX_TESTS_IN_COMMAND:][::-1]) if test != CONFTEST]
        cause = cause._replace(rerun=cause.rerun or tuple(shown) or ("--collect-only",))
        for case in cases:
            case.cause = cause
        tests = tuple(sorted(result.id for case in cases for result in case.results))
        conclusion = Conclusion(tests, cause, edits_cleared=all(case.cleared for case in cases))
        self.findings = self.findings._replace(conclusions=(*self.findings.conclusions, conclusion))

    def continue_on(self, engine: Engine, experiments: Sequence[Callable[["Investigation"], None]]) -> None:
        """Run experiments on the open tests that fail alone, with an engine that is set up differently.

        Reruns from this engine are no controls for that one, so the tests start untried. Only new causes come back.
        """
        other = Investigation(self.run, self.state, self.options, engine, self._rank)
        originals = {case.id: case for case in self.open_cases(Alone.FAILS)}
        other.cases = [case for case in other.cases if case.id in originals]
        other.findings = self.findings
        try:
            for experiment in experiments:
                experiment(other)
        finally:
            self.findings = other.findings
            for case in other.cases:
                originals[case.id].cause = case.cause

    def ranking(self, cases: Collection[Case]) -> Ranking:
        """Rank some of the failures by themselves, with what has been found so far."""
        return self._rank(self.run_of(cases))

    def rank_ahead(self, cases: Collection[Case]) -> None:
        """Rank in the background, for the sake of the modules that this loads and the spectrum that it caches."""
        run = self.run_of(cases)

        def rank() -> None:
            with suppress(Exception):  # it comes again where the ranking is needed
                self._rank(run)

        threading.Thread(target=rank).start()

    def run_of(self, cases: Collection[Case]) -> Run:
        """The red run with the findings so far, and without the other failures."""
        chosen = {result.id for case in cases for result in case.results}
        results = [result for result in self.run.results if result.outcome != "failed" or result.id in chosen]
        conclusions = tuple(each for each in self.findings.conclusions if chosen.issuperset(each.tests))
        return self.run._replace(results=results, findings=self.findings._replace(conclusions=conclusions))

    def split_by_spectrum(self, cases: Sequence[Case]) -> list[list[Case]]:
        """Part tests that reruns could not tell apart, by the code that they ran."""
        if len(cases) < 2:
            return [list(cases)] if cases else []
        with ready_for_numpy():
            from sbfl_fed.localize import group_tests

            groups = group_tests(self.run_of(cases))
        numbers = {test: number for number, group in enumerate(groups) for test in group}
        parts: dict[int, list[Case]] = {}
        for case in cases:
            parts.setdefault(numbers.get(case.results[0].id, -1), []).append(case)
        return list(parts.values())


def _chosen(wanted: Sequence[str], failing: Sequence[str]) -> set[str]:
    if not wanted:
        return set(failing)
    from sbfl_fed.spectra.selection import choose_failures  # it needs NumPy, which is slow to import

    return choose_failures(wanted, failing)


def tests_to_run(cases: Iterable[Case]) -> list[str]:
    """The ids of these tests, each after those that it needs."""
    return list(dict.fromkeys(test for case in cases for test in (*case.prelude, case.id)))
