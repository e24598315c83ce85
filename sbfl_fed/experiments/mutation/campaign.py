"""Decides which mutant to try next: whichever could change the top of the ranking most for its cost."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sbfl_fed.experiments.mutation.mutants import OPERATORS, Mutant, mutants_of
from sbfl_fed.experiments.mutation.observer import SLOWDOWN
from sbfl_fed.experiments.mutation.survey import Survey
from sbfl_fed.experiments.mutation.targets import Target
from sbfl_fed.rerun.messages import Message
from sbfl_fed.results import Lead
from sbfl_fed.runs.mutation_log import Effect, MutantResult, MutationLog
from sbfl_fed.runs.run import Run

SURVEY_SHARE = 0.2  # of the budget, for passing tests
MUTANT_SHARE = 0.05
VERIFY_FROM_SHARE_LEFT = 0.6
MAX_PASSING = 10  # for one mutant, short of a lead
MAX_LEADS = 2
MAX_VERIFICATIONS = 6
PATIENCE = 1.0  # seconds beyond a job's expected time before its trial is killed
# How a suspect's odds move. These only steer the search: the ranking has learned weights of its own.
CLEAN_CURE, CURE, IDLE_MUTANT, LEAST = 10.0, 2.0, 0.85, 0.25
MUTANT_COST, SECOND_COST = 0.5, 20  # so a mutant that hangs counts as several
CLEAR_LEAD = 0.02  # stop when no open suspect has this share of the odds of a leader with a lead


class Job(NamedTuple):
    name: str  # of a method of MutationObserver
    arguments: Message
    patience: float  # seconds, after which its trial is killed
    on_reply: Callable[[Message | None], None]  # None if the trial died or was killed


class _Cure(NamedTuple):
    """A mutant that has cured the failing tests that it met, and may prove to be a lead."""

    target: int
    mutant: Mutant


class Campaign:
    def __init__(
        self, run: Run, targets: Sequence[Target], budget: float, workers: int, time_left: Callable[[], float]
    ) -> None:
        self._targets, self._budget, self._time_left = targets, budget, time_left
        self.survey = survey = Survey(run, targets)
        self._watched = survey.watched()
        self._surveys = deque(([test], budget, False) for test in survey.failing)
        shares = (survey.passing[start::workers] for start in range(workers))
        self._surveys.extend((tests, budget * SURVEY_SHARE, True) for tests in shares if tests)
        self._surveying = self._verifications = 0
        self._odds = np.array([target.share for target in targets])
        self._costs = np.ones(len(targets))  # infinite once there is nothing more to try
        self._cures: list[_Cure] = []
        self._verifying: set[int] = set()  # targets; a larger cure must not overtake the one that is being checked
        self._leads: dict[int, Lead] = {}
        self.results: list[MutantResult] = []

    @property
    def is_exhausted(self) -> bool:
        return not np.isfinite(self._costs).any()

    def log(self) -> MutationLog:
        samples = list(filter(None, map(self.survey.sample, self._targets)))
        leads = [self._leads[index] for index in sorted(self._leads, key=lambda index: -self._odds[index])]
        return MutationLog(self.results, samples, leads[:MAX_LEADS])

    def next_job(self) -> Job | None:
        """None if there is nothing to do until a running job ends."""
        if self.survey.seconds and self._time_left() < self._budget / 2:
            self._surveys.clear()  # slow tests must leave time for mutants
        if self._surveys:
            tests, seconds, passing = self._surveys.popleft()
            self._surveying += 1
            arguments = {"tests": tests, "watched": self._watched, "seconds": seconds, "passing": passing}
            return Job("survey", arguments, self._long_patience, partial(self._surveyed, tests))
        if self._surveying:
            return None
        return self._verification() or self._next_mutant() or self._verification(last=True)

    @property
    def _long_patience(self) -> float:
        return max(self._budget / 2, 5 * PATIENCE)

    def _surveyed(self, tests: list[str], reply: Message | None) -> None:
        self._surveying -= 1
        if reply:
            self.survey.add(reply)
        elif len(tests) == 1:
            self.survey.unusable[tests[0]] = ""

    def _next_mutant(self) -> Job | None:
        while (worth := self._odds / self._costs).any() and not self._is_settled():
            index = int(np.argmax(worth))
            target = self._targets[index]
            failing = self._affordable(self.survey.failing_for(target))
            if target.mutants is None:
                target.mutants = self._mutants_of(target) if failing else []
            if target.tried == len(target.mutants):
                self._costs[index] = np.inf
                continue
            mutant, number = target.mutants[target.tried], target.tried
            target.tried += 1
            self._costs[index] += MUTANT_COST
            seconds = self.survey.seconds
            passing = {test: seconds[test] for test in self._affordable(self.survey.passing_for(target)[:MAX_PASSING])}
            arguments = {"mutant": mutant.function(), "failing": failing, "passing": list(passing.items())}
            expected = SLOWDOWN * sum(seconds[test] for test in failing) + 3 * sum(passing.values())
            return Job("try_mutant", arguments, expected + PATIENCE, partial(self._tried, index, mutant, number))
        return None

    def _mutants_of(self, target: Target) -> list[Mutant]:
        return mutants_of(target.place.file, target.source, target.statement, self.survey.hints(target))

    def _tried(self, index: int, mutant: Mutant, number: int, reply: Message | None) -> None:
        target = self._targets[index]
        failing = self._affordable(self.survey.failing_for(target))
        reply = reply or {"effects": {failing[0]: Effect.LOST}, "kept": 0, "broke": 0, "seconds": PATIENCE / 4}
        self._costs[index] += reply["seconds"] * SECOND_COST
        if not (effects := reply["effects"]):
            return
        cured = [test for test in failing if effects.get(test) == Effect.CURED]
        result = MutantResult(
            file=target.place.file,
            line=target.place.line,
            operator=mutant.operator,
            number=number,
            effects=effects,
            kept=reply["kept"],
            broke=reply["broke"],
            seconds=round(reply["seconds"], 4),
            change=mutant.in_words() if cured else "",
        )
        self.results.append(result)
        target.results.append(result)
        self._odds[index] = target.share * _odds_factor(target.results)
        if cured == failing and not result.broke and _could_be_a_fix(mutant, target):
            self._cures.append(_Cure(index, mutant))

    def _affordable(self, tests: list[str]) -> list[str]:
        """The first test, and as many more as one mutant's share of the budget allows."""
        totals = accumulate(self.survey.seconds[test] for test in tests)
        return tests[: max(sum(total < self._budget * MUTANT_SHARE for total in totals), 1)]

    def _is_settled(self) -> bool:
        leader = int(np.argmax(self._odds))
        rivals = np.isfinite(self._costs) & (np.arange(len(self._odds)) != leader)
        return leader in self._leads and self._odds[rivals].max(initial=0) < CLEAR_LEAD * self._odds[leader]

    def _verification(self, *, last: bool = False) -> Job | None:
        """Rerun every test that matters for the best cure, once the likeliest mutants have had their turn."""
        cures = [cure for cure in self._cures if cure.target not in {*self._leads, *self._verifying}]
        enough = len(self._leads) >= MAX_LEADS or self._verifications >= MAX_VERIFICATIONS
        is_due = last or self._time_left() < self._budget * VERIFY_FROM_SHARE_LEFT
        if enough or not cures or not is_due:
            return None
        best = max(cures, key=lambda cure: (self._odds[cure.target], -cure.mutant.size))
        self._cures.remove(best)
        self._verifications += 1
        self._verifying.add(best.target)
        target = self._targets[best.target]
        usable = [test for test in target.group if test not in self.survey.unusable]
        failing = list(dict.fromkeys([*self.survey.failing_for(target), *usable]))
        arguments = {"mutant": best.mutant.function(), "failing": failing, "passing": target.passing}
        return Job("verify", arguments, self._long_patience, partial(self._verified, best))

    def _verified(self, cure: _Cure, reply: Message | None) -> None:
        self._verifying.remove(cure.target)
        if reply and (passed := set(reply["passed"])):
            target = self._targets[cure.target]
            cured = tuple(test for test in target.group if test in passed)
            passing = tuple(test for test in target.passing if test in passed)
            not_rerun = len(target.group) + len(target.passing) - len(passed)
            self._leads[cure.target] = Lead(target.place, *cure.mutant.diff(), cured, passing, not_rerun)


def _could_be_a_fix(mutant: Mutant, target: Target) -> bool:
    """Whether someone might write this mutant, and it does more than keep the failure from showing."""
    operator = OPERATORS[mutant.operator]
    if not operator.plausible or operator.skips_code:
        return False
    was_raised = any(test.failure and test.failure.frames for test in target.failing)
    return not (was_raised and mutant.avoids_errors)


def _odds_factor(results: Sequence[MutantResult]) -> float:
    cures = [result for result in results if Effect.CURED in result.effects.values()]
    if cures:
        return CURE if all(result.broke for result in cures) else CLEAN_CURE
    return max(IDLE_MUTANT ** sum(Effect.SAME in result.effects.values() for result in results), LEAST)
