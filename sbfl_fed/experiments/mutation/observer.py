"""The trial's side of the mutation experiment: rerun tests with a mutant in place, or while sampling values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from sbfl_fed.experiments.mutation.effects import effect_on
from sbfl_fed.experiments.mutation.mutants import MutatedFunction
from sbfl_fed.experiments.mutation.swapping import Program, Swaps, swapped
from sbfl_fed.experiments.mutation.values import ValueSampler
from sbfl_fed.rerun.messages import Message, Observation
from sbfl_fed.rerun.observer import Observer
from sbfl_fed.rerun.runner import Runner, processor_time
from sbfl_fed.runs.mutation_log import Effect

SLOWDOWN = 10  # a mutant may make a test this much slower, plus GRACE seconds
GRACE = 0.05
MAX_BREAKS = 2
PASSING_WITHOUT_A_CURE = 3
CURING = (Effect.CURED, Effect.LATER)
# After these, passing tests have something to say. After any other they would only break too.
PROMISING = (*CURING, Effect.CLOSER, Effect.AIMED, Effect.QUIETED, Effect.ALTERED)


class _Control(NamedTuple):
    """How a test fails here without a mutant."""

    observation: Observation  # a pass, if it does not fail in one way
    details_repeat: bool


class MutationObserver(Observer):
    """A result that is `tainted` means that a mutant has left state behind, so this trial must be replaced."""

    def __init__(self, runner: Runner, tell: Callable[[Message], None]) -> None:
        super().__init__(runner, tell)
        self._program = Program(runner.name_of)
        self._controls: dict[str, _Control] = {}
        self._parents: Mapping[str, str] = {}
        self._limit = 0.0

    def prepare(self, parents: Mapping[str, str], limit: float) -> bool:
        """Take the test that holds each subtest, and the processor time that an unmutated test may use."""
        self._parents, self._limit = parents, limit
        return True

    def survey(self, tests: Sequence[str], watched: Any, seconds: float) -> Message:
        """Run tests unmutated until `seconds` are spent, and say how each ended and which values it met."""
        sampler, end, seen = ValueSampler(watched, self.runner.name_of), processor_time() + seconds, {}
        for test in tests:
            if observation := self._run(test, self._limit / 2, sampler.watching()):
                seen[test] = [observation, sampler.seen()]
            if processor_time() > end:
                break
        self.runner.tear_down()
        return {"seen": seen}

    def try_mutant(
        self, mutant: Sequence[Any], failing: Sequence[str], passing: Sequence[tuple[str, float]]
    ) -> Message:
        """Say what a mutant does to failing tests and, if it helps, to `passing` ones, given with their usual times."""
        start, swaps = processor_time(), self._program.prepare(MutatedFunction(*mutant))
        controls = {test: self._control(test) for test in failing} if swaps else {}
        with self._mutated(swaps, keep_slow_fixtures=True):
            effects = self._effects(controls)
            kept, broke = self._harm(passing, set(effects.values()))
        had_effect = any(effect != Effect.SAME for effect in effects.values())
        tainted = had_effect and not self._fails_as_before(next(iter(effects)))
        return {
            "effects": effects,
            "kept": kept,
            "broke": broke,
            "tainted": tainted,
            "seconds": processor_time() - start,
        }

    def verify(self, mutant: Sequence[Any], failing: Sequence[str], passing: Sequence[str]) -> Message:
        """List the tests that pass with a mutant. The list is empty if it leaves a failure or causes one."""
        swaps = self._program.prepare(MutatedFunction(*mutant))
        self._control(failing[0])
        passed: list[str] = []
        waiting = [*failing, *passing] if swaps else []
        while waiting:
            if (stopper := self._run_until_failure(swaps, waiting, passed)) and self._counts_against(stopper, failing):
                return {"passed": [], "tainted": not self._fails_as_before(failing[0])}
        if not self._fails_as_before(failing[0]):
            return {"passed": [], "tainted": True}
        # A failing test that now passes without the mutant too was not cured by it.
        cured = [test for test in failing if test in passed and not self._passes(test)]
        still_passing = [test for test in passed if test not in failing]
        return {"passed": [*cured, *still_passing] if failing[0] in cured else [], "tainted": False}

    def _effects(self, controls: Mapping[str, _Control]) -> dict[str, Effect]:
        """Run the failing tests, until one is not helped."""
        effects = {}
        for test, (before, details_repeat) in controls.items():
            if before.exception and not before.lost and (after := self._run(test, _time_allowed(before.seconds))):
                effects[test] = effect_on(before, after, detailed=details_repeat)
                if effects[test] not in CURING:
                    break
        return effects

    def _harm(self, passing: Sequence[tuple[str, float]], effects: set[Effect]) -> tuple[int, int]:
        """Count the passing tests that still pass and that break, stopping once the answer is plain."""
        kept = broke = 0
        if effects.isdisjoint(PROMISING):
            return kept, broke
        cures = not effects.isdisjoint(CURING)
        for test, seconds in passing if cures else passing[:PASSING_WITHOUT_A_CURE]:
            if after := self._run(test, _time_allowed(seconds)):
                kept += after.passed
                broke += not after.passed
            if broke >= (MAX_BREAKS if cures else 1):
                break
        return kept, broke

    def _run_until_failure(self, swaps: Swaps, waiting: list[str], passed: list[str]) -> str | None:
        """Move tests from `waiting` to `passed` with the mutant in place. Returns the first that fails."""
        with self._mutated(swaps, keep_slow_fixtures=False):
            while waiting:
                test = waiting.pop(0)
                if observation := self._run(test, self._limit):
                    if not observation.passed:
                        return test
                    passed.append(test)
        return None

    def _counts_against(self, test: str, failing: Sequence[str]) -> bool:
        """Whether a test's failure under a mutant is the mutant's doing, and not that of confinement."""
        unmutated = self._run(test, self._limit) or Observation()
        return not unmutated.refused if test in failing else unmutated.passed

    @contextmanager
    def _mutated(self, swaps: Swaps, *, keep_slow_fixtures: bool) -> Iterator[None]:
        self.runner.tear_down(unless_slow=keep_slow_fixtures)
        with swapped(swaps):
            yield
            self.runner.tear_down(unless_slow=keep_slow_fixtures)

    def _run(self, test: str, seconds: float, around: AbstractContextManager[None] | None = None) -> Observation | None:
        self._program.reset()
        return self.runner.run(self._parents.get(test, test), seconds, around)

    def _passes(self, test: str) -> bool:
        return (self._run(test, self._limit) or Observation()).passed

    def _control(self, test: str) -> _Control:
        if test not in self._controls:
            first, second = (self._run(test, self._limit) or Observation() for _ in range(2))
            is_steady = effect_on(first, second, detailed=False) == Effect.SAME
            self._controls[test] = _Control(second if is_steady else Observation(), first.details == second.details)
        return self._controls[test]

    def _fails_as_before(self, test: str) -> bool:
        before, details_repeat = self._controls[test]
        after = self._run(test, self._limit)
        return after is not None and effect_on(before, after, detailed=details_repeat) == Effect.SAME


def _time_allowed(seconds: float) -> float:
    return seconds * SLOWDOWN + GRACE
