"""Reads typed records back from JSON, which stores each named tuple as a list of its fields."""

from collections.abc import Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

Record = TypeVar("Record")


def read_records(kind: type[Record], rows: Sequence[object]) -> tuple[Record, ...]:
    """Build a `kind` from each row. Fields that a row lacks at its end take their defaults.

    A run may come from another machine, so a value of the wrong type raises ValueError.
    """
    return tuple(_read(kind, row) for row in rows)


def _read(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return _read_any_of(arguments, value)
    if origin is Literal and value in arguments:
        return value
    if origin is tuple and isinstance(value, list):
        kinds = [arguments[0]] * len(value) if arguments[-1] is Ellipsis else arguments
        return tuple(_read(each, item) for each, item in zip(kinds, value, strict=True))
    if hasattr(kind, "_fields") and isinstance(value, list):
        return kind(*map(_read, _field_types(kind), value))
    if kind in (str, int, float, bool, NoneType) and (type(value) is kind or (kind is float and type(value) is int)):
        return value
    raise ValueError(f"{str(value)[:40]!r} is of the wrong type")


def _read_any_of(kinds: Sequence[Any], value: Any) -> Any:
    for kind in kinds[:-1]:
        try:
            return _read(kind, value)
        except ValueError:
            continue
    return _read(kinds[-1], value)


@cache
def _field_types(kind: type) -> list[Any]:
    return list(get_type_hints(kind).values())
