"""The undo experiment: clear the recent edits, or find and confirm the few that cause each failure."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import chain

from sbfl_fed.experiments.investigation import CONFIRMATIONS, CONTROLS, Alone, Case, Investigation
from sbfl_fed.experiments.undo.confirmation import Confirmation, run_controls
from sbfl_fed.experiments.undo.edits import Edits
from sbfl_fed.experiments.undo.innocence import Innocence
from sbfl_fed.experiments.undo.search import Search
from sbfl_fed.experiments.undo.suspicion import Suspicion
from sbfl_fed.experiments.undo.trials import clean_trials, hot_trials
from sbfl_fed.rerun.confinement import can_fork
from sbfl_fed.runs.baseline import file_changes

SEARCH_SHARE = 0.75  # of the time that is left, at least
HOT_SHARE = 0.8  # of the search's time
FEW_EDITS = 8  # which clean trials get through soon enough
QUICK_SHARE = 0.04  # of the budget, for tests to be run where a sample of them would do

Followers = dict[Case, list[Case]]
"""For each test that is searched with, the tests that seem alike."""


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
        trials = partial(clean_trials, self._engine, edits)
        self._search = Search(self._engine, edits, self._suspicion, trials, shared=True)
        self._innocence = Innocence(investigation, edits, self._suspicion, self._search)

    def explain(self, cases: Sequence[Case]) -> None:
        """Search with one test for each kind of failure, then with each test function that no patch has cured."""
        budget, cures = self._investigation.budget, self._search.cures
        followers = self._followers(cases, by_signature=True)
        while followers:
            rest = [case for alike in followers.values() for case in alike]
            with budget.share(self._search_share(len(followers))):
                self._innocence.undo_everything([*followers, *self._quick(rest)])
                self._narrow_down([case for case in followers if not (case.cleared or case.may_be_flaky)], followers)
                if cures.keys().isdisjoint(followers):
                    self._innocence.undo_everything(rest)
                    for case in rest:
                        case.undo_finished = case not in cures
            cured = {leader: alike for leader, alike in followers.items() if self._search.likeliest_cure(leader)}
            Confirmation(self._investigation, self._edits, self._search, cured).conclude()
            rest = [
                case for case in rest if not (case.cause or case.may_be_flaky or case.cleared or case.undo_finished)
            ]
            followers = self._followers(rest, by_signature=False)

    def _quick(self, cases: Sequence[Case]) -> Sequence[Case]:
        """All of these tests if they are known to take little time, and otherwise none."""
        seconds = sum(self._engine.usual_seconds(case.id) for case in cases)
        is_quick = all(case.controls for case in cases) and seconds < self._investigation.budget.seconds * QUICK_SHARE
        return cases if is_quick else []

    def _narrow_down(self, cases: Sequence[Case], followers: Followers) -> None:
        """Where many trials could be needed, search by hot patches first, and pass on what that finds as hints."""
        curable = [case for case in cases if case in self._search.cures and not case.is_collection]
        # Half-patched code is as unwritten as a mutant, so it needs confinement.
        if curable and len(self._edits.all) > FEW_EDITS and can_fork() and self._engine.setup.confined:
            alike = {leader: self._quick(followers[leader]) for leader in curable}
            trials = partial(hot_trials, self._engine, self._edits, [*curable, *chain(*alike.values())])
            hot = Search(self._engine, self._edits, self._suspicion, trials, shared=False)
            hot.cures = {case: self._search.cures[case] for case in curable}
            with self._investigation.budget.share(HOT_SHARE):
                hot.narrow_down(curable, alike)
            cures = self._search.cures
            self._search.hints |= {case: cure for case, cure in hot.cures.items() if cure != cures.get(case)}
            self._search.minimal |= hot.minimal
        self._search.narrow_down(cases)

    def _search_share(self, leaders: int) -> float:
        """The part of the time that searching may take, leaving twice what confirming should need."""
        needed = 2 * (leaders * CONFIRMATIONS + CONTROLS) * self._engine.start_seconds / self._engine.workers
        left = self._investigation.budget.left
        return max(1 - needed / left, SEARCH_SHARE) if left else SEARCH_SHARE

    def _followers(self, cases: Sequence[Case], *, by_signature: bool) -> Followers:
        """Group the cases of each test function, and optionally all that seem alike. The largest groups come first."""
        alike: dict[Hashable, list[Case]] = {}
        keys: dict[str, Hashable] = {}
        for case in sorted(cases, key=lambda case: (not case.controls, self._engine.usual_seconds(case.id))):
            function = case.id if case.prelude else case.id.partition("[")[0]
            if function not in keys:
                keys[function] = self._suspicion.signature(case) if by_signature else function
            alike.setdefault(keys[function], []).append(case)
        groups = sorted(alike.values(), key=lambda group: -len(group))
        if untried := [group[0] for group in groups if not group[0].controls]:
            with self._investigation.budget.share(1 - SEARCH_SHARE):
                run_controls(self._investigation, untried)
        if not self._investigation.budget.left:  # all that can still be said is which edits a test passed without
            return {case: [] for case in cases if self._search.likeliest_cure(case)}
        return {leader: rest for leader, *rest in groups if leader.alone is Alone.FAILS}
