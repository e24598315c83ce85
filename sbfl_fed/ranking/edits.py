"""Relates the lines that edits replaced to the statements of the files as they ran."""

from collections.abc import Iterable
from typing import NamedTuple

from sbfl_fed.results import Hunk
from sbfl_fed.source.statements import SourceFile, Statement


class Edited(NamedTuple):
    written: list[Statement]  # added or rewritten
    beside_deletion: list[Statement]  # untouched, and all that shows where deleted code stood


def edited_statements(source: SourceFile, hunks: Iterable[Hunk]) -> Edited:
    """Find the statements that one file's hunks wrote, and those on either side of what they only deleted."""
    written: list[Statement] = []
    beside: list[Statement] = []
    for hunk in hunks:
        added = [found for found in map(source.at, range(hunk.line, hunk.line + len(hunk.added))) if found]
        around = source.at(hunk.line)
        if added:
            written += added
        elif around and around.line < hunk.line:  # lines were deleted from the middle of a statement
            written.append(around)
        elif any(map(_is_code, hunk.removed)):
            beside += _neighbours(source, hunk.line)
    return Edited(list(dict.fromkeys(written)), [each for each in dict.fromkeys(beside) if each not in written])


def _is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _neighbours(source: SourceFile, line: int) -> list[Statement]:
    """The statements on either side of a gap just above `line`."""
    before = next(filter(None, map(source.at, range(line - 1, 0, -1))), None)
    after = next(filter(None, map(source.at, range(line, len(source.lines) + 1))), None)
    return [statement for statement in (before, after) if statement]
