"""Searches for the fewest edits whose undoing cures each test.

The searches take turns, one trial each, so that the easy ones finish even if time runs out. Every trial also runs a
few other tests, and all outcomes are remembered: a search resumes by starting again and finding its earlier answers.
"""

import threading
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence

from sbfl_fed.experiments.investigation import Case
from sbfl_fed.experiments.minimize import minimize
from sbfl_fed.experiments.undo.edits import Edit, Edits, Undone
from sbfl_fed.experiments.undo.suspicion import IN_ITS_TEST, Suspicion
from sbfl_fed.experiments.undo.trials import Rerun, Trials
from sbfl_fed.rerun.engine import Engine
from sbfl_fed.rerun.messages import Observation

SINGLE_GUESSES = 3  # functions that are undone alone before several are
FOLLOWED_ERRORS = 3  # for one guess
STATEMENT_GUESSES = 24  # for a test that undoing everything does not cure either
COMPANION_SECONDS, COMPANION_FILES = 0.03, 2  # what other tests may add to a trial
MISSING = Observation("Missing")
# These name what a half-undone change still lacks.
INCOMPLETE = ("NameError", "AttributeError", "TypeError", "ImportError", "ModuleNotFoundError")


class _NeedsTrial(Exception):  # noqa: N818
    def __init__(self, undone: Undone) -> None:
        self.undone = undone


