"""A traced test as statements that ran, and which of them its failure depends on: a dynamic slice.

Variables are followed exactly within a call. An attribute is followed by its name alone, to its latest few writers.
"""

import ast
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from sbfl_fed.experiments.trace.accesses import accesses_of
from sbfl_fed.experiments.trace.tracer import Steps, is_expression
from sbfl_fed.source.statements import Statement, parse_source

WRITERS_OF_AN_ATTRIBUTE = 3

Key = tuple[str, Statement]

Graph = list[list[int]]
"""What each node depends on.

An event has two nodes, its inputs and its result: what it passes to a function cannot depend on what that returns.
"""


class Event(NamedTuple):
    """One time that a statement ran. Events are known by their positions."""

    key: Key
    call: int
    function: str
    caller: int  # the event that called its function, or -1
    previous: int  # in the same call, or -1
    turn: int  # how often the statement had started, this time included


class Slice(NamedTuple):
    """The events that the failure depends on."""

    distances: dict[int, int]  # in dependencies
    towards_failure: dict[int, int]  # each node's neighbour on a shortest way


class Flow:
    """`texts` holds the source of each file. `exception` is the class of the one that failed the test."""

    def __init__(self, steps: Steps, texts: Mapping[str, bytes], exception: str = "") -> None:
        self.events: list[Event] = []
        self.event_of_step: list[int] = []
        self._read(steps, texts)
        self.failure = self._failure(steps, exception)

    def _read(self, steps: Steps, texts: Mapping[str, bytes]) -> None:
        """Join the steps of each statement. A line of unknown source counts as part of its caller."""
        sources = [parse_source(texts.get(file, b"")) for file, _ in steps.functions]
        latest: dict[int, int] = {}
        turns: Counter[Key] = Counter()
        for call, line, caller_step in zip(steps.step_calls, steps.step_lines, steps.step_callers, strict=True):
            function = steps.call_functions[call]
            file, name = steps.functions[function]
            caller = self.event_of_step[caller_step] if caller_step >= 0 else -1
            statement, previous = sources[function].at(line or 0), latest.get(call, -1)
            if statement is None:
                event = caller
            elif previous >= 0 and self.events[previous].key[1] is statement:
                event = previous
            elif is_expression(name) and caller >= 0 and self.events[caller].key[1] is statement:
                event = caller
            else:
                key = file, statement
                turns[key] += not is_expression(name)
                event = latest[call] = len(self.events)
                self.events.append(Event(key, call, name, caller, previous, turns[key]))
            self.event_of_step.append(event)

    def _failure(self, steps: Steps, exception: str) -> list[int]:
        """The events that the test's exception passed, innermost first; or else the last one that nothing called."""
        number = next((number for _, number, name in reversed(steps.errors) if name == exception), None)
        passed = [self.event_of_step[step] for step, each, _ in steps.errors if each == number]
        outermost = [position for position, event in enumerate(self.events) if event.caller < 0]
        return [event for event in passed if event >= 0] or outermost[-1:]

    @cached_property
    def whole_slice(self) -> Slice:
        return self._slice(self._data, self._control)

    @cached_property
    def data_slice(self) -> Slice:
        """Without the branches that only decided what ran."""
        return self._slice(self._data)

    def chain_from(self, event: int) -> list[int]:
        """A shortest way from an event to the failure, through values alone if there is one."""
        way = self.data_slice if event in self.data_slice.distances else self.whole_slice
        if event not in way.distances:
            return []
        node = _result(event) if _result(event) in way.towards_failure else _inputs(event)
        events = []
        while node >= 0:
            events.append(node // 2)
            node = way.towards_failure[node]
        return list(dict.fromkeys(events))

    @cached_property
    def _data(self) -> Graph:
        """The nodes whose values each node uses."""
        graph: Graph = []
        writers = _Writers()
        last_result: dict[int, int] = {}  # by caller
        for position, event in enumerate(self.events):
            if event.previous < 0 and event.caller >= 0:
                writers.arguments[event.call].append(_inputs(event.caller))
                if event.caller in last_result:  # a call may take the result of the one before it
                    writers.arguments[event.call].append(last_result[event.caller])
            used = writers.read_by(event)
            if self._leaves_block(event):
                used.append(_result(event.previous))
            graph += [used, [_inputs(position)]]
            writers.note_writes(event, _result(position))
            if event.caller >= 0 and (is_expression(event.function) or accesses_of(event.key[1]).gives_result):
                graph[_result(event.caller)].append(_result(position))
                last_result[event.caller] = _result(position)
        return graph

    def _leaves_block(self, event: Event) -> bool:
        """Whether a `with` is ending, when it may check what its block did."""
        statement = event.key[1]
        is_with = isinstance(statement.node, ast.With | ast.AsyncWith)
        return is_with and event.previous >= 0 and self.events[event.previous].key[1].line > statement.line

    @cached_property
    def _control(self) -> Graph:
        """The nodes that decided that each node ran."""
        graph: Graph = []
        ran: defaultdict[int, dict[Statement | None, int]] = defaultdict(dict)  # by call
        for position, event in enumerate(self.events):
            statement, earlier = event.key[1], ran[event.call]
            deciding = [
                _result(earlier[each]) for each in (statement.parent, _branch_before(statement)) if each in earlier
            ]
            if not deciding and event.caller >= 0:
                deciding = [_inputs(event.caller)]
            graph += [deciding, []]
            earlier[statement] = position
        return graph

    def _slice(self, *graphs: Graph) -> Slice:
        towards_failure = {_result(event): -1 for event in self.failure}
        distances = dict.fromkeys(self.failure, 0)
        waiting = deque((node, 0) for node in towards_failure)
        while waiting:
            node, distance = waiting.popleft()
            for graph in graphs:
                for needed in graph[node]:
                    if needed not in towards_failure:
                        towards_failure[needed] = node
                        further = distance + (needed // 2 != node // 2)
                        distances.setdefault(needed // 2, further)
                        waiting.append((needed, further))
        return Slice(distances, towards_failure)


class _Writers:
    """The nodes that last gave each variable and attribute its value."""

    def __init__(self) -> None:
        self.arguments: defaultdict[int, list[int]] = defaultdict(list)  # by call
        self._variables: defaultdict[int, dict[str, int]] = defaultdict(dict)  # by call
        self._shared: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=WRITERS_OF_AN_ATTRIBUTE))

    def read_by(self, event: Event) -> list[int]:
        variables, nodes = self._variables[event.call], []
        for name in accesses_of(event.key[1]).reads:
            if name in variables:
                nodes.append(variables[name])
                continue
            nodes += self._shared.get(name, ())
            if not name.startswith("."):
                nodes += self.arguments[event.call]
        return nodes

    def note_writes(self, event: Event, node: int) -> None:
        for name in accesses_of(event.key[1]).writes:
            if name.startswith("."):
                self._shared[name].append(node)
                continue
            if event.function == "<module>":
                self._shared[name].append(node)
                self._shared[f".{name}"].append(node)
            self._variables[event.call][name] = node


def _inputs(event: int) -> int:
    return 2 * event


def _result(event: int) -> int:
    return 2 * event + 1


def _branch_before(statement: Statement) -> Statement | None:
    """The nearest earlier statement of its block that has a block, and so could have changed a value or left."""
    earlier = statement.previous
    while earlier and not earlier.children:
        earlier = earlier.previous
    return earlier
