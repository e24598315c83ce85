"""What a confined worker does: rerun tests, with a mutant in place or while watching values."""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

from sbfl_fed.experiments.mutation.effects import Sighting, effect_on
from sbfl_fed.experiments.mutation.mutants import Patch
from sbfl_fed.experiments.mutation.swapping import Program, swapped
from sbfl_fed.experiments.mutation.values import Watcher
from sbfl_fed.runs.mutation_log import Effect

Message = dict[str, Any]

SLOWDOWN = 10  # a mutant may make a test this much slower, plus GRACE seconds
GRACE = 0.05
MAX_BREAKS = 2
# After these, passing tests have something to say. After any other they would only break too.
PROMISING = (Effect.CURED, Effect.LATER, Effect.CLOSER, Effect.AIMED, Effect.QUIETED, Effect.ALTERED)


class Tests(Protocol):
    def run(self, test: str, seconds: float, around: AbstractContextManager[None] | None = None) -> Sighting | None:
        """None if there is no such test here. `seconds` limits its processor time."""

    def finish(self, *, always: bool = False) -> None:
        """Tear down the fixtures that tests share, unless they are too slow to set up again."""


class Worker:
    """Each public method is a kind of job."""

    def __init__(self, tests: Tests, name_of: Callable[[str], str | None], seconds: float) -> None:
        self._tests, self._name_of, self._seconds = tests, name_of, seconds
        self._program = Program(name_of)
        self._baselines: dict[str, tuple[Sighting, bool]] = {}

    def survey(self, tests: Sequence[str], watched: Any, seconds: float) -> Message:
        """Run tests unmutated until `seconds` are spent, and say how each ended and which values it met."""
        watcher, end, seen = Watcher(watched, self._name_of), time.process_time() + seconds, {}
        for test in tests:
            if sighting := self._run(test, self._seconds / 2, watcher.watching()):
                seen[test] = [sighting, watcher.seen()]
            if time.process_time() > end:
                break
        self._tests.finish(always=True)
        return {"seen": seen}

    def probe(self, patch: Sequence[Any], failing: Sequence[str], passing: Sequence[tuple[str, float]]) -> Message:
        """`passing` pairs each test with its usual time."""
        swaps = self._program.prepare(Patch(*patch))
        baselines = {test: self._baseline(test) for test in failing} if swaps else {}
        effects, kept, broke = {}, 0, 0
        with self._mutated(swaps):
            for test, (before, detailed) in baselines.items():
                if before.exception and not before.lost and (after := self._run(test, time_allowed(before.seconds))):
                    effects[test] = effect_on(before, after, detailed=detailed)
                    if effects[test] not in (Effect.CURED, Effect.LATER):
                        break
            cures = bool({Effect.CURED, Effect.LATER} & {*effects.values()})
            for test, seconds in passing[: None if cures else 3] if set(PROMISING) & {*effects.values()} else ():
                if after := self._run(test, time_allowed(seconds)):
                    kept, broke = kept + (not after.exception), broke + bool(after.exception)
                if broke >= (MAX_BREAKS if cures else 1):
                    break
        tainted = bool({*effects.values()} - {Effect.SAME}) and not self._fails_as_before(next(iter(effects)))
        return {"effects": effects, "kept": kept, "broke": broke, "tainted": tainted}

    def verify(self, patch: Sequence[Any], failing: Sequence[str], passing: Sequence[str]) -> Message:
        """Which tests pass with the mutant, leaving out those that do not behave as in the run without it."""
        swaps = self._program.prepare(Patch(*patch))
        self._baseline(failing[0])
        passed, waiting = [], [*failing, *passing][::-1]
        while swaps and waiting:
            with self._mutated(swaps, always=True):
                while waiting and not ((after := self._run(test := waiting.pop(), self._seconds)) and after.exception):
                    passed += [test] * bool(after)
            if after and after.exception:
                plain = self._run(test, self._seconds)
                if plain and not (plain.refused if test in failing else plain.exception):
                    return {"passed": [], "tainted": not self._fails_as_before(failing[0])}
        sound = self._fails_as_before(failing[0])
        cured = {test for test in {*failing} & {*passed} if (self._run(test, self._seconds) or Sighting()).exception}
        counted = [*cured, *({*passed} - {*failing})] if sound and failing[0] in cured else []
        return {"passed": counted, "tainted": not sound}

    @contextmanager
    def _mutated(self, swaps: Any, *, always: bool = False) -> Iterator[None]:
        self._tests.finish(always=always)
        with swapped(swaps):
            yield
            self._tests.finish(always=always)

    def _run(self, test: str, seconds: float, around: AbstractContextManager[None] | None = None) -> Sighting | None:
        self._program.reset()
        return self._tests.run(test, seconds, around)

    def _baseline(self, test: str) -> tuple[Sighting, bool]:
        """How the test fails here, and whether even the details repeat."""
        if test not in self._baselines:
            first, second = (self._run(test, self._seconds) or Sighting() for _ in range(2))
            repeats = effect_on(first, second, detailed=False) == Effect.SAME
            self._baselines[test] = second if repeats else Sighting(), first.details == second.details
        return self._baselines[test]

    def _fails_as_before(self, test: str) -> bool:
        """If not, a mutant has left state behind, and this worker must be replaced."""
        before, detailed = self._baselines[test]
        after = self._run(test, self._seconds)
        return bool(after and effect_on(before, after, detailed=detailed) == Effect.SAME)


def time_allowed(seconds: float) -> float:
    return seconds * SLOWDOWN + GRACE


def serve(worker: object, jobs: int, replies: int) -> None:
    """Answer jobs until the parent hangs up. Messages are JSON: nothing from mutated code is ever unpickled."""
    pid, start = os.getpid(), time.process_time()
    with open(jobs, "rb") as incoming, open(replies, "wb") as outgoing:
        reply: Message = {}  # the first says that this worker is ready
        while os.getpid() == pid:  # a test may have forked, and its child strayed here
            outgoing.write(json.dumps(reply | {"seconds": time.process_time() - start}).encode() + b"\n")
            outgoing.flush()
            if not (line := incoming.readline()):
                return
            job, start = json.loads(line), time.process_time()
            reply = getattr(worker, job.pop("kind"))(**job)
