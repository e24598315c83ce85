"""The trial's side of the mutation experiment: rerun tests with a mutant in place, or while sampling values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from sbfl_fed.experiments.mutation.effects import effect_on
from sbfl_fed.experiments.mutation.mutants import MutatedFunction
from sbfl_fed.experiments.mutation.swapping import Program, Swaps, swapped
from sbfl_fed.experiments.mutation.values import ValueSampler
from sbfl_fed.experiments.subtests import OnEnd, SubtestObserver
from sbfl_fed.rerun.messages import Message, Observation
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


class MutationObserver(SubtestObserver):
    """A result that is `tainted` means that a mutant has left state behind, so this trial must be replaced."""

    def __init__(self, runner: Runner, tell: Callable[[Message], None]) -> None:
        super().__init__(runner, tell)
        self._program = Program(runner.name_of)
        self._controls: dict[str, _Control] = {}
        self._siblings: dict[str, dict[int, Observation]] = {}  # by test, its subtests' outcomes under this mutant

    def survey(self, tests: Sequence[str], watched: Any, seconds: float, *, passing: bool) -> Message:
        """Run tests unmutated until `seconds` are spent, and say how each ended and which values it met."""
        sampler, end = ValueSampler(watched, self.runner.name_of), processor_time() + seconds
        seen: dict[str, list[Any]] = {}
        for test in tests:
            if test in seen:
                continue
            if passing and test in self.positions:
                seen |= self._survey_subtests(self.positions[test][0], tests, sampler)
            elif observation := self._run(test, self.limit / 2, sampler.watching()):
                seen[test] = [observation, sampler.seen()]
            if processor_time() > end:
                break
        self.runner.tear_down()
        return {"seen": seen}

    def _survey_subtests(self, parent: str, tests: Sequence[str], sampler: ValueSampler) -> dict[str, list[Any]]:
        """Survey all of a test's passing subtests in one run. Each gets the values met since the one before it."""
        wanted = {self.positions[test][1]: test for test in tests if self.positions.get(test, [""])[0] == parent}
        start, seen = processor_time(), {test: [Observation("NotReached"), []] for test in wanted.values()}

        def on_end(position: int, error: BaseException | None) -> None:
            if position in wanted:
                seen[wanted[position]] = [_outcome(error)._replace(seconds=processor_time() - start), sampler.seen()]
            sampler.forget()

        self._run(wanted[max(wanted)], self.limit / 2, sampler.watching(), on_end)
        return seen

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
            if after := self._run_passing(test, _time_allowed(seconds)):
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
                if observation := self._run_passing(test, self.limit, whole=True):
                    if not observation.passed:
                        return test
                    passed.append(test)
        return None

    def _counts_against(self, test: str, failing: Sequence[str]) -> bool:
        """Whether a test's failure under a mutant is the mutant's doing, and not that of confinement."""
        unmutated = self._run(test, self.limit) or Observation()
        return not unmutated.refused if test in failing else unmutated.passed

    @contextmanager
    def _mutated(self, swaps: Swaps, *, keep_slow_fixtures: bool) -> Iterator[None]:
        self.runner.tear_down(unless_slow=keep_slow_fixtures)
        self._siblings.clear()
        with swapped(swaps):
            yield
            self.runner.tear_down(unless_slow=keep_slow_fixtures)

    def _run(
        self, test: str, seconds: float, around: AbstractContextManager[None] | None = None, on_end: OnEnd | None = None
    ) -> Observation | None:
        self._program.reset()
        return self.run_one(test, seconds, around, on_end)

    def _run_passing(self, test: str, seconds: float, *, whole: bool = False) -> Observation | None:
        """Run a test, unless it is a subtest whose outcome an earlier run under this mutant has shown.

        With `whole`, a subtest's test is run to its end, for the sake of the subtests after it.
        """
        if test not in self.positions:
            return self._run(test, seconds)
        parent, position = self.positions[test]
        outcomes = self._siblings.setdefault(parent, {})

        def on_end(ended: int, error: BaseException | None) -> None:
            outcomes[ended] = _outcome(error)

        if position not in outcomes and self._run(parent if whole else test, seconds, on_end=on_end) is None:
            return None
        return outcomes.get(position, Observation("NotReached"))

    def _passes(self, test: str) -> bool:
        return (self._run(test, self.limit) or Observation()).passed

    def _control(self, test: str) -> _Control:
        if test not in self._controls:
            first, second = (self._run(test, self.limit) or Observation() for _ in range(2))
            is_steady = effect_on(first, second, detailed=False) == Effect.SAME
            self._controls[test] = _Control(second if is_steady else Observation(), first.details == second.details)
        return self._controls[test]

    def _fails_as_before(self, test: str) -> bool:
        before, details_repeat = self._controls[test]
        after = self._run(test, self.limit)
        return after is not None and effect_on(before, after, detailed=details_repeat) == Effect.SAME


def _outcome(error: BaseException | None) -> Observation:
    return Observation("" if error is None else type(error).__name__)


def _time_allowed(seconds: float) -> float:
    return seconds * SLOWDOWN + GRACE
