import datetime
import enum
from collections import OrderedDict, namedtuple
from decimal import Decimal

import numpy as np
import pytest

from sbfl_fed.experiments.trace.describing import MAX_TEXT, Describer

describe = Describer(lambda text: text).describe
CALLS = []


def trap(*arguments):
    CALLS.append(arguments)
    raise RuntimeError


TRAPS = dict.fromkeys(["__repr__", "__str__", "__iter__", "__len__", "__getitem__", "__getattr__", "items"], trap)


class Point:
    __slots__ = ("x", "y")

    def __init__(self):
        self.x = 1


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"a": [1, (2.5,), None]}, "{'a': [1, (2.5,), None]}"),
        (set(), "set()"),
        (b"\0", r"b'\x00'"),
        ("\x1b[2J", r"'\x1b[2J'"),
        (Decimal("1.50"), "Decimal('1.50')"),
        (datetime.date(2020, 1, 2), "datetime.date(2020, 1, 2)"),
        (enum.Enum("Colour", "RED").RED, "Colour.RED"),
        (namedtuple("Pair", "a b")(1, 2), "Pair(1, 2)"),
        (OrderedDict(a=1), "{'a': 1}"),
        (KeyError("a"), "KeyError('a')"),
        (np.arange(3), "array([0, 1, 2])"),
        (Point(), "Point(x=1)"),
        ({"password": "hunter2"}, "{'password': <secret>}"),
    ],
)
def test_common_values_read_as_usual(value, text):
    assert describe(value) == text


@pytest.mark.parametrize("base", [object, list, dict, str, int, float, bytes, tuple, set, Exception, datetime.tzinfo])
def test_no_method_of_the_project_is_called(base):
    value = type("Trap", (base,), {**TRAPS, "size": property(trap)})()
    value.count = 3
    holder = np.empty(1, object)
    holder[0] = value
    held = [value, [value], {"a": value}, holder]
    if base is datetime.tzinfo:
        held.append(datetime.datetime(2020, 1, 1, tzinfo=value))
    assert all(map(describe, held)) and not CALLS


def test_huge_and_circular_values_are_cut_short():
    circle = []
    circle.append(circle)
    for value in (circle, "x" * 10**6, 10**5000, [list(range(1000))] * 1000):
        assert len(describe(value)) <= MAX_TEXT
