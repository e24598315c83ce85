"""The undo experiment: clear the recent edits, or find and confirm the few that cause each failure."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from sbfl_fed.experiments.investigation import Alone, Case, Investigation, tests_to_run
from sbfl_fed.experiments.order.neighbours import Neighbours
from sbfl_fed.experiments.undo.confirmation import CONFIRMATIONS, CONTROLS, Confirmation, run_controls
from sbfl_fed.experiments.undo.edits import Edits, Undone
from sbfl_fed.experiments.undo.search import Search
from sbfl_fed.experiments.undo.suspicion import Suspicion
from sbfl_fed.experiments.undo.trials import clean_trials, hot_trials
from sbfl_fed.rerun.confinement import can_fork
from sbfl_fed.rerun.messages import Observation, Overlay, Request
from sbfl_fed.runs.baseline import file_changes

MAX_IN_CONTEXT = 12  # tests that are tried after their file's earlier ones before they clear the edits
SEARCH_SHARE = 0.75
HOT_SHARE = 0.5  # of the search's time
FEW_EDITS = 8  # met by the tests, which clean trials get through soon enough
MAX_PRELUDE = 60
POISON = b"raise SystemError('this file was replaced')\n"


def undo_edits(investigation: Investigation) -> None:
    """Without confinement only Python code is undone, since old data or settings could do harm."""
    cases = [case for case in investigation.open_cases(Alone.FAILS, Alone.UNTRIED) if not case.may_be_flaky]
    files = file_changes(investigation.run, investigation.state) if cases else []
    allowed = [file for file in files if investigation.engine.setup.confined or file.name.endswith(".py")]
    investigation.undone_files.update(file.name for file in allowed)
    if (edits := Edits(allowed)).all:
        _Undo(investigation, edits).explain(cases)
        return
    for case in cases:
        case.undo_finished = case.alone is Alone.FAILS


class _Undo:
    def __init__(self, investigation: Investigation, edits: Edits) -> None:
        self._investigation, self._engine, self._edits = investigation, investigation.engine, edits
        self._suspicion = Suspicion(investigation.run, edits)
        self._search = Search(
            self._engine, edits, self._suspicion, partial(clean_trials, self._engine, edits), shared=True
        )

    def explain(self, cases: Sequence[Case]) -> None:
        """Search with one test for each kind of failure. Tests that its patch does not cure get the next turn."""
        while cases and self._investigation.budget.left:
            followers = self._followers_by_leader(cases)
            with self._investigation.budget.share(self._search_share(len(followers))):
                self._undo_everything([leader for leader in followers if leader not in self._search.cures])
                self._search_hot([leader for leader in followers if leader in self._search.cures])
                self._search.narrow_down([each for each in followers if not (each.cleared or each.may_be_flaky)])
            cured = {leader: rest for leader, rest in followers.items() if leader in self._search.cures}
            Confirmation(self._investigation, self._edits, self._search, cured).conclude()
            cases = [case for rest in followers.values() for case in rest if not (case.cause or case.may_be_flaky)]
            if not self._search.cures.keys() & followers.keys():
                self._undo_everything(cases)
                for case in cases:
                    case.undo_finished = case not in self._search.cures
                cases = [case for case in cases if case in self._search.cures]

    def _search_hot(self, cases: Sequence[Case]) -> None:
        """Where many trials would be needed, search by hot patches first, and pass on what that finds as hints."""
        cases = [case for case in cases if not case.is_collection]
        is_large = sum(len(self._suspicion.met_by(case)) for case in cases) > FEW_EDITS
        # Half-patched code is as unwritten as a mutant.
        if not (is_large and can_fork() and self._engine.setup.confined):
            return
        hot = Search(
            self._engine,
            self._edits,
            self._suspicion,
            partial(hot_trials, self._engine, self._edits, cases),
            shared=False,
        )
        hot.cures = {case: self._search.cures[case] for case in cases}
        with self._investigation.budget.share(HOT_SHARE):
            hot.narrow_down(cases)
        self._search.hints = {case: cure for case, cure in hot.cures.items() if cure != self._search.cures[case]}

    def _search_share(self, leaders: int) -> float:
        """The part of the time that searching may take, leaving what confirming needs."""
        needed = (leaders * CONFIRMATIONS + CONTROLS) * 2 * self._engine.start_seconds / self._engine.workers
        return max(1 - needed / max(self._investigation.budget.left, needed), SEARCH_SHARE)

    def _followers_by_leader(self, cases: Sequence[Case]) -> dict[Case, list[Case]]:
        """Group tests that seem alike under their quickest, the largest groups first."""
        alike: dict[Hashable, list[Case]] = {}
        signatures: dict[str, Hashable] = {}
        for case in sorted(cases, key=lambda case: (not case.controls, self._engine.usual_seconds(case.id))):
            # The cases of one parametrized test go with their quickest.
            function = case.id if case.prelude else case.id.partition("[")[0]
            if function not in signatures:
                signatures[function] = self._suspicion.signature(case)
            alike.setdefault(signatures[function], []).append(case)
        groups = sorted(alike.values(), key=lambda group: -len(group))
        if untried := [group[0] for group in groups if not group[0].controls]:
            with self._investigation.budget.share(1 - SEARCH_SHARE):
                run_controls(self._investigation, untried)
        return {leader: rest for leader, *rest in groups if leader.alone is Alone.FAILS}

    def _undo_everything(self, cases: Sequence[Case]) -> None:
        """Learn which tests the edits could explain at all. Those that fail just as before clear them."""
        everything = frozenset(self._edits.all)
        left = self._try(everything, cases)
        for case, observation in left.items():
            case.is_new = observation is None
        # A new or rewritten test says something about the other edits only while it is there.
        changed_tests = {case.file for case in left} & {edit.file.name for edit in everything}
        if changed_tests and (others := frozenset(e for e in everything if e.file.name not in changed_tests)):
            left |= self._try(others, [case for case in left if case.file in changed_tests])
        elif changed_tests:
            left |= {case: case.controls[0] for case in left if case.is_new and case.controls}
        unchanged = [
            case
            for case, observation in left.items()
            if case not in self._search.cures and observation and not observation.refused and not observation.lost
            if _is_same_failure(case, observation, moved=case.file in changed_tests)
        ]
        self._clear(unchanged)

    def _try(self, undone: Undone, cases: Sequence[Case]) -> dict[Case, Observation | None]:
        """Undo edits, and return how the tests that do not pass then ended; None for one that does not exist."""
        observations = self._search.undo(undone, cases) if cases else {}
        crashed = any(observation.lost for observation in observations.values())
        seen = [case for case in cases if case.id in observations or not crashed]
        return {case: observations.get(case.id) for case in seen if case not in self._search.cures}

    def _clear(self, cases: Sequence[Case]) -> None:
        """Call the edits innocent of these failures, after ruling out two ways in which they would only seem so."""
        if not cases:
            return
        met = {edit.file.name for case in cases for edit in self._suspicion.met_by(case) if edit.file.kind == "edit"}
        checks: list[Callable[[], Sequence[Case]]] = [partial(self._cured_in_context, cases)]
        checks.append(partial(self._out_of_reach, cases, dict.fromkeys(met, POISON)))
        doubtful = {case for found in self._engine.in_parallel(lambda check: check(), checks) for case in found}
        for case in cases:
            case.cleared = case not in doubtful

    def _cured_in_context(self, cases: Sequence[Case]) -> list[Case]:
        """Find the tests that undoing everything does cure once the tests above them in their file have run."""
        run, everything = self._investigation.run, frozenset(self._edits.all)
        earlier = {case: Neighbours(run, case).earlier for case in cases[:MAX_IN_CONTEXT]}
        preludes = {
            case: [test for test in tests if test.startswith(f"{case.file}::")][-MAX_PRELUDE:]
            for case, tests in earlier.items()
        }
        tests = [test for case in reversed(preludes) if preludes[case] for test in (*preludes[case], case.id)]
        seconds = self._investigation.budget.left * (1 - SEARCH_SHARE) / 2
        request = Request(list(dict.fromkeys(tests)), self._edits.overlay(everything), seconds=seconds)
        observations = self._engine.run(request) if tests else {}
        cured = [case for case in preludes if case.id in observations and observations[case.id].passed]
        for case in cured:
            case.prelude, case.controls = preludes[case], []
            self._search.note(everything, case, observations[case.id])
        return cured

    def _out_of_reach(self, cases: Sequence[Case], poisoned: Overlay) -> list[Case]:
        """Find the tests that do not notice when edited files are broken outright, so run another copy of them."""
        affected = [case for case in cases if not poisoned.keys().isdisjoint(self._suspicion.hits(case))]
        seen = self._engine.run(Request(tests_to_run(affected), poisoned)) if affected else {}
        return [
            case for case in affected if case.id in seen and case.controls and seen[case.id][:3] == case.controls[0][:3]
        ]


def _is_same_failure(case: Case, observation: Observation, *, moved: bool) -> bool:
    """Whether a test failed as its controls did, down to the compared values where those repeat."""
    details = {tuple(control.details) for control in case.controls}
    has_same_details = len(details) != 1 or tuple(observation.details) in details
    return case.fails_as_recorded(observation, same_lines=not moved) and has_same_details
