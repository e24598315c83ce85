"""The trial's side of the trace experiment."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from sbfl_fed.experiments.subtests import SubtestObserver
from sbfl_fed.experiments.trace.describing import Describer
from sbfl_fed.experiments.trace.tracer import Tracer, Watch
from sbfl_fed.project.secrets import Secrets, mask, secret_values
from sbfl_fed.rerun.imports import attributes_of, file_of, is_installed
from sbfl_fed.rerun.messages import Message, Observation
from sbfl_fed.rerun.runner import Runner

MAX_RESULTS = 20_000
MAX_WITHHELD_DEPTH = 4


class TraceObserver(SubtestObserver):
    def __init__(self, runner: Runner, tell: Callable[[Message], None]) -> None:
        super().__init__(runner, tell)
        self._root = os.path.realpath(runner.session.config.rootpath)
        self._variables = secret_values(os.environ)  # as they are before a test changes them
        self._name_of = cache(self._name_in_project)

    def follow(self, test: str, watches: Sequence[Any], withheld: Sequence[str], with_steps: bool) -> Message | None:
        """Run a test, and say how it ended, what the watched statements held, and which path it took."""
        wanted = [Watch(file, first, last, tuple(before), tuple(after), turn)
                  for file, first, last, before, after, turn in watches]  # fmt: skip
        tracer = Tracer(self._name_of, wanted, Describer(self._masker(withheld)))
        observation = self.run_one(test, self.limit, tracer.tracing())
        self.runner.tear_down(unless_slow=True)
        if observation is None:
            return None
        return {
            "observation": observation,
            "readings": [tracer.readings.get(watch, {}) for watch in wanted],
            "steps": tracer.steps if with_steps else None,
            "telling_results": list(_telling_results(tracer, observation)) if with_steps else [],
        }

    def _name_in_project(self, filename: str) -> str | None:
        """Name a file of product code or of the tests."""
        if name := self.runner.name_of(filename):
            return name
        path = Path(os.path.realpath(filename))
        is_test_code = filename.endswith(".py") and path.is_relative_to(self._root) and not is_installed(str(path))
        return path.relative_to(self._root).as_posix() if is_test_code else None

    def _masker(self, withheld: Sequence[str]) -> Callable[[str], str]:
        """Make the function that hides secret variables, and the strings that withheld modules hold."""
        modules = [each for each in list(sys.modules.values()) if withheld and self._name_of(file_of(each)) in withheld]
        strings = [text for module in modules for text in _strings_in(dict(attributes_of(module)), 0)]
        secrets = Secrets({**self._variables, **{str(number): text for number, text in enumerate(strings)}})
        return lambda text: secrets.mask(mask(text))


def _strings_in(value: Any, depth: int) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif depth < MAX_WITHHELD_DEPTH and type(value) in (dict, list, tuple):
        if type(value) is dict:
            value = [item for name, item in value.items() if not (type(name) is str and name.startswith("__"))]
        for item in value:
            yield from _strings_in(item, depth + 1)


def _telling_results(tracer: Tracer, observation: Observation) -> Iterator[int]:
    """The steps that returned something which is on only one side of the failed comparison."""
    if not observation.compared:
        return
    left, right = observation.compared
    for step, value in tracer.results[-MAX_RESULTS:]:
        if type(value) is str:
            text = repr(value)[1:-1]
            is_telling = (text in left) != (text in right)
        else:
            is_telling = abs(value) < 1e30 and repr(value) in (left, right)  # type: ignore[arg-type]
        if is_telling and step >= 0:
            yield step
