"""Measures, from a trace, how each statement bears on the failure. ranking/signals/traces.py reads the measures."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from sbfl_fed.experiments.trace.flow import Flow, Key, Slice

FORMATTERS = ("__repr__", "__str__", "__format__")
HALF_DISTANCE = 4  # dependencies between a statement and the failure, at which it counts half
MANY_TURNS = 100

Measures = dict[str, Mapping[Key, float]]


def measure(flow: Flow, passing: Flow | None, telling_steps: Sequence[int], product: Collection[str]) -> Measures:
    """Give each measure, from 0 to 1, for the statements that have it. `product` names the files of product code."""
    events = flow.events[: _end_of_failure(flow)]
    own = [position for position, event in enumerate(events) if event.key[0] in product]
    depths, entries = _depths_and_entries(flow, product)
    turns = Counter(events[position].key for position in own)
    last_test_line = events[entries[own[-1]]].caller if own else -1
    telling = [flow.event_of_step[step] for step in telling_steps]
    telling = [position for position in telling if 0 <= position < len(events) and depths[position]]
    first_calls = {events[position].call for position in telling[:1]}
    partings = partings_of(flow, passing, product)

    def best(values: Iterable[tuple[int, float]]) -> dict[Key, float]:
        found: dict[Key, float] = {}
        for position, value in values:
            key = flow.events[position].key
            found[key] = max(found.get(key, 0), value)
        return found

    def only_in(positions: Iterable[int]) -> dict[Key, float]:
        counts = Counter(events[position].key for position in positions)
        return {key: 1 for key, count in counts.items() if count == turns[key]}

    def nearness(part: Slice) -> dict[Key, float]:
        return best((event, HALF_DISTANCE / (HALF_DISTANCE + distance)) for event, distance in part.distances.items())

    by_first_run = list(turns)
    return {
        "traced": dict.fromkeys(turns, 1),
        "bears_on_failure": best((event, 1) for event in flow.whole_slice.distances),
        "near_failure": nearness(flow.whole_slice),
        "flows_into_failure": nearness(flow.data_slice),
        "first_run_late": {key: (order + 1) / len(by_first_run) for order, key in enumerate(by_first_run)},
        "shallow_call": best((position, 1 / depths[position]) for position in own),
        "runs_often": {key: min(math.log(count, MANY_TURNS), 1) for key, count in turns.items()},
        "only_builds_input": only_in(each for each in own if events[entries[each]].caller != last_test_line),
        "only_formats": only_in(each for each in own if events[entries[each]].function in FORMATTERS),
        "returns_wrong_part": best((position, 1 / math.sqrt(order)) for order, position in enumerate(telling, 1)),
        "makes_wrong_part": best((position, 1) for position in own if events[position].call in first_calls),
        "parts_from_passing": best((position, 1 / math.sqrt(order)) for order, position in enumerate(partings, 1)),
    }


def partings_of(flow: Flow, passing: Flow | None, product: Collection[str]) -> list[int]:
    """List the branches that both tests ran, where the failing one went a way that the passing one never did."""
    if passing is None:
        return []
    taken = {(passing.events[event.previous].key, event.key) for event in passing.events if event.previous >= 0}
    shared = {event.key for event in passing.events if event.key[0] in product and event.key[1].children}
    partings: dict[Key, int] = {}
    for event in flow.events[: _end_of_failure(flow)]:
        if event.previous >= 0:
            branch = flow.events[event.previous].key
            if branch in shared and (branch, event.key) not in taken:
                partings.setdefault(branch, event.previous)
    return list(partings.values())


def _end_of_failure(flow: Flow) -> int:
    """The position of the first event after the failing statement and all that it called, such as a teardown's."""
    if not flow.failure:
        return len(flow.events)
    inside = {flow.failure[-1]}
    for position in range(flow.failure[-1] + 1, len(flow.events)):
        if flow.events[position].caller not in inside and position > max(flow.failure):
            return position
        inside.add(position)
    return len(flow.events)


def _depths_and_entries(flow: Flow, product: Collection[str]) -> tuple[list[int], list[int]]:
    """For each event: the calls of product code that it is inside, and its event in the outermost of them."""
    depths: list[int] = []
    entries: list[int] = []
    for position, event in enumerate(flow.events):
        outer = depths[event.caller] if event.caller >= 0 else 0
        depths.append(outer + (event.key[0] in product))
        entries.append(entries[event.caller] if outer else position)
    return depths, entries
