"""Before any mutant: rerun tests unmutated, to learn which can be used and which values they bring."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from sbfl_fed.experiments.mutation.hints import hints_from_failures
from sbfl_fed.experiments.mutation.sites import Hints, reads_of
from sbfl_fed.experiments.mutation.targets import Target
from sbfl_fed.rerun.messages import Message, Observation
from sbfl_fed.runs.mutation_log import Sample
from sbfl_fed.runs.run import Failure, Run

MAX_FAILING = 24
MAX_PASSING = 300
FOR_EACH_TARGET = 20
MAX_ODDITIES = 6

Key = tuple[str, int]


class Survey:
    def __init__(self, run: Run, targets: Sequence[Target]) -> None:
        self._run, self._targets = run, targets
        self._failures = {result.id: result.failure or Failure() for result in run.failing}
        self.failing = list(dict.fromkeys(test.id for target in targets for test in target.failing))[:MAX_FAILING]
        self.passing = _spread(targets)
        self.seconds: dict[str, float] = {}  # of the tests that can be used
        self.unusable: dict[str, str] = {}  # with what each was refused, if anything
        self._failing_met: defaultdict[Key, dict[str, tuple[int, int, list[str]]]] = defaultdict(dict)
        self._passing_met: defaultdict[Key, set[str]] = defaultdict(set)
        self._visitors: defaultdict[Key, set[str]] = defaultdict(set)
        self._types: defaultdict[tuple[str, int], dict[str, str]] = defaultdict(dict)
        self._functions = {target.place[:2]: target.place.function_line for target in targets}

    def watched(self) -> dict[str, dict[str, list[Any]]]:
        watched: dict[str, dict[str, list[Any]]] = {}
        for target in self._targets:
            function: Any = target.statement.function
            statements = watched.setdefault(target.place.file, {}).setdefault(
                f"{function.node.name}:{function.line}", []
            )
            names = reads_of(target.statement)
            if target.statement is function.children[0]:  # a missing check of any argument would go here
                names += [each.arg for each in [*function.node.args.args, *function.node.args.kwonlyargs]]
            test = getattr(target.statement.node, "test", None)  # a bracketed condition starts on the next line
            statements.append([getattr(test, "lineno", target.place.line), target.place.line, [*dict.fromkeys(names)]])
        return watched

    def add(self, reply: Message) -> None:
        for test, (fields, seen) in reply["seen"].items():
            observation, failure = Observation(*fields), self._failures.get(test)
            expected = (failure.exception, failure.test_line) if failure else ("", 0)
            if observation[:2] != expected or observation.lost or (failure and observation.refused):
                self.unusable[test] = observation.refused
                continue
            self.seconds[test] = observation.seconds
            for file, line, order, runs, conditions in seen:
                if failure:
                    self._failing_met[file, line][test] = order, runs, conditions
                    self._types[file, self._functions[file, line]].update(_types(conditions))
                else:
                    self._passing_met[file, line].update(conditions)
                    self._visitors[file, line].add(test)

    def failing_for(self, target: Target) -> list[str]:
        """Only tests seen to reach the statement here: a mutant in memory does not reach a child process."""
        return [test.id for test in target.failing if test.id in self._failing_met[target.place[:2]]]

    def passing_for(self, target: Target) -> list[str]:
        visitors = self._visitors[target.place[:2]]
        return [test for test in target.passing if test in visitors]

    def sample(self, target: Target) -> Sample | None:
        key = target.place[:2]
        if not (met := self._failing_met[key]):
            return None
        usual, visitors = self._passing_met[key], len(self._visitors[key])
        oddities = {test: _oddities(conditions, usual) if visitors else [] for test, (*_, conditions) in met.items()}
        order, runs, _ = next(iter(met.values()))
        return Sample(*key, order, runs, visitors, oddities)

    def hints(self, target: Target) -> Hints:
        file, key = target.place.file, target.place[:2]
        hints = hints_from_failures(self._run, target.failing[:2], file, target.source, target.statement)
        _, runs, conditions = self._failing_met[key][self.failing_for(target)[0]]
        oddities = _oddities(conditions, self._passing_met[key]) if self._visitors[key] else []
        return hints._replace(oddities=oddities, types=self._types[file, target.place.function_line], runs=runs)


def _spread(targets: Sequence[Target]) -> list[str]:
    """Passing tests for the targets in turn, the likelier targets sooner."""
    turns = zip_longest(*([None] * (rank // 8) + t.passing[:FOR_EACH_TARGET] for rank, t in enumerate(targets)))
    return list(dict.fromkeys(test for turn in turns for test in turn if test))[:MAX_PASSING]


def _oddities(conditions: Sequence[str], usual: set[str]) -> list[str]:
    """What a string holds comes last, since nearly any two strings differ in that."""
    odd = [condition for condition in conditions if condition not in usual]
    return sorted(odd, key=lambda text: ("'" in text or '"' in text, text.startswith("isinstance")))[:MAX_ODDITIES]


def _types(conditions: Sequence[str]) -> dict[str, str]:
    pairs = (text[len("isinstance(") : -1].partition(", ") for text in conditions if text.startswith("isinstance("))
    flags = (text.partition(" is ") for text in conditions if text.endswith((" is True", " is False")))
    return {name: "bool" for name, _, _ in flags} | {name: kind for name, _, kind in pairs}
