"""The engine's handle on one trial."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sbfl_fed.rerun.budget import Budget
from sbfl_fed.rerun.connection import Connection
from sbfl_fed.rerun.messages import Message, Observation, Request

POLL_SECONDS = 0.05
CRASHED = Observation("Crash", message="its process died or hung", lost=True)

Until = Callable[[Message], bool]


class Trial:
    """A process with the requested tests collected, and an observer that waits for jobs."""

    def __init__(self, connection: Connection, budget: Budget) -> None:
        self._connection, self._budget = connection, budget
        self.alive = True
        self.ending: Message | None = None  # the worker's word that the trial is over
        self.told: list[Message] = []  # what the observer said during the last job
        self.items: Sequence[str] = ()  # the ids that were collected
        self.modules: Sequence[str] = ()  # of other packages, that collecting had to import
        self._collectors: dict[str, Observation] = {"": CRASHED}

    def await_collection(self, seconds: float) -> None:
        if collected := self._await_result(seconds):
            self.items, self.modules = collected["items"], collected["modules"]
            self._collectors = {name: Observation(*fields) for name, fields in collected["collectors"].items()}

    def ask(self, job: str, patience: float, until: Until | None = None, **arguments: object) -> Any:
        """Call a method of the observer. It gives None if the trial dies, or is silent for `patience` seconds.

        A message for which `until` holds ends the job, and the trial's use.
        """
        self.told = []
        if not self.alive:
            return None
        self._connection.send({"kind": "job", "job": job, "arguments": arguments})
        return self._await_result(patience, until)

    def run(self, request: Request, limits: Mapping[str, float], patience: float) -> dict[str, Observation]:
        """Run tests in order. One that does not exist is left out, as are those after a crash.

        The id of a parametrized function stands for all of its cases, and ends as the first that fails.
        """
        cases: dict[str, list[str]] = {}
        for item in self.items:
            cases.setdefault(item.partition("[")[0], []).append(item)
        tests = [item for test in request.tests for item in cases.get(test, [test])]
        self.ask("run", patience, tests=tests, limits=limits, seconds=request.seconds)
        observations = self._observe_collection(request.tests)
        for message in self.told:
            if "started" in message:
                observations[message["started"]] = CRASHED
            elif "observation" in message:
                observations[message["test"]] = Observation(*message["observation"])
        for function in cases.keys() & set(request.tests):
            ran = [observations[item] for item in cases[function] if item in observations]
            failed = [each for each in ran if each.exception not in ("", "Skipped")]
            if failed or len(ran) == len(cases[function]):
                first = failed[0] if failed else min(ran, key=lambda each: not each.passed)
                observations[function] = first._replace(seconds=sum(each.seconds for each in ran))
        return observations

    def _observe_collection(self, tests: Sequence[str]) -> dict[str, Observation]:
        """How collecting went, for the ids of files and for tests in files that failed to be collected."""
        collected, observations = set(self.items), {}
        broken = [(name, each) for name, each in self._collectors.items() if not each.passed]
        for test in (test for test in tests if test not in collected):
            around = [each for name, each in broken if not name or test.startswith((f"{name}::", f"{name}/"))]
            if observation := self._collectors.get(test) or next(iter(around), None):
                observations[test] = observation
        return observations

    def _await_result(self, patience: float, until: Until | None = None) -> Any:
        deadline = time.monotonic() + patience
        while self.alive and time.monotonic() < deadline:
            self._budget.check()
            message = self._connection.receive(min(POLL_SECONDS, self._budget.left))
            if message is None:
                continue
            if "result" in message:
                return message["result"]
            self.told.append(message)
            self.ending = message if "ended" in message else None
            self.alive = not self.ending and not (until and until(message))
            deadline = time.monotonic() + patience
        self.alive = False
        return None
