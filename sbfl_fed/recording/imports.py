"""Notices when modules start and finish importing."""

from __future__ import annotations

import gc
import sys

from sbfl_fed.project.unpatched import System
from sbfl_fed.recording.patches import Patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import FunctionType
    from typing import Any, Protocol

    class ImportListener(Protocol):
        def import_started(self, spec: ModuleSpec) -> None: ...

        def import_finished(self, spec: ModuleSpec, succeeded: bool) -> None: ...


class ImportEvents:
    """importlib raises a flag on a module's spec while the module runs, whichever loader runs it.

    Watching that flag, unlike wrapping a loader, adds no frame to tracebacks or to a warning's stack.
    """

    def __init__(self) -> None:
        self.listeners: list[ImportListener] = []
        self._awaited: dict[str, list[Callable[[Any], None]]] = {}
        self._patches = Patches()

    def start(self) -> None:
        spec_class = System.modules["_frozen_importlib"].ModuleSpec
        assign = spec_class.__setattr__

        def assign_noted(spec: ModuleSpec, name: str, value: object) -> None:
            assign(spec, name, value)
            if name == "_initializing" and value:
                self._started(spec)
            elif name == "_initializing":
                self._finished(spec)

        self._patches.set(spec_class, "__setattr__", assign_noted)

    def stop(self) -> None:
        self._patches.undo()
        self.listeners.clear()
        self._awaited.clear()

    def when_imported(self, name: str, action: Callable[[Any], None]) -> None:
        """Call `action` with a module, without being the one who imports it."""
        if name in System.modules:
            _try(action, System.modules[name])
        else:
            self._awaited.setdefault(name, []).append(action)

    def _started(self, spec: ModuleSpec) -> None:
        for listener in self.listeners:
            listener.import_started(spec)

    def _finished(self, spec: ModuleSpec) -> None:
        module = System.modules.get(spec.name)
        for listener in self.listeners:
            listener.import_finished(spec, module is not None)
        if module is not None:
            for action in self._awaited.pop(spec.name, ()):
                _try(action, module)


def _try(action: Callable[[Any], None], module: object) -> None:
    try:  # noqa: SIM105 (contextlib is not imported in a bare interpreter)
        action(module)
    except AttributeError:
        pass  # a stand-in of the same name, which has nothing to patch


def loaded_files() -> list[str]:
    """List the files of the modules imported so far. Reads no attribute, which would wake a lazy module."""
    modules = [module for module in list(System.modules.values()) if issubclass(type(module), type(sys))]
    files = [object.__getattribute__(module, "__dict__").get("__file__") for module in modules]
    return [file for file in files if type(file) is str]


def live_functions() -> list[FunctionType]:
    function_type: Any = type(live_functions)
    return [value for value in gc.get_objects() if type(value) is function_type]
