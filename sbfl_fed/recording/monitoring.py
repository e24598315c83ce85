"""The recorder for Python 3.12 and later (PEP 669).

A line switches itself off on its third run, so loops run at full speed. Draining switches such code on again, which
costs as much as many events, hence the wait. `restart_events` would do that for every other tool too.
"""

from __future__ import annotations

import sys

from sbfl_fed.errors import FedrakError
from sbfl_fed.project.product_code import PICKLED_FILENAME, ProductCode
from sbfl_fed.project.unpatched import System
from sbfl_fed.recording.formatting import FORMATTING_METHODS, is_under_wording, words_a_failure
from sbfl_fed.recording.imports import live_functions
from sbfl_fed.recording.injected import NO_LINE, injected_line
from sbfl_fed.recording.line_table import LineTable, Slots
from sbfl_fed.runs.hits import Hits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FunctionType

# 0, 1, 2 and 5 belong to debuggers, coverage, profilers and optimizers. Hypothesis takes 3 when it is free.
TOOL_IDS = (4, 3)
_monitoring = sys.monitoring
_START, _LINE, _INSTRUCTION = _monitoring.events.PY_START, _monitoring.events.LINE, _monitoring.events.INSTRUCTION
# `id` raises an audit event, and hashing code is slow. This hash is the address.
_identity = object.__hash__


