"""Decides what to try next: whatever could change the top of the ranking most for its cost."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from sbfl_fed.experiments.mutation.mutants import OPERATORS, Mutant, mutants_of
from sbfl_fed.experiments.mutation.survey import Survey
from sbfl_fed.experiments.mutation.targets import Target
from sbfl_fed.experiments.mutation.worker import SLOWDOWN, Message
from sbfl_fed.rerun.pool import Job
from sbfl_fed.results import Lead
from sbfl_fed.runs.mutation_log import Effect, MutantResult, MutationLog
from sbfl_fed.runs.run import Run

SURVEY_SHARE = 0.2  # of the budget, for passing tests
MUTANT_SHARE = 0.05
MAX_PASSING = 10  # for one mutant, short of a lead
MAX_LEADS = 2
MAX_VERIFICATIONS = 6
PATIENCE = 1.0  # seconds beyond a job's expected time before its worker is killed
# How a suspect's odds move. These only steer the search: the ranking has learned weights of its own.
CLEAN_CURE, CURE, IDLE_MUTANT, LEAST = 10.0, 2.0, 0.85, 0.25
CLEAR_LEAD = 0.02  # stop when no open suspect has this share of the odds of a leader with a lead


class Campaign:
    def __init__(
        self, run: Run, targets: Sequence[Target], budget: float, workers: int, time_left: Callable[[], float]
    ) -> None:
        self._run, self._targets, self._budget, self._time_left = run, targets, budget, time_left
        self.survey = survey = Survey(run, targets)
        self._watched = survey.watched()
        self._surveys = deque(([test], budget) for test in survey.failing)
        shares = (survey.passing[start::workers] for start in range(workers))
        self._surveys.extend((tests, budget * SURVEY_SHARE) for tests in shares if tests)
        self._surveying = self._verifications = 0
        self._odds = np.array([target.share for target in targets])
        self._costs = np.ones(len(targets))  # infinite once there is nothing more to try
        self._hopefuls: list[tuple[int, Mutant]] = []
        self._leads: dict[int, Lead] = {}
        self.probes: list[MutantResult] = []
        self.spent = 0.0  # the workers' processor time

    def findings(self) -> MutationLog:
        samples = list(filter(None, map(self.survey.sample, self._targets)))
        leads = [self._leads[index] for index in sorted(self._leads, key=lambda index: -self._odds[index])]
        return MutationLog(self.probes, samples, leads[:MAX_LEADS])

    def next_job(self) -> Job | None:
        if self.survey.seconds and self._time_left() < self._budget / 2:
            self._surveys.clear()  # slow tests must leave time for mutants
        if self._surveys:
            tests, seconds = self._surveys.popleft()
            self._surveying += 1
            message = {"kind": "survey", "tests": tests, "watched": self._watched, "seconds": seconds}
            return Job(message, max(self._budget / 2, 5 * PATIENCE), partial(self._surveyed, tests))
        if self._surveying:
            return None
        return self._verification() or self._probe() or self._verification(last=True)

    def _surveyed(self, tests: list[str], reply: Message | None) -> None:
        self._surveying -= 1
        if reply:
            self.spent += reply["seconds"]
            self.survey.add(reply)
        elif len(tests) == 1:
            self.survey.unusable[tests[0]] = ""

    def _probe(self) -> Job | None:
        while (worth := self._odds / self._costs).any() and not self._is_settled():
            index = int(np.argmax(worth))
            target = self._targets[index]
            failing = self._affordable(self.survey.failing_for(target))
            if target.mutants is None:
                hints = self.survey.hints(target) if failing else None
                target.mutants = mutants_of(target.place.file, target.source, target.statement, hints) if hints else []
            if target.tried == len(target.mutants):
                self._costs[index] = np.inf
                continue
            number, target.tried = target.tried, target.tried + 1
            self._costs[index] += 0.5
            seconds = self.survey.seconds
            passing = [
                (test, seconds[test]) for test in self._affordable(self.survey.passing_for(target)[:MAX_PASSING])
            ]
            message = {"kind": "probe", "patch": target.mutants[number].patch(), "failing": failing, "passing": passing}
            expected = SLOWDOWN * sum(seconds[test] for test in failing) + 3 * sum(each for _, each in passing)
            return Job(message, expected + PATIENCE, partial(self._probed, index, target.mutants[number], number))
        return None

    def _probed(self, index: int, mutant: Mutant, number: int, reply: Message | None) -> None:
        target = self._targets[index]
        failing = self._affordable(self.survey.failing_for(target))
        reply = reply or {"effects": {failing[0]: Effect.LOST}, "kept": 0, "broke": 0, "seconds": PATIENCE / 4}
        self.spent += reply["seconds"]
        self._costs[index] += reply["seconds"] * 20  # a mutant that hangs counts as several
        if not (effects := reply["effects"]):
            return
        cured = [test for test in failing if effects.get(test) == Effect.CURED]
        change = mutant.in_words() if cured else ""
        facts = effects, reply["kept"], reply["broke"], round(reply["seconds"], 4), change
        self.probes.append(probe := MutantResult(target.place.file, target.place.line, mutant.operator, number, *facts))
        target.probes.append(probe)
        self._odds[index] = target.share * _factor(target.probes)
        if cured == failing and not probe.broke and OPERATORS[mutant.operator].plausible:
            self._hopefuls.append((index, mutant))

    def _affordable(self, tests: list[str]) -> list[str]:
        """The first test, and as many more as one mutant's share of the budget allows."""
        totals = accumulate(self.survey.seconds[test] for test in tests)
        return tests[: max(sum(total < self._budget * MUTANT_SHARE for total in totals), 1)]

    def _is_settled(self) -> bool:
        leader = int(np.argmax(self._odds))
        rivals = np.isfinite(self._costs) & (np.arange(len(self._odds)) != leader)
        return leader in self._leads and self._odds[rivals].max(initial=0) < CLEAR_LEAD * self._odds[leader]

    def _verification(self, *, last: bool = False) -> Job | None:
        """Rerun every test that matters for the best hopeful, once the likeliest mutants have had their turn."""
        hopefuls = [each for each in self._hopefuls if each[0] not in self._leads]
        enough = len(self._leads) >= MAX_LEADS or self._verifications >= MAX_VERIFICATIONS
        if enough or not hopefuls or not (last or self._time_left() < self._budget * 0.6):
            return None
        best = max(hopefuls, key=lambda each: (self._odds[each[0]], -len(each[1].edit.text)))
        self._hopefuls.remove(best)
        self._verifications += 1
        target = self._targets[best[0]]
        usable = [result.id for result in self._run.failing if result.id not in self.survey.unusable]
        failing = list(dict.fromkeys([*self.survey.failing_for(target), *usable]))
        message = {"kind": "verify", "patch": best[1].patch(), "failing": failing, "passing": target.passing}
        return Job(message, max(self._budget / 2, 5 * PATIENCE), partial(self._verified, *best))

    def _verified(self, index: int, mutant: Mutant, reply: Message | None) -> None:
        self.spent += reply["seconds"] if reply else 0
        if reply and (passed := set(reply["passed"])):
            target, failing = self._targets[index], self._run.failing
            cured = tuple(result.id for result in failing if result.id in passed)
            passing = tuple(test for test in target.passing if test in passed)
            left_out = len(failing) + len(target.passing) - len(passed)
            self._leads.setdefault(index, Lead(target.place, *mutant.diff(), cured, passing, left_out))


def _factor(probes: Sequence[MutantResult]) -> float:
    cures = [probe for probe in probes if Effect.CURED in probe.effects.values()]
    if cures:
        return CURE if all(probe.broke for probe in cures) else CLEAN_CURE
    return max(IDLE_MUTANT ** sum(Effect.SAME in probe.effects.values() for probe in probes), LEAST)
