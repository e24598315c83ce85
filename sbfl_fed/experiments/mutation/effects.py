"""Compares how a test fails under a mutant with how it fails without one."""

from collections import Counter
from itertools import takewhile
from operator import eq

from sbfl_fed.rerun.messages import Observation
from sbfl_fed.runs.mutation_log import Effect

ASSERTIONS = ("AssertionError", "DocTestFailure", "MultipleDoctestFailures")


def effect_on(before: Observation, after: Observation, *, detailed: bool = True) -> Effect:
    """Classify how a mutant changed a failure. Only the place and the exception count unless `detailed`."""
    if after.lost:
        return Effect.LOST
    if not after.exception:
        return Effect.CURED
    if after.line != before.line:
        return Effect.LATER if after.line > before.line > 0 else Effect.EARLIER
    if after.exception != before.exception:
        return Effect.QUIETED if after.exception in ASSERTIONS else Effect.RAISED
    if not detailed or after.details == before.details:
        return Effect.SAME
    if not (before.compared and after.compared):
        return Effect.ALTERED
    if _gap(*after.compared) < _gap(*before.compared):
        return Effect.CLOSER
    agreed, agrees = _agreement(*before.compared), _agreement(*after.compared)
    return Effect.AIMED if sum(agreed) > 2 and agrees[0] >= agreed[0] and agrees[1] >= agreed[1] else Effect.ALTERED


def _gap(left: str, right: str) -> float:
    """The distance between two numbers, or how many pairs of neighbouring characters two texts do not share."""
    try:
        return abs(float(left) - float(right))
    except ValueError:
        pairs = Counter(zip(f" {left}", f"{left} ", strict=True))
        pairs.subtract(Counter(zip(f" {right}", f"{right} ", strict=True)))
        return sum(map(abs, pairs.values()))


def _agreement(left: str, right: str) -> tuple[int, int]:
    """How many characters agree at the start, and how many more at the end."""
    start = sum(takewhile(bool, map(eq, left, right)))
    return start, sum(takewhile(bool, map(eq, reversed(left[start:]), reversed(right[start:]))))