class Search:
    def __init__(self, engine: Engine, edits: Edits, suspicion: Suspicion, trials: Trials, *, shared: bool) -> None:
        """Trials are `shared` between tests where starting one costs much more than running a test."""
        self._shared = shared
        self._engine, self._edits, self._suspicion, self._trials = engine, edits, suspicion, trials
        self.hints: dict[Case, Undone] = {}  # cures that worked in the loaded program
        self.cures: dict[Case, Undone] = {}  # the fewest edits that each test has passed without
        self.minimal: set[Undone] = set()  # cures of which no edit can be left out
        self._followers: Mapping[Case, Sequence[Case]] = {}
        self._waiting: deque[Case] = deque()
        self._known: dict[tuple[Undone, Case], Observation] = {}
        self._lock = threading.Lock()

    def undo(self, undone: Undone, cases: Sequence[Case]) -> dict[str, Observation]:
        """Run tests with some edits undone, and remember how each ended."""
        with self._trials() as rerun:
            return self._undo(rerun, undone, cases)

    def _undo(self, rerun: Rerun, undone: Undone, cases: Sequence[Case]) -> dict[str, Observation]:
        observations = rerun(undone, cases)
        for case in cases:
            if case.id in observations or case is cases[0]:
                self.note(undone, case, observations.get(case.id, MISSING))
        return observations

    def note(self, undone: Undone, case: Case, observation: Observation) -> None:
        with self._lock:
            self._known[undone, case] = observation
            if observation.passed and (case not in self.cures or _cost(undone) < _cost(self.cures[case])):
                self.cures[case] = undone

    def likeliest_cure(self, case: Case) -> Undone | None:
        """A test's hint while no trial has refuted or bettered it, and otherwise its cure."""
        cure, hint = self.cures.get(case), self.hints.get(case)
        if hint is None or (hint, case) in self._known or (cure is not None and _cost(cure) <= _cost(hint)):
            return cure
        return hint

    def narrow_down(self, cases: Sequence[Case], followers: Mapping[Case, Sequence[Case]] | None = None) -> None:
        """Search for each test's cure, and then try that on its `followers`."""
        self._waiting, self._followers = deque(cases), followers or {}
        self._engine.in_parallel(lambda _: self._take_turns(), cases[: self._engine.workers])

    def _take_turns(self) -> None:
        with self._trials() as rerun:
            while case := self._next_waiting():
                try:
                    self._search(case)
                except _NeedsTrial as need:
                    companions = self._companions(case, need.undone) if self._shared else []
                    self._undo(rerun, need.undone, [case, *companions])
                    self._waiting.append(case)
                else:
                    if case in self.cures and (alike := self._followers.get(case)):
                        self._undo(rerun, self.cures[case], alike)

    def _next_waiting(self) -> Case | None:
        with self._lock:
            return self._waiting.popleft() if self._waiting else None

    def _search(self, case: Case) -> None:
        """Find the functions that must be undone, and then the statements in them."""
        likeliest = self._suspicion.likeliest_first(case, self.cures.get(case, self._edits.all))
        by_scope: dict[object, list[Edit]] = {}
        for edit in likeliest:
            by_scope.setdefault(edit.scope, []).append(edit)
        scopes = list(by_scope.values())

        def is_cured_by(chosen: Collection[Edit]) -> bool:
            return self._outcome(case, chosen).passed

        if case not in self.cures:
            case.undo_finished = not self._guess_without_a_cure(case, scopes, likeliest, is_cured_by)
            if case.undo_finished:
                return
        if case in self.hints and is_cured_by(self.hints[case]) and self.cures[case] in self.minimal:
            return
        if len(scopes) > 1 and not any(self._follow_errors(case, scope) for scope in scopes[:SINGLE_GUESSES]):
            minimize(scopes, lambda chosen: is_cured_by([edit for scope in chosen for edit in scope]))
        minimize(self._suspicion.likeliest_first(case, self.cures[case]), is_cured_by)
        self.minimal.add(self.cures[case])

    def _guess_without_a_cure(
        self,
        case: Case,
        scopes: Sequence[Sequence[Edit]],
        likeliest: Sequence[Edit],
        is_cured_by: Callable[[Sequence[Edit]], bool],
    ) -> bool:
        """Undo single functions and statements, since a test of a new feature needs some of the edits to stay."""
        distances = self._suspicion.distances(case)
        near_scopes = [scope for scope in scopes if distances[scope[0]][0] < IN_ITS_TEST]
        near_edits = [[edit] for edit in likeliest if distances[edit][0] <= IN_ITS_TEST]
        return any(map(is_cured_by, [*near_scopes[:SINGLE_GUESSES], *near_edits[:STATEMENT_GUESSES]]))

    def _follow_errors(self, case: Case, guess: Sequence[Edit]) -> bool:
        """Undo some edits, and then also those that a new error names. Returns whether that cures the test."""
        chosen = set(guess)
        for _ in range(FOLLOWED_ERRORS):
            observation = self._outcome(case, chosen)
            is_new = observation.message not in (control.message for control in case.controls)
            named = self._suspicion.named_in(observation.message) if is_new else []
            scopes = {edit.scope for edit in named if edit in self.cures[case]}
            more = {edit for edit in self.cures[case] if edit.scope in scopes} - chosen
            if observation.exception not in INCOMPLETE or not more:
                return observation.passed
            chosen |= more
        return False

    def _outcome(self, case: Case, chosen: Collection[Edit]) -> Observation:
        undone = self._edits.with_needs(chosen)
        if (undone, case) not in self._known:
            raise _NeedsTrial(undone)
        return self._known[undone, case]

    def _companions(self, case: Case, undone: Undone) -> list[Case]:
        """Waiting tests that these edits might cure too, and that add little to the trial."""
        companions, files, seconds = [], {case.file}, 0.0
        for other in list(self._waiting):
            cost = self._engine.usual_seconds(other.id)
            is_cheap = seconds + cost < COMPANION_SECONDS and len(files | {other.file}) <= COMPANION_FILES
            is_progress = (undone, other) not in self._known and len(undone) < len(self.cures.get(other, undone))
            is_related = other.file == case.file or not undone.isdisjoint(self._suspicion.met_by(other))
            if is_progress and not other.prelude and (self.hints.get(other) == undone or (is_cheap and is_related)):
                companions.append(other)
                files.add(other.file)
                seconds += cost
        return companions


def _cost(undone: Undone) -> tuple[int, int]:
    return len(undone), sum(edit.file.kind == "test" for edit in undone)
