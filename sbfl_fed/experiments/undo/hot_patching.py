"""Undoes edits in a program that is already loaded, which is quick but only approximate.

Whatever was computed from the old definitions at import stays as it is. So this only steers the search, and every cure
that it suggests is then tried from a clean state.
"""

import __future__

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from sbfl_fed.rerun.imports import attributes_of, file_of, is_installed
from sbfl_fed.rerun.messages import Message
from sbfl_fed.rerun.observer import Observer

MERGE = "__fedrak_merge__"
NOT_MEMBERS = ("__module__", "__qualname__", "__annotations__", "__firstlineno__", "__static_attributes__")


class Definition(NamedTuple):
    """A function, import or assignment of a module or a class, as it was before the edits."""

    file: str
    classes: Sequence[str]  # around it, outermost first
    text: str


class HotPatchObserver(Observer):
    _modules: dict[str, ModuleType] | None = None

    def run_patched(self, definitions: Sequence[Any], tests: Sequence[str], limit: float) -> Message | None:
        """Run tests in a fork, with these definitions in place of the present ones."""
        modules = self._project_modules()

        def patch_and_run() -> Message:
            for definition in (Definition(*fields) for fields in definitions):
                with suppress(Exception):
                    _redefine(modules[definition.file], definition, list(modules.values()))
            return {test: self.runner.run(test, limit) for test in tests}

        result: Message | None = self._in_fork(patch_and_run)
        return result

    def _project_modules(self) -> dict[str, ModuleType]:
        if self._modules is None:
            root = self.runner.session.config.rootpath
            files = ((file_of(module), module) for module in list(sys.modules.values()))
            own = ((file, module) for file, module in files if file.endswith(".py") and not is_installed(file))
            self._modules = {os.path.relpath(file, root): module for file, module in own}
        return self._modules


def _redefine(module: ModuleType, definition: Definition, modules: Sequence[ModuleType]) -> None:
    namespace = vars(module)
    flags = __future__.annotations.compiler_flag if namespace.get("annotations") is __future__.annotations else 0
    if not definition.classes:
        before = dict(namespace)
        exec(compile(definition.text, file_of(module), "exec", flags, dont_inherit=True), namespace)
        for name, old in before.items():
            if (new := namespace.get(name, old)) is not old:
                _replace_everywhere(name, old, new, modules)
        return
    owner = reduce(getattr, definition.classes, module)

    def merge(name: str, bases: object, members: dict[str, Any]) -> object:
        """Stands in for a metaclass, and adds a class body's members to the class that exists."""
        if cell := members.pop("__classcell__", None):
            cell.cell_contents = owner  # for `super()`
        for member, value in members.items():
            if member not in NOT_MEMBERS:
                setattr(owner, member, value)
        return owner

    source = f"class {definition.classes[-1]}(metaclass={MERGE}):\n{definition.text}"
    exec(compile(source, file_of(module), "exec", flags, dont_inherit=True), namespace, {MERGE: merge})


def _replace_everywhere(name: str, old: object, new: object, modules: Sequence[ModuleType]) -> None:
    """Reach those who imported the old value by name and, for a function, all who hold it."""
    for module in modules:
        if attributes_of(module).get(name) is old:
            setattr(module, name, new)
    if isinstance(old, FunctionType) and isinstance(new, FunctionType) and not (old.__closure__ or new.__closure__):
        old.__code__, old.__defaults__, old.__kwdefaults__ = new.__code__, new.__defaults__, new.__kwdefaults__
