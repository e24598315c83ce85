"""The recorder for Python 3.11: probes inserted into the project's code as it is loaded or compiled.

Probes go in after the bytecode cache is read or written, so Python's own cache never holds any, and they
leave `sys.settrace` to debuggers and coverage.py.
"""

from __future__ import annotations
import __future__

import builtins
import marshal
from functools import wraps
from types import CodeType

from sbfl_fed.errors import FedrakError
from sbfl_fed.project.product_code import ProductCode
from sbfl_fed.project.unpatched import System
from sbfl_fed.recording.bytecode import with_probes
from sbfl_fed.recording.formatting import FORMATTING_METHODS, is_under_wording, words_a_failure
from sbfl_fed.recording.imports import ImportEvents, live_functions, loaded_files
from sbfl_fed.recording.injected import NO_LINE, injected_line
from sbfl_fed.recording.line_table import UNPICKLED_LINE_EVENT, LineTable, ProbeTarget, is_probe_target
from sbfl_fed.recording.line_tracer import LineTracer
from sbfl_fed.recording.patches import Patches, hide_own_frame
from sbfl_fed.recording.probe_cache import ProbeCache
from sbfl_fed.runs.hits import Hits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any

    from sbfl_fed.recording.recorder import Recorder

# These compile bytecode and cannot digest a probe. The first kind asks a function for its code, and can
# be handed the original. The second takes code from running frames, so all probes must go.
FUNCTION_READERS = ("numba",)
FRAME_READERS = ("torch._dynamo", "pony.orm")
# What these compile is probed when it is loaded, or never runs.
PLAIN_COMPILERS = ("importlib", "_frozen_importlib", "coverage")
FUTURE_FLAGS = __future__.annotations.compiler_flag | __future__.barry_as_FLUFL.compiler_flag


class _FormattingMarks(ProbeTarget, dict[int, int]):  # type: ignore[misc]
    """The target of the probes in `__repr__` and its like, whose lines count unless they word a failure."""

    table: LineTable

    def __missing__(self, slot: int) -> int:
        if words_a_failure(System.getframe(1)):
            self.table.ignore_while(is_under_wording)
            return 1
        self.table.marks[slot] = 1
        return not self.table.marks[slot]  # the probe then stores here too, and does not come back


