"""Searches for the fewest edits whose undoing cures each test. Every trial serves several tests' searches."""

import threading
from collections.abc import Collection, Sequence

from sbfl_fed.experiments.investigation import Case, Investigation, tests_to_run
from sbfl_fed.experiments.minimize import minimize
from sbfl_fed.experiments.undo.edits import Edit, Edits, Undone
from sbfl_fed.experiments.undo.suspicion import IN_ITS_TEST, Suspicion
from sbfl_fed.rerun.messages import Observation, Request

SINGLE_GUESSES = 3  # functions that are undone alone before several are
GUESSES_WITHOUT_A_CURE = 8  # for a test that undoing everything does not cure either
COMPANION_SECONDS, COMPANION_FILES = 0.04, 3  # what other tests may add to a trial


class Search:
    def __init__(self, investigation: Investigation, edits: Edits, suspicion: Suspicion) -> None:
        self._engine, self._edits, self._suspicion = investigation.engine, edits, suspicion
        self.cures: dict[Case, Undone] = {}  # the fewest edits that each test has passed without
        self.minimal: set[Case] = set()
        self._waiting: list[Case] = []
        self._known: dict[tuple[Undone, Case], bool] = {}
        self._lock = threading.Lock()

    def undo(self, undone: Undone, cases: Sequence[Case]) -> dict[str, Observation]:
        """Run tests with some edits undone, and remember the outcome."""
        observations = self._engine.run(Request(tests_to_run(cases), self._edits.overlay(undone)))
        for case in cases:
            if case.id in observations or case is cases[0]:
                self.note(undone, case, case.id in observations and observations[case.id].passed)
        return observations

    def note(self, undone: Undone, case: Case, passed: bool) -> None:
        with self._lock:
            self._known[undone, case] = passed
            if passed and (case not in self.cures or _cost(undone) < _cost(self.cures[case])):
                self.cures[case] = undone

    def narrow_down(self, cases: Sequence[Case]) -> None:
        self._waiting = list(cases)
        self._engine.in_parallel(self._narrow_down, cases)

    def _narrow_down(self, case: Case) -> None:
        """Find the functions that must be undone, and then the statements in them."""
        self._waiting.remove(case)
        likeliest = self._suspicion.likeliest_first(case, self.cures.get(case, self._edits.all))
        by_scope: dict[object, list[Edit]] = {}
        for edit in likeliest:
            by_scope.setdefault(edit.scope, []).append(edit)
        scopes = list(by_scope.values())
        if case not in self.cures:
            self._guess(case, scopes, likeliest)
        elif not any(self._is_cured_by(case, scope) for scope in scopes[:SINGLE_GUESSES]):
            minimize(scopes, lambda chosen: self._is_cured_by(case, [edit for scope in chosen for edit in scope]))
        if case in self.cures:
            minimize(
                self._suspicion.likeliest_first(case, self.cures[case]), lambda some: self._is_cured_by(case, some)
            )
            self.minimal.add(case)
        else:
            case.undo_finished = True

    def _guess(self, case: Case, scopes: Sequence[Sequence[Edit]], likeliest: Sequence[Edit]) -> None:
        """Undo single functions and statements. A test of a new feature needs some of the edits to stay."""
        distances = self._suspicion.distances(case)
        near_scopes = [scope for scope in scopes if distances[scope[0]][0] < IN_ITS_TEST]
        near_edits = [[edit] for edit in likeliest if distances[edit][0] <= IN_ITS_TEST]
        for guess in [*near_scopes[:SINGLE_GUESSES], *near_edits[:GUESSES_WITHOUT_A_CURE]]:
            if self._is_cured_by(case, guess):
                return

    def _is_cured_by(self, case: Case, chosen: Collection[Edit]) -> bool:
        undone = self._edits.with_needs(chosen)
        if (undone, case) not in self._known:
            if self._edits.would_parse(undone):
                self.undo(undone, [case, *self._companions(case, undone)])
            else:
                self.note(undone, case, False)
        return self._known[undone, case]

    def _companions(self, case: Case, undone: Undone) -> list[Case]:
        """Waiting tests that met these edits too, and add little to the trial."""
        companions, files, seconds = [], {case.file}, 0.0
        for other in list(self._waiting):
            cost = self._engine.usual_seconds(other.id)
            is_cheap = seconds + cost < COMPANION_SECONDS and len(files | {other.file}) <= COMPANION_FILES
            is_useful = (undone, other) not in self._known and not undone.isdisjoint(self._suspicion.met_by(other))
            if is_cheap and is_useful and not other.prelude:
                companions.append(other)
                files.add(other.file)
                seconds += cost
        return companions


def _cost(undone: Undone) -> tuple[int, int]:
    return len(undone), sum(edit.file.kind == "test" for edit in undone)
