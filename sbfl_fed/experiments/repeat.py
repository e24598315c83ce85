"""Finds flaky tests: those that both pass and fail in identical reruns."""

from collections.abc import Sequence

from sbfl_fed.experiments.investigation import Alone, Case, Investigation, tests_to_run
from sbfl_fed.rerun.messages import Request
from sbfl_fed.results import Cause

MOST_RERUNS = 64  # a test that passes one time in eight goes unnoticed once in 5,000
FEWEST_RERUNS = 8  # so that the counts say something
OTHER_HASH_SEEDS = 4
STEADY_SHARE = 0.12  # of the time that is left


def repeat_suspicious(investigation: Investigation) -> None:
    """Repeat the tests that have shown a sign of chance."""
    if cases := [case for case in investigation.open_cases() if case.may_be_flaky]:
        with investigation.budget.share(1 if len(cases) == len(investigation.open_cases()) else 0.3):
            _repeat(investigation, cases, MOST_RERUNS)
        for case in cases:
            case.may_be_flaky = False


def repeat_unexplained(investigation: Investigation) -> None:
    """Repeat what no other experiment has explained. New processes bring the chance that lies in hash seeds."""
    repeat_suspicious(investigation)
    with investigation.budget.share(0.6):
        _repeat(investigation, investigation.open_cases(Alone.PASSES), MOST_RERUNS // 2)
        _repeat(investigation, investigation.open_cases(Alone.PASSES), 2 * OTHER_HASH_SEEDS, new_process=True)
    with investigation.budget.share(STEADY_SHARE):
        _repeat(investigation, investigation.open_cases(Alone.FAILS), OTHER_HASH_SEEDS, new_process=True)
        _repeat(investigation, investigation.open_cases(Alone.FAILS), FEWEST_RERUNS)


def _repeat(investigation: Investigation, cases: Sequence[Case], most: int, *, new_process: bool = False) -> None:
    """Rerun tests until each has both passed and failed, and call those flaky."""
    engine, request = investigation.engine, Request(tests_to_run(cases), new_process=new_process)
    outcomes: dict[Case, list[bool]] = {case: [] for case in cases}
    # Earlier controls are identical to these reruns only if they too ran nothing else.
    if len(investigation.cases) == 1:
        outcomes = {case: [control.passed for control in case.controls if not control.lost] for case in cases}
    try:
        for done in range(0, most if cases else 0, engine.workers):
            if done >= FEWEST_RERUNS and all(len(set(each)) > 1 for each in outcomes.values()):
                break
            for observations in engine.in_parallel(engine.run, [request] * engine.workers):
                for case in cases:
                    if (observation := observations.get(case.id)) and not observation.lost:
                        case.controls.append(observation)
                        outcomes[case].append(observation.passed)
    finally:
        for case, passed in outcomes.items():
            if len(set(passed)) > 1:
                investigation.conclude([case], flaky_cause(passed))


def flaky_cause(passed: Sequence[bool]) -> Cause:
    counts = f"passed {sum(passed)} and failed {len(passed) - sum(passed)} of {len(passed)} identical reruns"
    return Cause("flaky", verified=True, summary=f"The test is flaky: it {counts}.")
