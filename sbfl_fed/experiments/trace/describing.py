"""Puts a value into a short text without running any of the project's code.

A `__repr__` may raise, hang or change what it describes, so only those of a few standard types are called. Any other
object is shown by the attributes that it stores.
"""

import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from itertools import islice
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from sbfl_fed.project.secrets import MASK
from sbfl_fed.rerun.imports import attributes_of
from sbfl_fed.wording import shorten

MAX_TEXT = 160
MAX_MASKED = 1000  # characters; far enough past MAX_TEXT to recognise a secret that the cut would split
MAX_ITEMS, MAX_DEPTH = 8, 3
MAX_INTEGER_BITS = 500
MISSING = object()
BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", deque: "[]"}
# `key` and `token` are left out: in code they are seldom secrets.
SECRET_NAME = re.compile(r"passw|secret|credential|authoriz|(?:api|private|access|auth)_?(?:key|token)", re.IGNORECASE)
TRUSTED_TYPES = {
    "builtins": ("NoneType", "bool", "complex", "range", "ellipsis"),
    "datetime": ("date", "time", "datetime", "timedelta", "timezone"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "pathlib": ("PosixPath", "WindowsPath", "PurePosixPath", "PureWindowsPath"),
    "re": ("Pattern", "Match"),
    "uuid": ("UUID",),
    "zoneinfo": ("ZoneInfo",),
}


class Describer:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask

    def describe(self, value: object, name: str = "") -> str:
        """`name` is the expression that holds the value."""
        try:
            return shorten(self._named(name, value, 0), MAX_TEXT)
        except Exception:  # such as a container that another thread is changing
            return f"<{_name_of(type(value))}>"

    def _named(self, name: object, value: object, depth: int) -> str:
        is_text = issubclass(type(value), str | bytes)
        if is_text and type(name) is str and SECRET_NAME.search(name):
            return MASK
        return self._text(value, depth)

    def _text(self, value: Any, depth: int) -> str:
        kind = type(value)
        name = _name_of(kind)
        if issubclass(kind, Enum):
            return f"{name}.{stored_attribute(value, '_name_')}"
        if _is_trusted(value):
            return self._mask(repr(value)[:MAX_MASKED])
        if issubclass(kind, str):
            return repr(self._mask(str.__getitem__(value, slice(MAX_MASKED)))[: MAX_TEXT + 1])
        for base in (bytes, bytearray):
            if issubclass(kind, base):
                return self._mask(repr(base.__getitem__(value, slice(MAX_MASKED))))
        if issubclass(kind, int):
            bits = int.bit_length(value)
            return self._mask(int.__repr__(value)) if bits < MAX_INTEGER_BITS else f"<{bits}-bit integer>"
        if issubclass(kind, float):
            return float.__repr__(value)
        if issubclass(kind, type):
            return _name_of(value)
        if kind in (FunctionType, BuiltinFunctionType):
            return f"<function {value.__name__}>"
        if kind is MethodType or issubclass(kind, ModuleType):
            return f"<{name}>"
        return self._compound(value, depth) if depth < MAX_DEPTH else f"{name}(…)"

    def _compound(self, value: Any, depth: int) -> str:
        kind = type(value)
        name = _name_of(kind)
        if issubclass(kind, dict):
            pairs = (
                f"{self._text(key, depth + 1)}: {self._named(key, item, depth + 1)}" for key, item in dict.items(value)
            )
            return "{" + _joined(pairs) + "}"
        container: Any
        for container, brackets in BRACKETS.items():
            if issubclass(kind, container):
                items = _joined(self._text(item, depth + 1) for item in container.__iter__(value))
                is_literal = kind in (list, tuple) or (kind is set and items)
                if kind is tuple and len(value) == 1:
                    items += ","
                return f"{brackets[0]}{items}{brackets[1]}" if is_literal else f"{name}({items})"
        if issubclass(kind, BaseException):
            return f"{name}({_joined(self._text(each, depth + 1) for each in stored_arguments(value))})"
        fields = _joined(f"{field}={self._named(field, item, depth + 1)}" for field, item in _fields(value).items())
        return f"{name}({fields})" if fields else f"<{name}>"


def stored_attribute(owner: object, name: str) -> object:
    """Read an attribute from an object's dictionary, its slots or its class. `MISSING` if code would have to run."""
    value = attributes_of(owner).get(name, MISSING)
    if value is not MISSING:
        return value
    for base in _bases(type(owner)):
        member = attributes_of(base).get(name, MISSING)
        if type(member) is MemberDescriptorType:
            try:
                return member.__get__(owner)
            except AttributeError:
                return MISSING
        if member is not MISSING:
            is_descriptor = any("__get__" in attributes_of(each) for each in _bases(type(member)))
            return MISSING if is_descriptor else member
    return MISSING


def stored_arguments(error: BaseException) -> tuple[object, ...]:
    arguments: tuple[object, ...] = vars(BaseException)["args"].__get__(error)
    return arguments


def _fields(value: object) -> Mapping[str, object]:
    """What an object stores, public attributes first."""
    names = [name for name in islice(attributes_of(value), 100) if type(name) is str]
    for base in _bases(type(value))[:-1]:
        names += [name for name, member in attributes_of(base).items() if type(member) is MemberDescriptorType]
    names = sorted((name for name in names if not name.startswith("__")), key=lambda name: name.startswith("_"))
    fields = {name: stored_attribute(value, name) for name in names[: MAX_ITEMS + 1]}
    return {name: field for name, field in fields.items() if field is not MISSING}


def _joined(texts: Iterable[str]) -> str:
    """Join texts, and take no more of them than will be shown."""
    taken: list[str] = []
    for text in texts:
        if len(taken) == MAX_ITEMS or sum(map(len, taken)) > MAX_TEXT:
            return ", ".join([*taken, "…"])
        taken.append(text)
    return ", ".join(taken)


def _is_trusted(value: Any) -> bool:
    kind = type(value)
    if type(kind).__module__ not in ("builtins", "abc"):  # a metaclass could answer for the class
        return False
    package = str(kind.__module__).partition(".")[0]
    if package == "numpy" and (numpy := sys.modules.get("numpy")):
        is_array = kind is numpy.ndarray or issubclass(kind, numpy.generic)
        return is_array and not value.dtype.hasobject
    if kind.__name__ not in TRUSTED_TYPES.get(package, ()):
        return False
    zone = value.tzinfo if kind.__name__ in ("time", "datetime") else None
    return zone is None or _is_trusted(zone)


def _name_of(kind: type) -> str:
    return str(vars(type)["__name__"].__get__(kind))


def _bases(kind: type) -> tuple[type, ...]:
    bases: tuple[type, ...] = vars(type)["__mro__"].__get__(kind)
    return bases
