"""Records the lines that a test runs in the project and its tests, in order, and reads values at chosen statements."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from inspect import CO_OPTIMIZED
from types import CodeType, FrameType
from typing import Any, NamedTuple

from sbfl_fed.experiments.trace.describing import MISSING, Describer, stored_attribute

MAX_STEPS = 150_000
MAX_IMPORT_STEPS = 20_000  # after which imports are no longer followed
MAX_READINGS = 100  # of a statement whose last turn is wanted
MAX_RESULT = 2000  # characters of a returned string that is kept
RETURNED = "returns"
OPAQUE = re.compile(r"<(?!secret>)\w+>")  # an object of which only the class can be told


class Watch(NamedTuple):
    """What to read at a statement."""

    file: str
    line: int
    end_line: int
    before: Sequence[str]  # variables, with any attributes
    after: Sequence[str]  # the same, or `RETURNED`
    turn: int = 0  # which time that the statement runs, from 1; or 0 for the last


class Steps(NamedTuple):
    """A test's path. A step is one line run in one call. Steps and calls are known by their positions."""

    functions: list[tuple[str, str]]  # each one's file and name
    call_functions: list[int]
    step_calls: list[int]
    step_lines: list[int]
    step_callers: list[int]  # the step that was running when this one's call began or resumed, or -1
    errors: list[tuple[int, int, str]]  # a step that an exception passed, a number for that exception, and its class
    is_whole: bool = True  # False if the test ran more than MAX_STEPS


class Tracer:
    """`name_of` gives the name of a file of the project or its tests, and None for any other."""

    def __init__(self, name_of: Callable[[str], str | None], watches: Sequence[Watch], describer: Describer) -> None:
        self._name_of, self._watches, self.describer = name_of, watches, describer
        self.steps = Steps([], [], [], [], [], [])
        self.results: list[tuple[int, object]] = []  # steps that returned a string or a number, and that value
        self.readings: dict[Watch, dict[str, str]] = {}
        self.turns: Counter[Watch] = Counter()
        self.current = -1  # the step that is running
        self.imports = 0  # that are under way
        self._codes: dict[int, tuple[CodeType, int, dict[int, Watch]]] = {}
        self._last_error: object = None

    @contextmanager
    def tracing(self) -> Iterator[None]:
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(None)
            self._last_error = None

    def give_up(self) -> None:
        """Let the rest of a long test run at full speed."""
        self.steps = self.steps._replace(is_whole=False)
        sys.settrace(None)

    def note_error(self, step: int, error: object) -> None:
        errors = self.steps.errors
        number = errors[-1][1] if errors and error is self._last_error else len(errors)
        errors.append((step, number, type(error).__name__))
        self._last_error = error

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        _, function, watches = self._codes.get(id(code)) or self._meet(code)
        if function < 0:
            return None
        call = frame.f_trace  # a generator that resumes still has its own
        if type(call) is not _Call or call.tracer is not self:
            call = _Call(self, len(self.steps.call_functions), watches, is_import=code.co_name == "<module>")
            if (call.is_import or self.imports) and len(self.steps.step_lines) > MAX_IMPORT_STEPS:
                self.imports += call.is_import
                frame.f_trace_lines = False
                return call if call.is_import else None
            self.steps.call_functions.append(function)
        self.imports += call.is_import
        call.caller = self.current
        return call

    def _meet(self, code: CodeType) -> tuple[CodeType, int, dict[int, Watch]]:
        """Number a function, and find its watches by line. The code is kept so that its id stays its own."""
        function, watches = -1, {}
        if file := self._name_of(code.co_filename):
            function = len(self.steps.functions)
            self.steps.functions.append((file, code.co_name))
            if not is_expression(code.co_name):
                here = [watch for watch in self._watches if watch.file == file]
                watches = {line: watch for watch in here for line in range(watch.line, watch.end_line + 1)}
        self._codes[id(code)] = code, function, watches
        return code, function, watches


def is_expression(function: str) -> bool:
    """Whether a function is a lambda or a comprehension, and so only a part of its statement."""
    return function.startswith("<") and function != "<module>"


class _Call:
    """The trace function of one frame."""

    __slots__ = ("caller", "inside", "is_import", "number", "reading", "step", "tracer", "unwinding", "watches")

    def __init__(self, tracer: Tracer, number: int, watches: dict[int, Watch], *, is_import: bool) -> None:
        self.tracer, self.number, self.watches, self.is_import = tracer, number, watches, is_import
        self.caller = self.step = -1
        self.inside: Watch | None = None  # the watched statement that is running
        self.reading: dict[str, str] | None = None  # of that statement, if this turn is wanted
        self.unwinding = False

    def __call__(self, frame: FrameType, event: str, argument: Any) -> "_Call":
        tracer = self.tracer
        if event == "line":
            steps, line = tracer.steps, frame.f_lineno
            self.step = tracer.current = len(steps.step_lines)
            self.unwinding = False
            steps.step_calls.append(self.number)
            steps.step_lines.append(line)
            steps.step_callers.append(self.caller)
            if self.watches and (watch := self.watches.get(line)) is not self.inside:
                self._leave(frame, MISSING)
                self._enter(frame, watch)
            if self.step >= MAX_STEPS:
                tracer.give_up()
        elif event == "return":
            tracer.current = self.caller
            tracer.imports -= self.is_import
            kind = type(argument)
            if kind is int or kind is float or (kind is str and len(argument) < MAX_RESULT):
                tracer.results.append((self.step, argument))
            self._leave(frame, argument)
        elif event == "exception" and self.step >= 0:
            self.unwinding = True
            tracer.note_error(self.step, argument[1])
        return self

    def _enter(self, frame: FrameType, watch: Watch | None) -> None:
        self.inside = watch
        if watch is None:
            return
        self.tracer.turns[watch] += 1
        turn = self.tracer.turns[watch]
        if turn == watch.turn or (not watch.turn and turn <= MAX_READINGS):
            self.reading = self.tracer.readings[watch] = self._read(frame, watch.before)

    def _leave(self, frame: FrameType, returned: object) -> None:
        """Read what the watched statement has made. A name that it also read is then marked as new."""
        reading, self.reading = self.reading, None
        if reading is None or self.inside is None or self.unwinding:
            return
        for name, text in self._read(frame, self.inside.after).items():
            reading[f"new {name}" if name in reading else name] = text
        if RETURNED in self.inside.after and returned is not MISSING:
            reading[RETURNED] = self.tracer.describer.describe(returned, frame.f_code.co_name)

    def _read(self, frame: FrameType, expressions: Sequence[str]) -> dict[str, str]:
        variables, texts = frame.f_locals, {}
        if type(variables) is not dict and not frame.f_code.co_flags & CO_OPTIMIZED:
            return {}  # a class's namespace may be a mapping of the project's own
        for expression in expressions:
            name, *attributes = expression.split(".")
            value = variables.get(name, MISSING)
            for attribute in attributes:
                value = value if value is MISSING else stored_attribute(value, attribute)
            if value is not MISSING and not OPAQUE.fullmatch(text := self.tracer.describer.describe(value, expression)):
                texts[expression] = text
        return texts
