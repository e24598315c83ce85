"""Repeats each cure and its controls, and concludes for the tests that behave in every one of those reruns."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from sbfl_fed.experiments.alone import judge
from sbfl_fed.experiments.investigation import CONFIRMATIONS, CONTROLS, Alone, Case, Investigation
from sbfl_fed.experiments.undo.causes import Proof, cause_of
from sbfl_fed.experiments.undo.edits import Edits, Undone
from sbfl_fed.experiments.undo.search import Search

REPEATED_TESTS = 12  # of one cause; any more are run once with the patch and once without

Job = Callable[[], None]


class Confirmation:
    def __init__(
        self, investigation: Investigation, edits: Edits, search: Search, followers: Mapping[Case, Sequence[Case]]
    ) -> None:
        """`followers` gives, for each test that the search has cured, the tests that seem alike."""
        self._investigation, self._edits, self._search = investigation, edits, search
        self._groups: dict[Undone, list[Case]] = {}
        cures = {leader: cure for leader in followers if (cure := search.likeliest_cure(leader))}
        for leader in sorted(cures, key=lambda leader: cures[leader] not in search.minimal):
            self._groups.setdefault(cures[leader], []).append(leader)
        for leader, cure in cures.items():
            self._groups[cure] += followers[leader]
        self._seen_cured = {leader for leader, cure in cures.items() if cure == search.cures.get(leader)}
        self._repeated = [case for cases in self._groups.values() for case in cases[:REPEATED_TESTS]]
        self._passes: Counter[Case] = Counter()
        self._failed: set[Case] = set()

    def conclude(self) -> None:
        with self._investigation.budget.share(1):
            self._investigation.engine.in_parallel(lambda job: job(), self._jobs())
        for leader in self._failed & self._seen_cured:
            leader.may_be_flaky = True  # it passed with this very patch before
        groups = self._groups.items()
        cured = {undone: [case for case in cases if self._is_cured(case, undone)] for undone, cases in groups}
        broad = [case for undone, cases in cured.items() if not self._is_minimal(undone) for case in cases]
        # Edits that were not narrowed down may hold several causes.
        parts = self._investigation.split_by_spectrum(broad)
        for undone, cases in cured.items():
            minimal = self._is_minimal(undone)
            for group in [cases] if minimal else [[case for case in part if case in cases] for part in parts]:
                if group:
                    proof = min(map(self._proof, group))
                    cause = cause_of(self._investigation, self._edits, undone, len(group), proof, minimal=minimal)
                    self._investigation.conclude(group, cause)

    def _jobs(self) -> list[Job]:
        """What decides the groups comes first, then what verifies them."""
        groups = self._groups.items()
        jobs: list[Job] = [partial(self._rerun_with_patch, undone, cases) for undone, cases in groups]
        jobs += self._control_jobs(self._repeated, CONTROLS)
        jobs += self._control_jobs([case for _, cases in groups for case in cases[REPEATED_TESTS:]], 1)
        for undone, cases in groups:
            jobs += [partial(self._rerun_with_patch, undone, cases[:REPEATED_TESTS])] * (CONFIRMATIONS - 1)
        return jobs

    def _control_jobs(self, cases: Sequence[Case], wanted: int) -> list[Job]:
        """Tests with a prelude run apart, since it could change how the others end."""
        batches = [[case for case in cases if not case.prelude], *([case] for case in cases if case.prelude)]
        return [
            partial(run_controls, self._investigation, due)
            for batch in batches
            for done in range(wanted)
            if (due := [case for case in batch if len(case.controls) <= done])
        ]

    def _rerun_with_patch(self, undone: Undone, cases: Sequence[Case]) -> None:
        cases = [case for case in cases if case not in self._failed]
        observations = self._search.undo(undone, cases) if cases else {}
        for case in cases:
            if case.id in observations and observations[case.id].passed:
                self._passes[case] += 1
            else:
                self._failed.add(case)

    def _is_cured(self, case: Case, undone: Undone) -> bool:
        is_hinted = self._search.likeliest_cure(case) == undone
        has_passed = case not in self._failed and (self._proof(case) > Proof.HINTED or is_hinted)
        return has_passed and not case.may_be_flaky and case.alone in (Alone.FAILS, Alone.UNTRIED)

    def _is_minimal(self, undone: Undone) -> bool:
        return len(undone) == 1 or undone in self._search.minimal

    def _proof(self, case: Case) -> Proof:
        passes, controls = (CONFIRMATIONS, CONTROLS) if case in self._repeated else (1, 1)
        if self._passes[case] >= passes and len(case.controls) >= controls:
            return Proof.VERIFIED
        return Proof.SEEN if self._passes[case] or case in self._seen_cured else Proof.HINTED


def run_controls(investigation: Investigation, cases: Sequence[Case]) -> None:
    """Rerun tests on the project as it stands, and judge again how they behave."""
    chosen = set(cases)
    investigation.run_controls([case for case in investigation.cases if case in chosen])
    for case in cases:
        if case.controls:
            judge(case)
