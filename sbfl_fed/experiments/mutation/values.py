"""Watches the values that suspects read, and describes each by the simple conditions that it meets.

No code of the project runs on the sampler's account: attributes come straight from instance dictionaries.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

MAX_RUNS = 40  # of one statement in one test, beyond which it is only counted
MAX_EVENTS = 20_000
MAX_TEXT = 300
MISSING = object()

Watched = Mapping[str, Mapping[str, Sequence[tuple[int, int, Sequence[str]]]]]
"""By file, then by function as `name:first line`: the line to watch, its statement's line, and names to read."""


class ValueSampler:
    def __init__(self, watched: Watched, name_of: Callable[[str], str | None]) -> None:
        self._watched, self._name_of = watched, name_of
        self._tracers: dict[int, tuple[CodeType, Any]] = {}
        self._events = 0
        self._seen: defaultdict[tuple[str, int], list[Any]] = defaultdict(lambda: [0, 0, set()])

    @contextmanager
    def watching(self) -> Iterator[None]:
        self.forget()
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(None)

    def forget(self) -> None:
        self._events = 0
        self._seen.clear()

    def seen(self) -> list[list[Any]]:
        """For each statement reached: file, line, when it last ran, how often, and the conditions met there."""
        return [
            [*place, order, runs, sorted(form.replace("\0", name) for name, form in facts)]
            for place, (order, runs, facts) in self._seen.items()
        ]

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if (known := self._tracers.get(id(code))) is None:
            known = self._tracers[id(code)] = code, self._tracer(code)
        return known[1]

    def _tracer(self, code: CodeType) -> Any:
        file = self._name_of(code.co_filename) or ""
        statements = self._watched.get(file, {}).get(f"{code.co_name}:{code.co_firstlineno}", ())
        reads = {line: [(name, *name.partition(".")[::2]) for name in names] for line, _, names in statements}
        places = {line: (file, first) for line, first, _ in statements}

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            self._events += 1
            if event == "line" and (names := reads.get(frame.f_lineno)) is not None:
                entry = self._seen[places[frame.f_lineno]]
                entry[0], entry[1] = self._events, entry[1] + 1
                if entry[1] <= MAX_RUNS:
                    variables = frame.f_locals
                    for name, variable, attribute in names:
                        value = variables.get(variable, MISSING)
                        if (value := _attribute(value, attribute) if attribute else value) is not MISSING:
                            entry[2].update([(name, form) for form in conditions_of(value)])
                elif self._events > MAX_EVENTS:
                    frame.f_trace_lines = False
            return on_line

        return on_line if reads else None


def conditions_of(value: Any) -> list[str]:
    """Python conditions that hold for a value, with a null character in place of its name."""
    kind = type(value)
    if value is None or kind is bool:
        return [f"\0 is {value}"]
    found = [f"isinstance(\0, {kind.__name__})"]
    if kind in (int, float):
        found += ["\0 < 0"] * (value < 0) + ["\0 == 0"] * (value == 0) + ["\0 != \0"] * (value != value)
        found += ["abs(\0) > 1e9"] * (abs(value) > 1e9)
    elif kind in (str, bytes, list, tuple, dict, set, frozenset):
        found += ["not \0"] if not value else ["len(\0) == 1"] if len(value) == 1 else []
        if kind is str and value:
            text = value[:MAX_TEXT]
            found += [f"{mark!r} in \0" for mark in set(text) if mark.isascii() and not mark.isalnum()]
            found += ["not \0.isascii()"] * (not text.isascii())
            found += [f"\0[{end}] == {value[end]!r}" for end in (0, -1) if not value[end].isalnum()]
        elif kind in (list, tuple):
            found += [f"{name} in map(type, \0)" for name in {type(item).__name__ for item in value[:5]}]
    return found


def _attribute(owner: object, name: str) -> object:
    try:
        return object.__getattribute__(owner, "__dict__").get(name, MISSING)
    except AttributeError:
        return MISSING
