"""Fingerprints of the state that tests share, taken without running any of the project's code."""

import os
import sys
from collections.abc import Hashable, Mapping
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

from sbfl_fed.rerun.imports import attributes_of, file_of, is_installed

MAX_ITEMS, MAX_DEPTH = 200, 3
PLAIN = (type(None), bool, int, float, str, bytes)


def take_snapshot(root: str) -> dict[str, Hashable]:
    """Fingerprint each piece of shared state, by a name of the form `module:attribute`."""
    snapshot: dict[str, Hashable] = {":the working directory": os.getcwd(), ":sys.path": tuple(sys.path)}
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    snapshot.update({f":the variable {name}": value for name, value in variables.items()})
    for module_name, module in list(sys.modules.items()):
        file = file_of(module)
        is_projects = file.startswith(root) and not is_installed(file)
        for name, value in list(attributes_of(module).items()):
            if not isinstance(name, str) or name.startswith(("__", "@")):
                continue
            if is_projects:
                snapshot.update(_parts(f"{module_name}:{name}", value, module_name))
            elif callable(value):  # a library's function may have been patched and left so
                snapshot[f"{module_name}:{name}"] = id(value)
    return snapshot


def _parts(name: str, value: object, module: str) -> Mapping[str, Hashable]:
    """The fingerprint of a global, or of each attribute if it is an instance or one of the module's classes."""
    kind = type(value)
    is_foreign_class = issubclass(kind, type) and attributes_of(value).get("__module__") != module
    if is_foreign_class or issubclass(kind, ModuleType | FunctionType) or not (attributes := attributes_of(value)):
        return {name: _fingerprint(value, MAX_DEPTH)}
    own = {key: each for key, each in attributes.items() if isinstance(key, str) and not key.startswith("__")}
    whole = _fingerprint(value, MAX_DEPTH) if issubclass(kind, dict | list | set) else id(value)
    return {name: whole, **{f"{name}.{key}": _fingerprint(each, MAX_DEPTH - 1) for key, each in own.items()}}


def _fingerprint(value: object, depth: int) -> Hashable:
    kind = type(value)
    if kind in PLAIN:
        return value if value == value else "nan"
    if depth and isinstance(value, dict) and issubclass(kind, dict):
        return _fingerprint([part for pair in islice(dict.items(value), MAX_ITEMS) for part in pair], depth)
    containers: tuple[Any, ...] = (list, tuple, set) if depth else ()
    for container in containers:
        if issubclass(kind, container):  # a subclass's own methods are the project's code
            items = islice(container.__iter__(value), MAX_ITEMS)
            return container.__len__(value), *(_fingerprint(item, depth - 1) for item in items)
    return id(value)
