"""Lines up two sequences, in time that grows about as their length does.

difflib alone takes cubic time on repetitive input. So long sequences are first cut at items that must correspond, as in
Bram Cohen's patience diff, and difflib gets only the short stretches between those.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

MAX_DIFFLIB_PAIRS = 200 * 200
MAX_ROUNDS = 8  # of cutting; a stretch that is still long after these counts as replaced

Items = Sequence[Hashable]
Pair = tuple[int, int]


class Replacement(NamedTuple):
    """Old items replaced by new ones, as ranges of positions in each version. Either may be empty."""

    old: range
    new: range


def align(old: Items, new: Items) -> list[Replacement]:
    """The replacements that turn `old` into `new`, in order."""
    return list(_replacements(old, new, Replacement(range(len(old)), range(len(new))), MAX_ROUNDS))


def _replacements(old: Items, new: Items, stretch: Replacement, rounds: int) -> Iterator[Replacement]:
    before, after = _without_equal_ends(old, new, stretch)
    if not before or not after or not rounds:
        if before or after:
            yield Replacement(before, after)
    elif len(before) * len(after) <= MAX_DIFFLIB_PAIRS:
        matcher = SequenceMatcher(None, old[before.start : before.stop], new[after.start : after.stop], autojunk=False)
        for kind, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
            if kind != "equal":
                yield Replacement(before[old_start:old_stop], after[new_start:new_stop])
    else:
        anchors = _longest_increasing(_corresponding(_positions(old, before), _positions(new, after)))
        old_start, new_start = before.start, after.start
        for old_stop, new_stop in [*anchors, (before.stop, after.stop)]:
            between = Replacement(range(old_start, old_stop), range(new_start, new_stop))
            yield from _replacements(old, new, between, rounds - 1 if anchors else 0)
            old_start, new_start = old_stop + 1, new_stop + 1


def _without_equal_ends(old: Items, new: Items, stretch: Replacement) -> Replacement:
    before, after = stretch
    shorter = min(len(before), len(after))
    head = 0
    while head < shorter and old[before[head]] == new[after[head]]:
        head += 1
    tail = 0
    while head + tail < shorter and old[before[-1 - tail]] == new[after[-1 - tail]]:
        tail += 1
    return Replacement(range(before.start + head, before.stop - tail), range(after.start + head, after.stop - tail))


def _positions(items: Items, within: range) -> dict[Hashable, list[int]]:
    positions = defaultdict(list)
    for position in within:
        positions[items[position]].append(position)
    return positions


def _corresponding(old: dict[Hashable, list[int]], new: dict[Hashable, list[int]]) -> list[Pair]:
    """Pair the positions of items that occur once on each side; failing that, equally often; failing that, at all."""
    shared = [(positions, new[item]) for item, positions in old.items() if item in new]
    equally_often = [(before, after) for before, after in shared if len(before) == len(after)]
    once = [(before, after) for before, after in equally_often if len(before) == 1]
    chosen = once or equally_often or shared
    return sorted(pair for before, after in chosen for pair in zip(before, after, strict=False))


def _longest_increasing(pairs: list[Pair]) -> list[Pair]:
    """The most pairs that keep their order on both sides, by patience sorting."""
    tops: list[Pair] = []
    previous: dict[Pair, Pair | None] = {}
    for pair in pairs:
        pile = bisect_left(tops, pair[1], key=lambda top: top[1])
        previous[pair] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [pair]
    chain = []
    last = tops[-1] if tops else None
    while last:
        chain.append(last)
        last = previous[last]
    return chain[::-1]
