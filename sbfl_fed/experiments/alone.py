"""Reruns the failing tests from a clean state, without the rest of the suite. Every other experiment builds on this."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sbfl_fed.experiments.investigation import Alone, Case, Investigation, tests_to_run
from sbfl_fed.rerun.messages import Observation, Request
from sbfl_fed.wording import first_few

FIRST_PASS_SHARE = 0.15  # of the budget, after which no further test is started
REPEATS, REPEAT_SHARE = 40, 0.02  # a test that passes one time in eight fails 40 times in a row once in 200
MAX_REPEATED = 12  # tests
PRELOAD_CHECKS = 40  # tests
MAX_NAMED = 3  # tests


class _Pass(NamedTuple):
    observations: dict[str, Observation]
    collected: set[str]
    modules: Sequence[str]
    repeats: dict[str, list[int]]  # each test's passes and runs


def rerun_alone(investigation: Investigation) -> None:
    """Learn whether each test fails as it did, and whether it may be flaky. Each worker has its own hash seed."""
    _set_aside_runaways(investigation)
    cases, engine = investigation.open_cases(Alone.UNTRIED), investigation.engine
    passes = engine.in_parallel(lambda _: _first_pass(investigation, cases), range(engine.workers))
    if unstable := _functions_with_unstable_ids(cases, passes):
        investigation.merge_cases_of(unstable)
        cases = investigation.open_cases(Alone.UNTRIED)
        passes = engine.in_parallel(lambda _: _first_pass(investigation, cases), range(engine.workers))
    collected = {name for each in passes for test in each.collected for name in (test, test.partition("[")[0])}
    for case in cases:
        case.controls = [each.observations[case.id] for each in passes if case.id in each.observations]
        if case.controls:
            judge(case)
            case.may_be_flaky |= any(_varies(case, *each.repeats.get(case.id, (0, 0))) for each in passes)
        elif case.id not in collected:
            case.alone = Alone.MISSING
    if passes[0].modules and (rerun := [case for case in cases if case.controls]):
        _preload(investigation, rerun[:PRELOAD_CHECKS], passes[0].modules)


def judge(case: Case) -> None:
    """Set how a test behaves alone from its controls."""
    passed = [control.passed for control in case.controls]
    case.may_be_flaky |= any(passed) and not all(passed)
    if all(passed):
        case.alone = Alone.PASSES
        return
    case.obstacle = next(filter(None, (control.refused for control in case.controls)), "")
    is_same = any(map(case.fails_as_recorded, case.controls))
    case.alone = Alone.FAILS if is_same else Alone.FAILS_DIFFERENTLY


def _set_aside_runaways(investigation: Investigation) -> None:
    """Leave out the tests that may never end, unless there are no others. One of them could take the whole budget."""
    cases = investigation.open_cases()
    runaways = [case for case in cases if case.is_runaway]
    if not runaways or len(runaways) == len(cases):
        return
    for case in runaways:
        case.alone = Alone.SET_ASIDE
    named = first_few([case.id for case in runaways], MAX_NAMED)
    investigation.notes.append(f"Not rerun, for running out of time or memory: {named}. To try: `fedrak why --test`.")


def _first_pass(investigation: Investigation, cases: Sequence[Case]) -> _Pass:
    engine, seconds = investigation.engine, investigation.budget.seconds
    request = Request(tests_to_run(cases), seconds=seconds * FIRST_PASS_SHARE)
    with engine.open(request) as trial:
        observations = engine.run_in(trial, request)
        # Repeating in one process is cheap, but a test's own leftovers count, so it can only raise a suspicion.
        quick = [test for test, each in observations.items() if each.seconds < seconds * REPEAT_SHARE]
        if len(quick) > MAX_REPEATED:
            quick = list({test.partition("[")[0]: test for test in quick}.values())  # one case of each function
        repeats = trial.ask(
            "count_passes",
            seconds * FIRST_PASS_SHARE,
            tests=quick,
            limit=seconds,
            rounds=math.ceil(REPEATS / engine.workers),
            seconds=seconds * REPEAT_SHARE,
        )
        return _Pass(observations, set(trial.items), trial.modules, repeats or {})


def _functions_with_unstable_ids(cases: Sequence[Case], passes: Sequence[_Pass]) -> set[str]:
    """Find the functions whose cases get other ids in each process, so that an id says nothing about its values."""
    everywhere = set.intersection(*(each.collected for each in passes))
    somewhere = set.union(*(each.collected for each in passes))
    changing = {test.partition("[")[0] for test in somewhere.union(case.id for case in cases) - everywhere}
    return changing & {test.partition("[")[0] for test in somewhere if "[" in test}


def _varies(case: Case, passes: int, runs: int) -> bool:
    """Whether repeats differed among themselves, or too few differed from the first run to be its leftovers."""
    differing = runs - passes if case.alone is Alone.PASSES else passes
    return differing > 0 and (differing < runs or runs < REPEATS // 4)


def _preload(investigation: Investigation, cases: Sequence[Case], modules: Sequence[str]) -> None:
    """Have the workers import the packages that trials need, unless the tests then end differently."""
    engine = investigation.engine
    engine.set_preload(modules)
    request = Request(tests_to_run(cases))
    for observations in engine.in_parallel(engine.run, [request] * engine.workers):
        if any(observations.get(case.id, Observation("?"))[:2] != case.controls[0][:2] for case in cases):
            engine.set_preload(())
            return
        for case in cases:
            case.controls.append(observations[case.id])
