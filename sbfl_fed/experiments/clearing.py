"""Says what is left to blame for the failures that no experiment has explained."""

from collections.abc import Sequence

from sbfl_fed.experiments.investigation import CONFIRMATIONS, CONTROLS, Alone, Case, Investigation, tests_to_run
from sbfl_fed.rerun.messages import Request
from sbfl_fed.results import Cause, Change
from sbfl_fed.runs.changes import changes_reaching, passed_at_baseline
from sbfl_fed.wording import first_few, plural

MAX_NAMED = 4
MAX_VARIABLES_TRIED = 4
OUTSIDE_ERRORS = ("Connection", "OperationalError", "URLError", "gaierror", "ConnectError", "Timeout")


def unset_new_variables(investigation: Investigation) -> None:
    """Rerun without each variable that the baseline did not have. That is the one old value that is known."""
    cases, engine = investigation.open_cases(Alone.FAILS), investigation.engine
    results = [result for case in cases for result in case.results]
    changes = changes_reaching(investigation.run, results) if cases and engine.setup.confined else []
    names = [change.name for change in changes if change.kind == "environment" and change.detail == "set"]
    for name in names[:MAX_VARIABLES_TRIED]:
        cured = investigation.open_cases(Alone.FAILS)
        for reruns in (1, CONFIRMATIONS):
            requests = [Request(tests_to_run(cured), unset=[name])] * reruns if cured else []
            for seen in engine.in_parallel(engine.run, requests):
                cured = [case for case in cured if case.id in seen and seen[case.id].passed]
        while cured and min(len(case.controls) for case in cured) < CONTROLS:
            investigation.run_controls(cured)
        if cured := [case for case in cured if not any(control.passed for control in case.controls)]:
            summary = f"Unsetting the variable {name}, which is new since {investigation.run.changed_since}, cures it."
            investigation.conclude(cured, Cause("environment", True, summary, names=(name,)))


def name_what_is_left(investigation: Investigation) -> None:
    """Give each rerun test that is still open an unverified cause. It needs no time, so it always runs."""
    by_cause: dict[Cause, list[Case]] = {}
    for case in investigation.open_cases():
        if cause := _cause_without_rerun(investigation, case):
            by_cause.setdefault(cause, []).append(case)
    for cause, cases in by_cause.items():
        for group in investigation.split_by_spectrum(cases) if cause.kind in ("code", "unknown") else [cases]:
            investigation.conclude(group, cause)
    steady = [
        case for case in investigation.open_cases(Alone.FAILS, Alone.UNTRIED) if case.cleared or case.undo_finished
    ]
    for is_cleared in (True, False):
        for group in investigation.split_by_spectrum([case for case in steady if case.cleared == is_cleared]):
            investigation.conclude(group, _cause_of_steady(investigation, group))


def _cause_without_rerun(investigation: Investigation, case: Case) -> Cause | None:
    """The cause of a test whose failure the reruns did not reproduce, or reproduced for another reason."""
    if case.alone is Alone.MISSING:
        return Cause("unknown", summary="pytest does not collect this id again, so the test cannot be rerun.")
    if len({control.passed for control in case.controls}) > 1:
        return Cause("flaky", summary="It passed in some reruns and failed in others, but those were not identical.")
    if case.alone is Alone.PASSES:
        passed = f"It passed {plural(len(case.controls), 'rerun')} alone"
        if case.replayed:
            return Cause("flaky", summary=f"{passed}, and after the same tests as in the run. It is probably flaky.")
        return Cause("order", summary=f"{passed}. Time ran out before the tests that break it were found.")
    if case.obstacle and case.alone is Alone.FAILS and _is_outside_error(case):
        return Cause("environment", summary=f"It failed while trying to {case.obstacle}, outside the project.")
    if case.obstacle and investigation.engine.setup.confined:
        remedy = "To allow that, use `fedrak why --unconfined`."
        return Cause("unknown", summary=f"Confinement is the obstacle: a rerun may not {case.obstacle}. {remedy}")
    if case.alone is Alone.FAILS_DIFFERENTLY:
        control = case.controls[0]
        how = f"{control.exception}: {control.message.strip().partition(chr(10))[0][:120]}".rstrip(": .")
        return Cause("unknown", summary=f"From a clean state it ends in another way ({how}), so reruns prove nothing.")
    return None


def _is_outside_error(case: Case) -> bool:
    """Whether the red run itself, which was not confined, failed to reach something."""
    exceptions = [result.failure.exception for result in case.results if result.failure]
    return any(word in exception for exception in exceptions for word in OUTSIDE_ERRORS)


def _cause_of_steady(investigation: Investigation, cases: Sequence[Case]) -> Cause:
    """The cause of tests that fail every time, and that no undoing cured."""
    run, results = investigation.run, [result for case in cases for result in case.results]
    changes = changes_reaching(run, results)
    was_undone = bool(investigation.undone_files)
    if all(case.cleared for case in cases):
        evidence = f"It still fails with every change since {run.changed_since} undone, so those edits are innocent."
    elif was_undone:
        evidence = "It fails every time alone, and undoing the likeliest recent edits does not cure it."
    else:
        evidence = "It fails every time alone, and there is no recent edit to undo."
    outside = [change for change in changes if change.kind in ("dependency", "environment")]
    kept = [change for change in changes if change not in outside and change.name not in investigation.undone_files]
    is_new, passed_before = any(case.is_new for case in cases), passed_at_baseline(run, results)
    is_old_failure = is_new or not (passed_before or run.baseline_commits)
    if is_old_failure or not (kept or outside or passed_before):
        novelty = " The test is new, so the fault may be old." if is_new else ""
        return Cause("code", summary=evidence + novelty)
    if kept:
        files = tuple(change.name for change in kept if change.kind == kept[0].kind)
        return Cause(kept[0].kind, summary=f"{evidence} Not undone: {_listed([*kept, *outside])}.", files=files)
    if outside:
        kind = _likeliest(cases, outside).kind
        names = tuple(change.name for change in outside if change.kind == kind)
        return Cause(kind, summary=f"{evidence} That leaves {_listed(outside)}.", names=names)
    if was_undone and not all(case.cleared for case in cases):
        return Cause("code", summary=evidence)
    outside_project = "It passed before, so look outside the project: at a service, a file or the date."
    return Cause("environment", summary=f"{evidence} {outside_project}")


def _likeliest(cases: Sequence[Case], outside: Sequence[Change]) -> Change:
    """A variable that the tests themselves read is closer to them than a package that they import."""
    read = {name for case in cases for result in case.results for name in result.inputs.variables}
    return min(outside, key=lambda change: (change.name not in read, change.kind != "dependency"))


def _listed(changes: Sequence[Change]) -> str:
    return first_few(
        [f"{change.name} ({change.detail})" if change.detail else change.name for change in changes], MAX_NAMED
    )
