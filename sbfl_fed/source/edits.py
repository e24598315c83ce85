"""Which statements differ between two versions of a file. Comments and layout do not count."""

import ast
import copy
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from sbfl_fed.source.alignment import Replacement, align
from sbfl_fed.source.statements import BLOCKS, SourceFile, Statement, parse_source

Statements = Sequence[Statement]


class Comparison(NamedTuple):
    """Two versions of a file, and the runs of statements that differ."""

    old: SourceFile
    new: SourceFile
    hunks: list[Replacement]  # positions in each version's `statements`

    def edited_in_new(self) -> list[Statement]:
        """Statements written or rewritten, and the neighbours of deleted ones."""
        return [found for hunk in self.hunks for found in _or_neighbours(self.new.statements, hunk.new)]

    def edited_in_old(self) -> list[Statement]:
        """Statements rewritten or deleted, and the neighbours of inserted ones."""
        return [found for hunk in self.hunks for found in _or_neighbours(self.old.statements, hunk.old)]

    def kept(self) -> Iterator[tuple[Statement, Statement]]:
        """Each unedited statement in both versions."""
        old = new = 0
        for hunk in self.hunks:
            yield from zip(self.old.statements[old : hunk.old.start], self.new.statements[new:], strict=False)
            old, new = hunk.old.stop, hunk.new.stop
        yield from zip(self.old.statements[old:], self.new.statements[new:], strict=True)


@lru_cache(maxsize=64)
def compare(old_source: bytes, new_source: bytes) -> Comparison:
    """Find the statements that differ. Text settles most of them cheaply, and the rest are compared as syntax."""
    old, new = parse_source(old_source), parse_source(new_source)
    whole = Replacement(range(len(old.statements)), range(len(new.statements)))
    in_text = _differences(old, new, whole, _text)
    return Comparison(old, new, [hunk for part in in_text for hunk in _differences(old, new, part, _syntax)])


def _differences(
    old: SourceFile, new: SourceFile, within: Replacement, key: Callable[[SourceFile, Statement], Hashable]
) -> list[Replacement]:
    if not within.old or not within.new:
        return [within] if within.old or within.new else []
    before = [key(old, old.statements[index]) for index in within.old]
    after = [key(new, new.statements[index]) for index in within.new]
    return [
        Replacement(within.old[found.old.start : found.old.stop], within.new[found.new.start : found.new.stop])
        for found in align(before, after)
    ]


def _text(source: SourceFile, statement: Statement) -> Hashable:
    return statement.depth, statement.block, source.text(statement)


def _syntax(source: SourceFile, statement: Statement) -> Hashable:
    """The syntax of everything that starts on the statement's own lines, as a key to compare by."""
    if not hasattr(statement.node, "lineno") and not isinstance(statement.node, ast.match_case):
        return source.text(statement)  # the file does not parse
    header = copy.copy(statement.node)
    for name in BLOCKS:
        if nested := getattr(header, name, None):
            setattr(header, name, [node for node in nested if 0 < getattr(node, "lineno", 0) <= statement.end_line])
    after_semicolon = source.text(statement).partition("#")[0].partition(";")[2]
    return statement.depth, statement.block, ast.dump(header), "".join(after_semicolon.split())


def _or_neighbours(statements: Statements, span: range) -> Statements:
    if span:
        return statements[span.start : span.stop]
    return statements[max(span.start - 1, 0) : span.start + 1]
