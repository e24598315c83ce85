"""The recorder for Python 3.12 and later (PEP 669).

A line reports once and then switches itself off, so loops run at full speed. Draining switches on
again only the code that ran; `restart_events` would do that for every other tool too.
"""

from __future__ import annotations

import sys

from sbfl_fed.errors import FedrakError
from sbfl_fed.recording.board import Board, Slots
from sbfl_fed.recording.imports import live_functions
from sbfl_fed.recording.scope import Scope
from sbfl_fed.runs.hits import Hits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FunctionType

# 0, 1, 2 and 5 belong to debuggers, coverage, profilers and optimizers. Hypothesis takes 3 when it is free.
TOOL_IDS = (4, 3)
_LINE, _INSTRUCTION = sys.monitoring.events.LINE, sys.monitoring.events.INSTRUCTION


class Monitor:
    _has_run = False

    def __init__(self, scope: Scope) -> None:
        self.board = Board()
        self._scope = scope
        self._tool = -1
        self._slots: dict[str, Slots] = {}
        self._ran: dict[int, CodeType] = {}  # by id, since hashing code is slow
        self._one_liners: dict[int, CodeType] = {}
        self._watched: CodeType | None = None
        self._on_step: Callable[[int], None] = lambda line: None

    def claim_tool(self) -> None:
        monitoring = sys.monitoring
        self._tool = next((tool for tool in TOOL_IDS if monitoring.get_tool(tool) is None), -1)
        if self._tool < 0:
            raise FedrakError("other tools hold every free sys.monitoring slot. Try --fedrak-recorder=tracer.")
        monitoring.use_tool_id(self._tool, "fedrak")
        marks, slots, ran, disable, identify = self.board.marks, self._slots, self._ran, monitoring.DISABLE, id

        def on_line(code: CodeType, line: int) -> object:
            if code is self._watched:
                return self._on_step(line)
            try:
                marks[slots[code.co_filename][line]] = 1
            except KeyError:  # armed by an earlier recording in this process
                return disable
            ran[identify(code)] = code
            return disable

        monitoring.register_callback(self._tool, _LINE, on_line)
        monitoring.register_callback(self._tool, _INSTRUCTION, lambda code, _: on_line(code, code.co_firstlineno))

    def start(self) -> None:
        self.claim_tool()
        sys.monitoring.register_callback(self._tool, sys.monitoring.events.PY_START, self._on_start)
        sys.monitoring.set_events(self._tool, sys.monitoring.events.PY_START)
        if Monitor._has_run:  # events that an earlier recording in this process switched off are still off
            for function in live_functions():
                self._rearm_nested(function.__code__)
        Monitor._has_run = True

    def stop(self) -> None:
        if self._tool >= 0:
            for event in (sys.monitoring.events.PY_START, _LINE, _INSTRUCTION):
                sys.monitoring.register_callback(self._tool, event, None)
            sys.monitoring.set_events(self._tool, 0)
            sys.monitoring.free_tool_id(self._tool)
            self._tool = -1

    def drain(self) -> Hits:
        if not self._ran:
            return {}
        set_events, tool, one_liners, ran = sys.monitoring.set_local_events, self._tool, self._one_liners, self._ran
        for key in list(ran):
            if code := ran.pop(key, None):
                set_events(tool, code, 0)
                set_events(tool, code, _LINE | _INSTRUCTION if key in one_liners else _LINE)
        return self.board.drain()

    def check(self) -> None:
        if sys.monitoring.get_tool(self._tool) != "fedrak":
            raise FedrakError("another tool took fedrak's sys.monitoring slot. Try --fedrak-recorder=tracer.")

    def forked(self) -> None:
        pass

    def watch(self, function: FunctionType, on_line: Callable[[int], None]) -> None:
        if function.__code__.co_filename not in self._slots:
            self._watched, self._on_step = function.__code__, on_line
            sys.monitoring.set_local_events(self._tool, self._watched, _LINE)

    def unwatch(self) -> None:
        code, self._watched = self._watched, None
        if code is not None and self._tool >= 0:
            sys.monitoring.set_local_events(self._tool, code, 0)

    def _rearm_nested(self, code: CodeType) -> None:
        if self._scope.locate(code.co_filename):
            sys.monitoring.set_local_events(self._tool, code, 0)
            self._on_start(code, 0)
            for constant in code.co_consts:
                if type(constant) is type(code):
                    self._rearm_nested(constant)

    def _on_start(self, code: CodeType, offset: int) -> object:
        if code is not self._watched and (path := self._scope.locate(code.co_filename)):
            self._slots[code.co_filename] = self.board.slots(path)
            if _starts_on_its_first_line(code):
                self._one_liners[id(code)] = code
            sys.monitoring.set_local_events(self._tool, code, _LINE | _INSTRUCTION * (id(code) in self._one_liners))
        return sys.monitoring.DISABLE


def _starts_on_its_first_line(code: CodeType) -> bool:
    """From 3.13 on, such code sends no line event after its first call, so its instructions stand in."""
    if sys.version_info < (3, 13) or code.co_name == "<module>":
        return False
    is_expression = code.co_name in ("<lambda>", "<genexpr>")
    return is_expression or all(line in (None, code.co_firstlineno) for _, _, line in code.co_lines())
