"""Recognises a fix: failing tests that pass after an edit to the project's code, with nothing else changed."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sbfl_fed.results import Hunk
from sbfl_fed.runs.changes import Reach, changes_reaching, passed_at_baseline
from sbfl_fed.runs.differences import NEW_TESTS, differences_between
from sbfl_fed.runs.reuse import moved_test
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.source.edits import Comparison, compare

MAX_STATEMENTS = 8
MAX_HUNKS = 3


class Fix(NamedTuple):
    cured: list[str]
    statements: set[tuple[str, int]]  # the file and first line of each, as they were when the tests failed


def find_fixes(red: Run, now: Run, root: Path) -> Iterator[Fix]:
    """Find each verified cause that has been fixed or, without one, a small edit that cured tests.

    An edit is no fix if it breaks other tests, or may yet.
    """
    failed_before = {*(test.node_id for test in red.failing), *red.still_failing}
    if now.unconfirmed or any(test.node_id not in failed_before for test in now.failing):
        return
    cured = _cured(red, now)
    if not cured or _anything_else_changed(red, now, cured, root):
        return
    edited = [name for name, source in red.sources.items() if now.sources.get(name, source) != source]
    if verified := list(_fixed_causes(red, now, cured, edited)):
        yield from verified
    elif len(edited) <= MAX_HUNKS and not _was_no_fault_of_the_code(red, cured):
        edits = {name: compare(red.sources[name], now.sources[name]) for name in edited}
        sizes = [max(len(hunk.old), len(hunk.new)) for edit in edits.values() for hunk in edit.hunks]
        if 0 < len(sizes) <= MAX_HUNKS and sum(sizes) <= MAX_STATEMENTS:
            statements = {(name, each.line) for name, edit in edits.items() for each in edit.edited_in_old()}
            yield Fix([test.id for test in cured], statements)


def _cured(red: Run, now: Run) -> list[Result]:
    """List the failing tests that have passed since. One that was itself edited shows nothing."""
    passing = {result.id for result in now.results if result.outcome == "passed" and not result.reused}
    return [
        test
        for test in red.failing
        if test.id in passing and not (test.failure and test.failure.at_import)
        if moved_test(red.test_sources.get(test.file), now.test_sources.get(test.file), test.line) is not None
    ]


def _anything_else_changed(red: Run, now: Run, cured: Sequence[Result], root: Path) -> bool:
    """Say whether a test, fixture, data file, package or variable may have cured the tests."""
    if not red.snapshot or not now.snapshot or red.snapshot.key_id != now.snapshot.key_id:
        return True  # it cannot be told
    opened_now = {result.id: set(result.inputs.files) for result in now.results}
    if any(not opened_now[test.id].issuperset(test.inputs.files) for test in cured):
        return True  # a file that they used to read may have gone
    ran = [result.node_id for result in red.results if result.outcome in ("passed", "failed")]
    if not _functions(ran) <= _functions([*now.still_failing, *(result.node_id for result in now.results)]):
        return True  # a test that has gone may have polluted them
    reach = Reach(red, cured)
    others = [each for each in differences_between(red, now, root) if each.change.kind != "edit"]
    # Adding a test beside a fix is usual, and cures nothing.
    return any(each.change.detail != NEW_TESTS or reach.includes(each) for each in others)


def _functions(tests: Sequence[str]) -> set[str]:
    """Name tests without their parameters, whose ids may be random."""
    return {test.partition("[")[0] for test in tests if "::" in test}


def _was_no_fault_of_the_code(red: Run, cured: Sequence[Result]) -> bool:
    """Say whether reruns found another cause, or the tests failed with nothing changed, as flaky ones do."""
    tests = {test.id for test in cured}
    causes = [each.cause for each in red.findings.conclusions if tests.intersection(each.tests)]
    if any(cause.verified and cause.kind in ("flaky", "order") for cause in causes):
        return True
    return passed_at_baseline(red, cured) and not changes_reaching(red, cured)


def _fixed_causes(red: Run, now: Run, cured: Sequence[Result], edited: Sequence[str]) -> Iterator[Fix]:
    """Find the verified edits whose tests all pass now that they have been edited again, among however much else."""
    passing = {test.id for test in cured}
    for tests, cause, *_ in red.findings.conclusions:
        failed = [test.id for test in red.failing if test.id in tests or test.node_id in tests]
        if cause.kind != "edit" or not cause.verified or not passing.issuperset(failed):
            continue
        statements = {
            (hunk.file, line)
            for hunk in cause.hunks
            if hunk.file in edited
            for line in _rewritten(hunk, compare(red.sources[hunk.file], now.sources[hunk.file]))
        }
        if statements:
            yield Fix(failed, statements)


def _rewritten(hunk: Hunk, edit: Comparison) -> list[int]:
    """Give the first lines of a hunk's statements that were edited again. A deletion has only its neighbours."""
    if hunk.added:
        last = hunk.line + len(hunk.added) - 1
        in_hunk = [each for each in edit.old.statements if each.line <= last and each.end_line >= hunk.line]
    else:
        after = sum(each.line < hunk.line for each in edit.old.statements)
        in_hunk = edit.old.statements[max(after - 1, 0) : after + 1]
    edited = edit.edited_in_old()
    return [statement.line for statement in in_hunk if statement in edited]
