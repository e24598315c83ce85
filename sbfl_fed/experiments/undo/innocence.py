"""Undoes every recent edit at once, to learn which failures the edits could explain and which clear them."""

from collections.abc import Callable, Sequence
from functools import partial

from sbfl_fed.experiments.investigation import Case, Investigation, tests_to_run
from sbfl_fed.experiments.order.neighbours import Neighbours
from sbfl_fed.experiments.undo.edits import Edits, Undone
from sbfl_fed.experiments.undo.search import Search
from sbfl_fed.experiments.undo.suspicion import Suspicion
from sbfl_fed.rerun.messages import CONFTEST, Observation, Request

MAX_IN_CONTEXT = 12  # tests that are tried after their file's earlier ones before they clear the edits
MAX_PRELUDE = 60
CONTEXT_SHARE = 0.12  # of the time that is left
MAX_WITNESSES, WITNESS_SECONDS = 20, 0.3
POISON = b"raise SystemError('this file was replaced')\n"


class Innocence:
    def __init__(self, investigation: Investigation, edits: Edits, suspicion: Suspicion, search: Search) -> None:
        self._investigation, self._engine = investigation, investigation.engine
        self._edits, self._suspicion, self._search = edits, suspicion, search
        self._everything = frozenset(edits.all)
        self._tried: set[Case] = set()

    def undo_everything(self, cases: Sequence[Case]) -> None:
        """Give the search a first cure for the tests that then pass. Those that do not change clear the edits."""
        cases = [case for case in cases if case not in self._tried and case not in self._search.cures]
        uncured = self._uncured_by(self._everything, cases)
        self._tried.update(cases)
        self._find_witnesses([case for case in cases if case.is_collection and case not in uncured])
        for case, observation in uncured.items():
            case.is_new = observation is None
        # A new or rewritten test says something about the other edits only while it is there.
        test_files = {case.file for case in uncured} & {file.name for file in self._edits.files}
        in_those_files = [case for case in uncured if case.file in test_files]
        if others := frozenset(edit for edit in self._everything if edit.file.name not in test_files):
            uncured |= self._uncured_by(others, in_those_files)
        else:
            uncured |= {case: case.controls[0] for case in in_those_files if case.is_new and case.controls}
        self._clear(
            [
                case
                for case, observation in uncured.items()
                if case not in self._search.cures and _is_unchanged(case, observation, moved=case.file in test_files)
            ]
        )

    def _find_witnesses(self, cases: Sequence[Case]) -> None:
        """Half of a rename lets a file be collected, and no test pass. So a cure must work for some of its tests."""
        if not cases:
            return
        passed_before = [result.node_id for result in self._investigation.run.results if result.outcome == "passed"]
        # No test at all, in a request, stands for the whole suite.
        wanted = _spread(passed_before) if cases[0].id == CONFTEST else [case.id for case in cases]
        request = Request(wanted, self._edits.overlay(self._everything), seconds=WITNESS_SECONDS)
        with self._engine.open(request) as trial:
            seen = self._engine.run_in(trial, request._replace(tests=_spread(trial.items)))
        for case in cases:
            prefixes = ("",) if case.id == CONFTEST else (f"{case.id}::", f"{case.id}/")
            case.witnesses = [test for test, each in seen.items() if each.passed and test.startswith(prefixes)]

    def _uncured_by(self, undone: Undone, cases: Sequence[Case]) -> dict[Case, Observation | None]:
        """Undo edits, and return how the tests that do not pass then ended; None for one that does not exist."""
        observations = self._search.undo(undone, cases) if cases else {}
        crashed = any(observation.lost for observation in observations.values())
        seen = [case for case in cases if case.id in observations or not crashed]
        return {case: observations.get(case.id) for case in seen if case not in self._search.cures}

    def _clear(self, cases: Sequence[Case]) -> None:
        """Call the edits innocent of these failures, after ruling out two ways in which they would only seem so."""
        checks: list[Callable[[], Sequence[Case]]] = [
            partial(self._cured_in_context, cases),
            partial(self._out_of_reach, cases),
        ]
        doubtful = {case for found in self._engine.in_parallel(lambda check: check(), checks) for case in found}
        for case in cases:
            case.cleared = case not in doubtful

    def _cured_in_context(self, cases: Sequence[Case]) -> list[Case]:
        """Find the tests that undoing everything does cure once the tests above them in their file have run."""
        preludes = {}
        for case in reversed(cases[:MAX_IN_CONTEXT]):
            earlier = Neighbours(self._investigation.run, case).earlier
            if above := [test for test in earlier if test.startswith(f"{case.file}::")]:
                preludes[case] = above[-MAX_PRELUDE:]
        if not preludes:
            return []
        tests = list(dict.fromkeys(test for case, prelude in preludes.items() for test in (*prelude, case.id)))
        seconds = self._investigation.budget.left * CONTEXT_SHARE
        observations = self._engine.run(Request(tests, self._edits.overlay(self._everything), seconds=seconds))
        cured = [case for case in preludes if case.id in observations and observations[case.id].passed]
        for case in cured:
            case.prelude, case.controls = preludes[case], []
            self._search.note(self._everything, case, observations[case.id])
        return cured

    def _out_of_reach(self, cases: Sequence[Case]) -> list[Case]:
        """Find the tests that do not notice when edited files are broken outright, so run another copy of them."""
        affected = [case for case in cases if case.controls and not case.is_collection and self._suspicion.met_by(case)]
        if not affected:
            return []
        poisoned = {edit.file.name: POISON for case in affected for edit in self._suspicion.met_by(case)}
        seen = self._engine.run(Request(tests_to_run(affected), poisoned))
        return [case for case in affected if _is_unchanged(case, seen.get(case.id), moved=False)]


def _spread(tests: Sequence[str]) -> Sequence[str]:
    return tests[:: len(tests) // MAX_WITNESSES + 1]


def _is_unchanged(case: Case, observation: Observation | None, *, moved: bool) -> bool:
    """Whether a test failed as its controls did, down to the compared values where those repeat."""
    if observation is None or observation.refused or observation.lost:
        return False
    details = {tuple(control.details) for control in case.controls}
    has_same_details = len(details) != 1 or tuple(observation.details) in details
    return case.fails_as_recorded(observation, same_lines=not moved) and has_same_details
