"""Finds flaky tests: those that both pass and fail in identical reruns."""

import re
from collections.abc import Mapping, Sequence

from sbfl_fed.experiments.investigation import Alone, Case, Investigation, tests_to_run
from sbfl_fed.rerun.messages import Request
from sbfl_fed.results import Cause
from sbfl_fed.runs.hits import lines_in
from sbfl_fed.runs.run import Run
from sbfl_fed.source.statements import split_lines

MOST_RERUNS = 64  # a test that passes one time in eight goes unnoticed once in 5,000
FEWEST_RERUNS = 8  # so that the counts say something
OTHER_HASH_SEEDS = 2
SUSPICIOUS_SHARE, PASSING_SHARE, FAILING_SHARE = 0.4, 0.6, 0.1  # of the time that is left
# Repeats in one process share whatever was drawn at import, so they cannot show that kind of chance.
DRAW = re.compile(
    r"^[^#\"']*(?:(?:(?:random|secrets)\.\w+|Random|\brand(?:int|range|below|bits|om)|urandom|\bshuffle)\("
    r"|\b(?:uuid[14]|getpid|time|monotonic|perf_counter)(?:_ns)?\(\))"
)
# What only defines a function: its name, or a lambda that is stored.
DEFINING = re.compile(r"\bdef \w+|^\s*\w+ = (?:staticmethod\()?lambda\b.*")


def repeat_suspicious(investigation: Investigation) -> None:
    """Repeat the tests that have shown a sign of chance, or whose modules draw by chance as they are imported."""
    rerun = [case for case in investigation.open_cases() if case.controls]
    drawing = _files_that_draw(investigation.run)
    drawn = [case for case in rerun if not drawing.isdisjoint(_files_of(investigation.run, case))]
    suspicious = [case for case in rerun if case.may_be_flaky]
    # Chance that shows in one test may have spared another so far.
    alike = (
        [part for part in investigation.split_by_spectrum(rerun) if set(part) & set(suspicious)] if suspicious else []
    )
    chosen = {*drawn, *(case for part in alike for case in part)}
    with investigation.budget.share(1 if len(suspicious) == len(rerun) else SUSPICIOUS_SHARE):
        _repeat(
            investigation, [case for case in rerun if case in chosen], MOST_RERUNS if suspicious else MOST_RERUNS // 2
        )
    for case in suspicious:
        case.may_be_flaky = False


def repeat_unexplained(investigation: Investigation) -> None:
    """Repeat what no other experiment has explained. New processes bring the chance that lies in hash seeds."""
    with investigation.budget.share(PASSING_SHARE):
        _repeat(investigation, [case for case in investigation.open_cases() if case.may_be_flaky], MOST_RERUNS)
        _repeat(investigation, investigation.open_cases(Alone.PASSES), MOST_RERUNS // 2)
        _repeat(investigation, investigation.open_cases(Alone.PASSES), FEWEST_RERUNS, new_process=True)
    with investigation.budget.share(FAILING_SHARE):
        _repeat(investigation, investigation.open_cases(Alone.FAILS), OTHER_HASH_SEEDS, new_process=True)


def conclude_flaky(investigation: Investigation, outcomes: Mapping[Case, Sequence[bool]]) -> None:
    """Call flaky the tests that have both passed and failed. Those that ran the same code are one group."""
    flaky = [case for case, passed in outcomes.items() if len(set(passed)) > 1]
    for group in investigation.split_by_spectrum(flaky):
        passed = outcomes[group[0]]
        counts = f"passed {sum(passed)} and failed {len(passed) - sum(passed)} of {len(passed)} identical reruns"
        summary = f"The test is flaky: it {counts}."
        if len(group) > 1:
            summary = f"Each of these tests both passed and failed. For example, {group[0].id} {counts}."
        if place := _recent_draw(investigation.run, group[0]):
            summary += f" A recent edit draws by chance, at {place}."
        investigation.conclude(group, Cause("flaky", verified=True, summary=summary))


def _repeat(investigation: Investigation, cases: Sequence[Case], most: int, *, new_process: bool = False) -> None:
    """Rerun tests until each has both passed and failed."""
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
        conclude_flaky(investigation, outcomes)


def draws_at_import(line: str) -> bool:
    """Whether a line outside any function calls for something random as it runs."""
    return bool(DRAW.search(DEFINING.sub("", line)))


def _files_that_draw(run: Run) -> set[str]:
    """The product and test files that call for something random outside any function."""
    files = set()
    for file, source in {**run.test_sources, **run.sources}.items():
        if re.search(rb"(?i)rand|secrets|uuid|getpid|time", source):
            text = split_lines(source)
            ran = [text[line - 1] for line in lines_in(run.imported.get(file, 0)) if line <= len(text)]
            lines = ran or [line for line in text if line[:1].isalpha() or line[:1] == "_"]
            if any(map(draws_at_import, lines)):
                files.add(file)
    return files


def _recent_draw(run: Run, case: Case) -> str | None:
    """The place of an edited line that calls for something random, in a file that the test ran."""
    files = _files_of(run, case)
    lines = ((hunk.file, hunk.line + at, text) for hunk in run.hunks for at, text in enumerate(hunk.added))
    return next((f"{file}:{line}" for file, line, text in lines if file in files and DRAW.search(text)), None)


def _files_of(run: Run, case: Case) -> set[str]:
    return {case.file, *(file for result in case.results for file in run.hits(result))}
