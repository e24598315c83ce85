"""The plain observer, which runs tests and says how they ended. Experiments that need more extend it."""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

from sbfl_fed.rerun.messages import Message

if TYPE_CHECKING:  # the engine names observers too, and need not import pytest
    from sbfl_fed.rerun.runner import Runner

clock = partial(perf_counter)  # out of the reach of tests that freeze time


class Observer:
    """Lives in a trial. Each public method is a job that the engine can ask for, and returns JSON."""

    def __init__(self, runner: "Runner", tell: Callable[[Message], None]) -> None:
        """`tell` sends a message ahead of the job's result, so that it survives a crash."""
        self.runner, self.tell = runner, tell

    def run(self, tests: Sequence[str], limits: Mapping[str, float], seconds: float) -> None:
        """Run tests in order, each within its limit of processor time, and start none after `seconds`."""
        end = clock() + seconds
        present = [test for test in tests if test in self.runner.items]
        for test in present:
            if self.should_stop() or (clock() > end and test != present[0]):
                break
            self.tell({"started": test})
            observation = self.runner.run(test, limits.get(test, limits[""]))
            # pytest blames the last test for a shared fixture that fails at teardown.
            if test == present[-1] and observation and observation.passed:
                observation = self.runner.tear_down()._replace(seconds=observation.seconds)
            self.tell({"test": test, "observation": observation})

    def should_stop(self) -> bool:
        """Whether the tests that are left need not run."""
        return False

    def count_passes(self, tests: Sequence[str], limit: float, rounds: int, seconds: float) -> Message:
        """Repeat tests in this process, and count each one's passes and runs. What they leave behind counts too."""
        end, counts = clock() + seconds, {test: [0, 0] for test in tests}
        for test in [*tests] * rounds:
            if clock() > end:
                break
            if observation := self.runner.run(test, limit):
                counts[test][0] += observation.passed
                counts[test][1] += 1
            self.runner.tear_down(unless_slow=True)
        return counts

    def _in_fork(self, work: Callable[[], object]) -> Any:
        """Do work without changing this process, and return its result as JSON. None where that cannot be done."""
        if sys.platform != "linux" or len(os.listdir("/proc/self/task")) > 1:
            return None
        incoming, outgoing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                with open(outgoing, "wb") as reply:
                    reply.write(json.dumps(work()).encode() + b"\n")
            finally:
                os._exit(0)
        os.close(outgoing)
        with open(incoming, "rb") as reply:
            line = reply.readline()
        os.waitpid(child, 0)
        return json.loads(line or "null")