class Monitor:
    _has_run = False

    def __init__(self, product: ProductCode) -> None:
        self.table = LineTable()
        self._product = product
        self._tool = -1
        self._slots: dict[str, Slots] = {}
        self._repeated: set[int] = set()  # the slots of lines that have run twice since the last drain
        self._switched_off: list[CodeType] = []
        self._formatting_methods: dict[int, CodeType] = {}  # by identity, as the next two are
        self._unpickled: dict[int, tuple[CodeType, Slots]] = {}  # code that has lost its file's name, kept alive
        self._one_liners: dict[int, CodeType] = {}
        self._followed: CodeType | None = None
        self._on_step: Callable[[int], None] = lambda line: None
        self._on_line = self._line_callback()

    def claim_tool(self) -> None:
        self._tool = next((tool for tool in TOOL_IDS if _monitoring.get_tool(tool) is None), -1)
        if self._tool < 0:
            raise FedrakError("other tools hold every free sys.monitoring slot. Try --fedrak-recorder=tracer.")
        _monitoring.use_tool_id(self._tool, "fedrak")
        self._record_lines()

    def start(self) -> None:
        self.claim_tool()
        _monitoring.register_callback(self._tool, _START, self._on_start)
        _monitoring.set_events(self._tool, _START)
        if Monitor._has_run:  # events that an earlier recording in this process switched off are still off
            for function in live_functions():
                self._switch_on_nested(function.__code__)
        Monitor._has_run = True

    def stop(self) -> None:
        if self._tool >= 0:
            for event in (_START, _LINE, _INSTRUCTION):
                _monitoring.register_callback(self._tool, event, None)
            _monitoring.set_events(self._tool, 0)
            _monitoring.free_tool_id(self._tool)
            self._tool = -1

    def drain(self) -> Hits:
        self._repeated.clear()
        if self._switched_off:
            count = len(self._switched_off)  # other threads may be adding more
            codes = self._switched_off[:count]
            del self._switched_off[:count]
            set_events, tool, one_liners = _monitoring.set_local_events, self._tool, self._one_liners
            for key, code in dict(zip(map(_identity, codes), codes, strict=True)).items():
                set_events(tool, code, 0)
                set_events(tool, code, _LINE | _INSTRUCTION if key in one_liners else _LINE)
        return self.table.drain()

    def check(self) -> None:
        if _monitoring.get_tool(self._tool) != "fedrak":
            raise FedrakError("another tool took fedrak's sys.monitoring slot. Try --fedrak-recorder=tracer.")

    def forked(self) -> None:
        pass

    def follow(self, function: FunctionType, on_line: Callable[[int], None]) -> bool:
        if function.__code__.co_filename in self._slots:
            return False
        self._followed, self._on_step = function.__code__, on_line
        _monitoring.set_local_events(self._tool, self._followed, _LINE)
        return True

    def unfollow(self) -> None:
        code, self._followed = self._followed, None
        if code is not None and self._tool >= 0:
            _monitoring.set_local_events(self._tool, code, 0)

    def _line_callback(self) -> Callable[[CodeType, int], object]:
        marks, slots, disable = self.table.marks, self._slots, _monitoring.DISABLE
        repeated, switched_off = self._repeated, self._switched_off

        def on_line(code: CodeType, line: int) -> object:
            if code is self._followed:
                return self._on_step(line)
            try:
                slot = slots[code.co_filename][line]
            except KeyError:
                if _identity(code) not in self._unpickled:  # switched on by an earlier recording in this process
                    return disable
                slot = self._unpickled[_identity(code)][1][line]
            if not marks[slot]:
                marks[slot] = 1
                return None
            if slot not in repeated:
                repeated.add(slot)
                return None
            switched_off.append(code)
            return disable

        return on_line

    def _record_lines(self) -> None:
        on_line = self._on_line
        _monitoring.register_callback(self._tool, _LINE, on_line)
        _monitoring.register_callback(self._tool, _INSTRUCTION, lambda code, _: on_line(code, code.co_firstlineno))

    def _ignore_wording(self) -> None:
        """Ignore lines, and leave them switched on, until one runs that is no part of a failure's wording."""

        def on_line(code: CodeType, line: int, depth: int = 1) -> object:
            if is_under_wording(System.getframe(depth)):
                return None
            self._record_lines()
            return self._on_line(code, line)

        _monitoring.register_callback(self._tool, _LINE, on_line)
        _monitoring.register_callback(self._tool, _INSTRUCTION, lambda code, _: on_line(code, code.co_firstlineno, 2))

    def _on_start(self, code: CodeType, offset: int) -> object:
        if code.co_filename == PICKLED_FILENAME:
            name = self._product.name_of_frame(System.getframe(1))
        else:
            name = self._product.name_of(code.co_filename)
        if not name or code is self._followed:
            return _monitoring.DISABLE
        if code.co_name not in FORMATTING_METHODS:
            self._switch_on(code, name)
            return _monitoring.DISABLE
        if _identity(code) not in self._formatting_methods:
            self._formatting_methods[_identity(code)] = code
            self._switch_on(code, name)
        if words_a_failure(System.getframe(1)):
            self._ignore_wording()
        return None

    def _switch_on(self, code: CodeType, name: str) -> None:
        if code.co_filename == PICKLED_FILENAME:
            self._unpickled[_identity(code)] = code, self.table.slots(name)
        else:
            self._slots[code.co_filename] = self.table.slots(name)
        if injected := injected_line(code):
            slots = self.table.slots(name)
            slots[injected] = slots[NO_LINE]
        events = _LINE
        if _starts_on_its_first_line(code):
            self._one_liners[_identity(code)] = code
            events |= _INSTRUCTION
        _monitoring.set_local_events(self._tool, code, events)

    def _switch_on_nested(self, code: CodeType) -> None:
        if name := self._product.name_of(code.co_filename):
            _monitoring.set_local_events(self._tool, code, 0)
            self._switch_on(code, name)
            for constant in code.co_consts:
                if type(constant) is type(code):
                    self._switch_on_nested(constant)


def _starts_on_its_first_line(code: CodeType) -> bool:
    """From 3.13 on, such code sends no line event after its first call, so its instructions stand in."""
    if sys.version_info < (3, 13) or code.co_name == "<module>":
        return False
    is_expression = code.co_name in ("<lambda>", "<genexpr>")
    return is_expression or all(line in (None, code.co_firstlineno) for _, _, line in code.co_lines())