class Probes:
    def __init__(self, product: ProductCode, imports: ImportEvents, *, in_child: bool = False) -> None:
        self.table = LineTable()
        self._product, self._imports, self._patches = product, imports, Patches()
        self._in_child = in_child
        self.cache = ProbeCache()
        self._formatting_marks = _FormattingMarks()
        self._formatting_marks.table = self.table
        self._unpickled_marks: list[dict[int, int]] = []  # those that have been marked since the last drain
        self._originals: dict[int, tuple[CodeType, CodeType]] = {}  # by the id of the probed code, kept alive
        self._probed_files: set[str | None] = set()
        self._import_depth = 0
        self._missed_a_module = False
        self._probing = False
        self._successor: Recorder | None = None
        self._problem: FedrakError | None = None

    def start(self) -> None:
        self._probing = True
        loader = System.modules["_frozen_importlib_external"].SourceFileLoader
        self._probe_results(loader, "get_code")
        self._patches.set_builtin(builtins, "compile", self._probing_compile(compile))
        self._patches.set_builtin(marshal, "dumps", self._without_probes(marshal.dumps))
        self._patches.set_builtin(marshal, "dump", self._without_probes(marshal.dump))
        self._patches.listen(UNPICKLED_LINE_EVENT, self._mark_unpickled)
        self._imports.when_imported(
            "_pytest.assertion.rewrite", lambda module: self._probe_results(module, "_read_pyc")
        )
        self._imports.listeners.append(self)
        if any(map(self._product.name_of, loaded_files())):
            self._probe_live_functions()
        for name in FUNCTION_READERS:
            self._imports.when_imported(name, lambda _: self._patches.listen("object.__getattr__", self._show_original))
        for name in FRAME_READERS:
            self._imports.when_imported(name, self._give_way_to_tracer)

    def stop(self) -> None:
        self._probing = False
        self._patches.undo()
        self.cache.save()
        if self._successor:
            self._successor.stop()

    def drain(self) -> Hits:
        self._formatting_marks.clear()
        while self._unpickled_marks:
            self._unpickled_marks.pop().clear()
        return (self._successor or self.table).drain()

    def check(self) -> None:
        if self._problem:
            raise self._problem
        if self._successor:
            self._successor.check()

    def forked(self) -> None:
        self._in_child = True
        if self._successor:
            self._successor.forked()

    def import_started(self, spec: ModuleSpec) -> None:
        self._import_depth += 1

    def import_finished(self, spec: ModuleSpec, succeeded: bool) -> None:
        """Catch up with a module whose loader neither compiled it nor called `get_code`."""
        self._import_depth = max(self._import_depth - 1, 0)
        if name := self._product.name_of(spec.origin):
            self._missed_a_module |= name not in self._probed_files
            self._probed_files.discard(name)
        if self._missed_a_module and not self._import_depth and self._probing:
            self._missed_a_module = False
            self._probe_live_functions()

    def probe(self, code: CodeType) -> CodeType:
        """Return product code with probes in it and in all that it defines, and other code as it is."""
        name = self._product.name_of(code.co_filename)
        if not name or not self._probing or id(code) in self._originals:
            return code
        self._probed_files.add(name)
        constants = tuple(self.probe(value) if type(value) is CodeType else value for value in code.co_consts)
        target = self._formatting_marks if code.co_name in FORMATTING_METHODS else self.table.marks
        find, injected = self.table.slots(name).find, injected_line(code)
        slot_of = (lambda line: find(NO_LINE if line == injected else line)) if injected else find
        try:
            probed = with_probes(code, constants, target, slot_of, self.cache.insertion(code))
        except (LookupError, ValueError):
            self._problem = FedrakError(f"{name} has bytecode that cannot be probed. Try --fedrak-recorder=tracer.")
            return code
        self._originals[id(probed)] = probed, code
        return probed

    def _original(self, value: Any) -> Any:
        """Return code, or a container of code, as it was before it had probes."""
        if type(value) in (tuple, list, set, frozenset):
            return type(value)(map(self._original, value))
        if type(value) is dict:
            return {self._original(key): self._original(item) for key, item in value.items()}
        if type(value) is CodeType and id(value) in self._originals:
            return self._originals[id(value)][1]
        if type(value) is CodeType:
            return value.replace(co_consts=self._original(_with_idle_probes(value.co_consts)))
        return value

    def _probe_results(self, owner: object, name: str) -> None:
        """Wrap a function that loads a module's code."""
        load = getattr(owner, name)

        def load_probed(*args: Any, **kwargs: Any) -> Any:
            try:
                code = load(*args, **kwargs)
            except BaseException as error:
                hide_own_frame(error)
                raise
            return code and self.probe(code)

        self._patches.set(owner, name, load_probed)

    def _probing_compile(self, compile_plain: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap `compile`, through which decorators such as typeguard's, and `runpy`, rebuild the project's code."""

        @wraps(compile_plain)
        def compile_probed(
            source: Any, filename: Any, mode: str, flags: int = 0, dont_inherit: bool = False, *args: Any, **kwargs: Any
        ) -> Any:
            caller = System.getframe().f_back
            try:
                if caller and not dont_inherit:
                    flags |= caller.f_code.co_flags & FUTURE_FLAGS
                result = compile_plain(source, filename, mode, flags, True, *args, **kwargs)
            except BaseException as error:
                hide_own_frame(error)
                raise
            if type(result) is not CodeType:
                return result
            is_plain = caller and str(caller.f_globals.get("__name__")).startswith(PLAIN_COMPILERS)
            return result if is_plain else self.probe(result)

        return compile_probed

    def _without_probes(self, dump: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a function of `marshal`, which would store the probes' target as bytes that they cannot mark."""

        @wraps(dump)
        def dump_original(value: Any, *args: Any) -> Any:
            return dump(self._original(value) if _holds_probes(value) else value, *args)

        return dump_original

    def _mark_unpickled(self, arguments: tuple[Any, ...]) -> None:
        """Mark the line of a function that was pickled with its probes, in this process or another."""
        frame = System.getframe(3)  # above the audit hook and the marks' `__missing__`
        if name := self._product.name_of_frame(frame):
            self.table.marks[self.table.slots(name)[frame.f_lineno]] = 1
            self._unpickled_marks.append(arguments[0])

    def _probe_live_functions(self) -> None:
        probed: dict[int, CodeType] = {}
        for function in live_functions():
            code = function.__code__
            if self._product.name_of(code.co_filename):
                if id(code) not in probed:
                    probed[id(code)] = self.probe(code)
                function.__code__ = probed[id(code)]

    def _show_original(self, arguments: tuple[Any, ...]) -> None:
        """Take the probes out of a function just before one of FUNCTION_READERS reads its `__code__`."""
        function, attribute = arguments
        if attribute == "__code__":
            reader = System.getframe(2).f_globals.get("__name__")
            if str(reader).partition(".")[0] in FUNCTION_READERS:
                self._remove_probes(function)

    def _remove_probes(self, function: Any) -> None:
        if id(function.__code__) in self._originals:
            function.__code__ = self._original(function.__code__)

    def _give_way_to_tracer(self, reader: Any) -> None:
        """Remove every probe, and go on with a tracer."""
        if not self._probing:
            return
        self.stop()
        for function in live_functions():
            self._remove_probes(function)
        tracer: Recorder
        if self._in_child:
            tracer = LineTracer(self._product, self.table, self._imports)
        else:
            from sbfl_fed.recording.tracer import Tracer

            tracer = Tracer(self._product, self.table, self._imports)
        try:
            tracer.start()
            self._successor = tracer
        except FedrakError as error:
            self._problem = FedrakError(f"{reader.__name__} rules out probes, and {error}")


def _with_idle_probes(constants: tuple[Any, ...]) -> tuple[Any, ...]:
    """Make the probes in a copy of probed code, whose original is unknown, find every line marked already."""
    for position, value in enumerate(constants):
        if is_probe_target(value):
            slots = constants[position + 1 :]
            return (*constants[:position], b"\1", *(0 if type(slot) is int else slot for slot in slots))
    return constants


def _holds_probes(value: object) -> bool:
    waiting: list[Any] = [value]
    seen: set[int] = set()  # a list can hold itself
    while waiting:
        value = waiting.pop()
        if type(value) is CodeType:
            waiting += value.co_consts
        elif type(value) in (tuple, list, set, frozenset, dict) and id(value) not in seen:
            seen.add(id(value))
            waiting += [*value, *value.values()] if type(value) is dict else value
        elif is_probe_target(value):
            return True
    return False
