"""The recorder for Python 3.11: probes inserted into the project's code as it is loaded.

Probes go in after the bytecode cache is read or written, so `__pycache__` never holds any, and they
leave `sys.settrace` to debuggers and coverage.py.
"""

import marshal
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType
from typing import Any

from sbfl_fed.errors import FedrakError
from sbfl_fed.recording.board import Board
from sbfl_fed.recording.bytecode import with_probes
from sbfl_fed.recording.imports import Imports, live_functions, loaded_files
from sbfl_fed.recording.patches import Patches
from sbfl_fed.recording.scope import Scope
from sbfl_fed.runs.hits import Hits

# These compile bytecode and cannot digest a probe. The first kind asks a function for its code, and can
# be handed the original. The second takes code from running frames, so all probes must go.
FUNCTION_READERS = ("numba",)
FRAME_READERS = ("torch._dynamo", "pony.orm")


class Probes:
    def __init__(self, scope: Scope, imports: Imports) -> None:
        self.board = Board()
        self._scope, self._imports, self._patches = scope, imports, Patches()
        self._originals: dict[int, tuple[CodeType, CodeType]] = {}  # by the id of the probed code, kept alive
        self._loaded: set[str | None] = set()
        self._depth = 0
        self._missed = False
        self._probing = False
        self._successor: Any = None
        self._problem: FedrakError | None = None

    def start(self) -> None:
        self._probing = True
        self._patches.set(SourceFileLoader, "get_code", self._probed(SourceFileLoader.get_code))
        self._patches.set(marshal, "dumps", self._unprobed(marshal.dumps))
        self._patches.set(marshal, "dump", self._unprobed(marshal.dump))
        self._imports.when_imported("runpy", self._follow_scripts)
        self._imports.listeners.append(self)
        if any(self._scope.locate(path) for path in loaded_files()):
            self._probe_live_functions()
        for name in FUNCTION_READERS:
            self._imports.when_imported(name, lambda module: sys.addaudithook(self._hand_over_original))
        for name in FRAME_READERS:
            self._imports.when_imported(name, self._retreat)

    def stop(self) -> None:
        self._probing = False
        self._patches.undo()
        if self._successor:
            self._successor.stop()

    def drain(self) -> Hits:
        hits: Hits = (self._successor or self.board).drain()
        return hits

    def check(self) -> None:
        if self._problem:
            raise self._problem
        if self._successor:
            self._successor.check()

    def forked(self) -> None:
        if self._successor:
            self._successor.forked()

    def import_started(self, spec: ModuleSpec) -> None:
        self._depth += 1

    def import_finished(self, spec: ModuleSpec, succeeded: bool) -> None:
        """Loaders that compile for themselves, such as pytest's, bypass `get_code`."""
        self._depth = max(self._depth - 1, 0)
        if self._scope.locate(spec.origin):
            self._missed |= spec.origin not in self._loaded
            self._loaded.discard(spec.origin)
        if self._missed and not self._depth and self._probing:
            self._missed = False
            self._probe_live_functions()

    def _probe(self, code: CodeType) -> CodeType:
        path = self._scope.locate(code.co_filename)
        if not path or not self._probing or id(code) in self._originals:
            return code
        constants = tuple(self._probe(value) if type(value) is CodeType else value for value in code.co_consts)
        try:
            probed = with_probes(code, constants, self.board.marks, self.board.slots(path).find)
        except (LookupError, ValueError):
            self._problem = FedrakError(f"{path} has bytecode that cannot be probed. Try --fedrak-recorder=tracer.")
            return code
        self._originals[id(probed)] = probed, code
        return probed

    def _original(self, value: Any) -> Any:
        return self._originals[id(value)][1] if id(value) in self._originals else value

    def _probed(self, get_code: Callable[..., Any]) -> Callable[..., Any]:
        def get_probed_code(loader: SourceFileLoader, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            code = get_code(loader, *args, **kwargs)
            if code is None or not self._scope.locate(code.co_filename):
                return code
            self._loaded.add(code.co_filename)
            return self._probe(code)

        return get_probed_code

    def _unprobed(self, dump: Callable[..., Any]) -> Callable[..., Any]:
        return lambda value, *args: dump(self._original(value), *args)

    def _follow_scripts(self, runpy: Any) -> None:
        read = runpy._get_code_from_file

        def read_probed(*args: Any) -> Any:
            found = read(*args)  # later releases of 3.11 return the code alone
            return (self._probe(found[0]), *found[1:]) if isinstance(found, tuple) else self._probe(found)

        self._patches.set(runpy, "_get_code_from_file", read_probed)

    def _probe_live_functions(self) -> None:
        probed: dict[int, CodeType] = {}
        for function in live_functions():
            code = function.__code__
            if self._scope.locate(code.co_filename):
                if id(code) not in probed:
                    probed[id(code)] = self._probe(code)
                function.__code__ = probed[id(code)]

    def _hand_over_original(self, event: str, args: tuple[Any, ...]) -> None:
        """An audit hook: it runs just before a function's `__code__` is read."""
        if event == "object.__getattr__" and args[1] == "__code__":
            reader = sys._getframe(1).f_globals.get("__name__")
            if str(reader).partition(".")[0] in FUNCTION_READERS:
                args[0].__code__ = self._original(args[0].__code__)

    def _retreat(self, reader: Any) -> None:
        """Remove every probe, and go on with the tracer."""
        if not self._probing:
            return
        self.stop()
        for function in live_functions():
            if id(function.__code__) in self._originals:
                function.__code__ = self._original(function.__code__)
        from sbfl_fed.recording.tracer import Tracer

        try:
            tracer = Tracer(self._scope, self.board, self._imports)
            tracer.start()
            self._successor = tracer
        except FedrakError as error:
            self._problem = FedrakError(f"{reader.__name__} rules out probes, and {error}")
