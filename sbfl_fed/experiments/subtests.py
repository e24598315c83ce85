"""Lets a trial observe one subtest, although pytest can only run the whole test that holds it."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from types import TracebackType

from sbfl_fed.recording.patches import Patches
from sbfl_fed.recording.pytest_items import SUBTEST_OPENERS
from sbfl_fed.rerun.messages import Message, Observation
from sbfl_fed.rerun.observer import Observer
from sbfl_fed.rerun.runner import OutOfTime, Runner
from sbfl_fed.runs.run import Run

Positions = Mapping[str, tuple[str, int]]
"""For each subtest, pytest's test that holds it, and how many of that test's subtests ended before it."""

OnEnd = Callable[[int, BaseException | None], None]
"""Takes the position of a subtest that has ended, and its error."""


def subtest_positions(run: Run) -> Positions:
    ended: Counter[str] = Counter()
    positions = {}
    for result in run.results:
        if result.parent:
            positions[result.id] = result.parent, ended[result.parent]
            ended[result.parent] += 1
    return positions


class SubtestPassed(BaseException):
    """Ends a test early, once the subtest that matters has passed."""


class SubtestObserver(Observer):
    """An observer whose tests may be subtests."""

    def __init__(self, runner: Runner, tell: Callable[[Message], None]) -> None:
        super().__init__(runner, tell)
        self.positions: Positions = {}
        self.limit = 0.0
        self._parents: set[str] = set()

    def prepare(self, positions: Positions, limit: float) -> bool:
        """Take the positions of the subtests, and the processor time that an unchanged test may use."""
        self.positions, self.limit = positions, limit
        self._parents = {parent for parent, _ in positions.values()}
        return True

    def run_one(
        self, test: str, seconds: float, around: AbstractContextManager[None] | None = None, on_end: OnEnd | None = None
    ) -> Observation | None:
        """Run a test, or a subtest's test as far as that subtest. The failures of other subtests do not count."""
        parent, position = self.positions.get(test, (test, None))
        if parent not in self._parents:
            return self.runner.run(test, seconds, around)
        subtests = _Subtests(position, on_end)
        observation = self.runner.run(parent, seconds, _nested(subtests.in_place(), around or nullcontext()))
        if observation is None or position is None or observation.lost:
            return observation
        if observation.exception == SubtestPassed.__name__:
            return Observation(seconds=observation.seconds)
        if not subtests.is_finished:  # a test that ends before its subtest has not made it pass
            return observation._replace(exception=observation.exception or "NotReached", line=0)
        return observation


class _Subtests:
    """Stands in for every subtest of one test, and ends the test with the outcome of the one at `last`."""

    def __init__(self, last: int | None, on_end: OnEnd | None) -> None:
        self._last, self._on_end = last, on_end
        self._ended = 0
        self.is_finished = False

    @contextmanager
    def in_place(self) -> Iterator[None]:
        patches = Patches()
        for module, owner, method in SUBTEST_OPENERS:
            if module in sys.modules:
                patches.set(getattr(sys.modules[module], owner), method, lambda *arguments, **parameters: self)
        try:
            yield
        finally:
            patches.undo()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if self.is_finished or isinstance(error, OutOfTime):
            return False
        position = self._ended
        self._ended += 1
        if self._on_end:
            self._on_end(position, error)
        self.is_finished = position == self._last
        if self.is_finished and error is None:
            raise SubtestPassed
        return not self.is_finished


@contextmanager
def _nested(*managers: AbstractContextManager[None]) -> Iterator[None]:
    with ExitStack() as stack:
        for manager in managers:
            stack.enter_context(manager)
        yield


def parents_of(tests: Sequence[str], positions: Positions) -> list[str]:
    """The ids by which pytest knows these tests, each once."""
    return list(dict.fromkeys(positions[test][0] if test in positions else test for test in tests))
