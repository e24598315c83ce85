"""Finds a small part of a list that has some effect, in few trials when the likeliest items come first."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def minimize(candidates: Sequence[Item], has_effect: Callable[[list[Item]], bool]) -> list[Item] | None:
    """Return items that have the effect together, of which none can be dropped; None if not even all have it.

    The last item of the shortest prefix with the effect is needed. The search then repeats on the items before it.
    That takes about 2·log₂(k) trials for an item at position k, where plain delta debugging takes log₂ of them all.
    """
    needed: list[Item] = []
    rest = list(candidates)
    while not needed or (rest and not has_effect(needed)):
        length = _shortest_prefix(needed, rest, has_effect)
        if length is None:
            return None
        needed.append(rest[length - 1])
        del rest[length - 1 :]
    # One item can cancel another, so an item that was needed then may not be now.
    for item in needed[:-1]:
        if has_effect(fewer := [other for other in needed if other != item]):
            needed = fewer
    return needed


def _shortest_prefix(needed: list[Item], rest: list[Item], has_effect: Callable[[list[Item]], bool]) -> int | None:
    """Double a prefix of `rest` until it has the effect beside `needed`, then bisect."""
    too_short, length = 0, 1
    while not rest or not has_effect([*needed, *rest[:length]]):
        if length >= len(rest):
            return None
        too_short, length = length, min(2 * length, len(rest))
    while length - too_short > 1:
        middle = (too_short + length) // 2
        if has_effect([*needed, *rest[:middle]]):
            length = middle
        else:
            too_short = middle
    return length
