"""Reruns tests with a model's edits in place, and says whether that verifies them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from sbfl_fed.experiments.ask.reach import passing_tests_of
from sbfl_fed.experiments.investigation import CONFIRMATIONS, CONTROLS, Alone, Case, Investigation, tests_to_run
from sbfl_fed.experiments.undo.confirmation import REPEATED_TESTS, run_controls
from sbfl_fed.rerun.budget import OutOfBudget
from sbfl_fed.rerun.engine import CannotRerun
from sbfl_fed.rerun.messages import Observation, Request
from sbfl_fed.wording import plural, some_tests

LEAST_SECONDS = 60.0  # for one check; a larger budget raises it
MISSING = Observation("Missing", message="it was not run")

Failures = Mapping[str, Observation]


class Verdict(NamedTuple):
    verified: bool
    summary: str
    failures: Failures = {}  # those that are the patch's fault, so that another patch might do better


def check_patch(investigation: Investigation, cases: Sequence[Case], files: Mapping[str, bytes]) -> Verdict:
    """Check the new content of some files in an allowance of time of its own."""
    budget = investigation.budget
    seconds = max(LEAST_SECONDS, budget.seconds)
    try:
        with budget.allowance(seconds):
            return _Check(investigation, cases, files).verdict()
    except OutOfBudget:
        if budget.interrupted:
            return Verdict(False, "The check was interrupted.")
        return Verdict(False, f"The check did not end in {seconds:g} s. To allow more: `--budget {seconds * 4:g}`.")
    except CannotRerun as error:
        return Verdict(False, f"The tests cannot be rerun: {str(error).rstrip('.')}.")


class _Check:
    def __init__(self, investigation: Investigation, cases: Sequence[Case], files: Mapping[str, bytes]) -> None:
        self._investigation, self._engine, self._cases, self._files = investigation, investigation.engine, cases, files
        self._repeated = cases[:REPEATED_TESTS]

    def verdict(self) -> Verdict:
        """Most wrong patches fail at the first rerun, so the repetitions come last."""
        if doubt := self._doubt_about_controls(self._cases, 1):
            return doubt
        if failures := self._rerun_failing(self._cases):
            return Verdict(False, f"With it, {some_tests(list(failures))} did not pass.", failures)
        passing = passing_tests_of(self._investigation.run, self._files)
        if objection := self._objection_of_passing(passing):
            return objection
        if doubt := self._doubt_about_controls(self._repeated, CONTROLS):
            return doubt
        for failures in self._engine.in_parallel(self._rerun_failing, [self._repeated] * CONFIRMATIONS):
            if failures:
                return Verdict(False, f"With it, {some_tests(list(failures))} passed only sometimes.", failures)
        cured = f"With it, {plural(len(self._cases), 'failing test')} passed, and failed without it."
        if not passing:
            return Verdict(True, f"{cured} No passing test runs the patched code.")
        return Verdict(True, f"{cured} The {plural(len(passing), 'passing test')} that may run it still passed.")

    def _doubt_about_controls(self, cases: Sequence[Case], wanted: int) -> Verdict | None:
        """Require each test to fail as in the run, `wanted` times without the patch, or a pass means nothing."""
        batches = [due for done in range(wanted) if (due := [case for case in cases if len(case.controls) <= done])]
        self._engine.in_parallel(partial(run_controls, self._investigation), batches)
        unsteady = [
            case.id
            for case in cases
            if len(case.controls) < wanted
            or case.alone is not Alone.FAILS
            or case.may_be_flaky
            or not all(map(case.fails_as_recorded, case.controls))
        ]
        if unsteady:
            reason = f"even without it, {some_tests(unsteady)} did not always fail as in the run"
            return Verdict(False, f"Reruns cannot verify it: {reason}.")
        return None

    def _rerun_failing(self, cases: Sequence[Case]) -> Failures:
        failures = self._failures(tests_to_run(cases), self._files)
        return {case.id: failures[case.id] for case in cases if case.id in failures}

    def _objection_of_passing(self, tests: Sequence[str]) -> Verdict | None:
        if not tests or not (failures := self._failures(tests, self._files)):
            return None
        controls = self._failures(tests, {})
        if any(each.lost for each in failures.values()):  # the control has taught the engine how long these take
            failures = self._failures(tests, self._files)
        if broken := {test: each for test, each in failures.items() if test not in controls}:
            return Verdict(False, f"It cures the failure, but breaks {some_tests(list(broken))}.", broken)
        if failures:
            reason = f"{some_tests(list(failures))} may run it too, and did not pass in a rerun even without it"
            return Verdict(False, f"It cures the failure, but {reason}.")
        return None

    def _failures(self, tests: Sequence[str], overlay: Mapping[str, bytes]) -> Failures:
        """Run tests once, and give those that did not pass. Neither a skipped nor a missing test has."""
        observations = self._engine.run(Request(tests, overlay))
        return {test: each for test in tests if not (each := observations.get(test, MISSING)).passed}
