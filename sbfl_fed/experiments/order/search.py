"""Narrows a list of tests down to the few that decide how another ends."""

from collections.abc import Callable, Sequence
from functools import cache

from sbfl_fed.experiments.investigation import Case, Investigation
from sbfl_fed.experiments.minimize import minimize
from sbfl_fed.experiments.order.neighbours import Neighbours, one_from_each_file
from sbfl_fed.experiments.order.observer import OrderObserver
from sbfl_fed.rerun.messages import Message, Observation, Request

Wanted = Callable[[Observation], bool]


def fewest_tests(
    investigation: Investigation, case: Case, neighbours: Neighbours, tests: Sequence[str], wanted: Wanted
) -> list[str] | None:
    """Find the fewest of `tests`, in their order, after which the case ends as `wanted`. None if it never does."""
    if not tests or (turn := _find_turn(investigation, case, tests, wanted)) is None:
        return None
    last_unturned, first_turned = turn
    if first_turned:
        between = neighbours.likeliest_first(tests[last_unturned:first_turned])
        candidates = [*between, *neighbours.likeliest_first(tests[:last_unturned])]
    else:  # importing their files was enough
        candidates = neighbours.likeliest_first(one_from_each_file(tests))
    position = {test: at for at, test in enumerate(tests)}

    def in_order(chosen: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted(chosen, key=position.__getitem__))

    @cache
    def turns_after(earlier: tuple[str, ...]) -> bool:
        observation = investigation.engine.run(Request([*earlier, case.id])).get(case.id)
        return observation is not None and wanted(observation)

    found = minimize(candidates, lambda chosen: turns_after(in_order(chosen)))
    return list(in_order(found)) if found else None


def _find_turn(
    investigation: Investigation, case: Case, tests: Sequence[str], wanted: Wanted
) -> tuple[int, int] | None:
    """Count the tests that had run when the case was last seen not to end as `wanted`, and first seen to."""
    seconds = investigation.budget.seconds

    def has_turned(message: Message) -> bool:
        return bool(message.get("observation")) and wanted(Observation(*message["observation"]))

    with investigation.engine.open(Request([*tests, case.id]), OrderObserver) as trial:
        trial.ask("sweep", seconds, until=has_turned, tests=tests, victim=case.id, limit=seconds)
        checks = [message for message in trial.told if "after" in message]
    if not checks or not has_turned(checks[-1]):
        return None
    return checks[-2]["after"] if len(checks) > 1 else 0, checks[-1]["after"]
