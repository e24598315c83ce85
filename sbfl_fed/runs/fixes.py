"""Recognises a fix: failing tests that pass after a small edit to the project's code."""

from typing import NamedTuple

from sbfl_fed.runs.reuse import moved_test
from sbfl_fed.runs.run import Run
from sbfl_fed.source.edits import compare

MAX_STATEMENTS = 8
MAX_HUNKS = 3


class Fix(NamedTuple):
    cured: list[str]
    statements: set[tuple[str, int]]  # the file and first line of each, as they were when the tests failed


def find_fix(red: Run, now: Run) -> Fix | None:
    """An edit is no fix if it breaks other tests, or may yet. A test that was itself edited shows nothing."""
    failed_before = {*(test.id for test in red.failing), *red.still_failing}
    if now.unconfirmed or any(test.id not in failed_before for test in now.failing):
        return None
    passing = {result.id for result in now.results if result.outcome == "passed" and not result.reused}
    cured = [
        test.id
        for test in red.failing
        if test.id in passing and not (test.failure and test.failure.at_import)
        if moved_test(red.test_sources.get(test.file), now.test_sources.get(test.file), test.line) is not None
    ]
    edited = [name for name, source in red.sources.items() if now.sources.get(name, source) != source]
    if not cured or len(edited) > MAX_HUNKS:
        return None
    edits = {name: compare(red.sources[name], now.sources[name]) for name in edited}
    sizes = [max(len(hunk.old), len(hunk.new)) for edit in edits.values() for hunk in edit.hunks]
    if not 0 < len(sizes) <= MAX_HUNKS or sum(sizes) > MAX_STATEMENTS:
        return None
    return Fix(cured, {(name, statement.line) for name, edit in edits.items() for statement in edit.edited_in_old()})
