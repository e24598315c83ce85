"""Turns each test's patterns of lines into its row of statements, without unpacking them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sbfl_fed.runs.hits import Hits, lines_in
from sbfl_fed.runs.rows import BLOCK_LINES, Patterns
from sbfl_fed.runs.run import Result
from sbfl_fed.source.statements import Statement
from sbfl_fed.spectra.spectrum import Coverage, Indices, Mask

FILE_SHIFT = 32  # a line's key is its file's number, then its own

Key = tuple[str, Statement]


class Readers(NamedTuple):
    """Who is credited with a column. Tests are given by their positions among the results."""

    lines: Hits  # the tests that ran any of these lines
    tests: set[int]  # and these tests
    bystanders: frozenset[int] = frozenset()  # but never these


def coverage_of(
    patterns: Patterns, results: Sequence[Result], readers: Sequence[Readers | None], statements: Sequence[Key] = ()
) -> Coverage:
    """Build the matrix with a column for each of `readers`. A test that ran a column's statement is credited too."""
    keys, triggered = _triggers(patterns, readers, statements)
    member_patterns, member_columns = _members(patterns, keys, triggered, len(readers))
    relevant = np.zeros(len(patterns.words), bool)
    relevant[member_patterns] = True
    entry_patterns = np.frombuffer(b"".join(result.row for result in results), np.uint32)
    kept = relevant[entry_patterns]
    entry_tests = np.repeat(np.arange(len(results), dtype=np.int32), [len(result.row) for result in results])[kept]
    sizes = len(results), len(patterns.words), len(readers)
    coverage = Coverage(entry_tests, entry_patterns[kept], member_patterns, member_columns, *sizes)

    blocks = keys // BLOCK_LINES
    some_block = np.zeros(len(readers), np.int64)
    some_block[triggered] = blocks
    scattered = np.array([bool(each and (each.tests or each.bystanders)) for each in readers], bool)
    scattered[triggered[some_block[triggered] != blocks]] = True
    return _separate(coverage, scattered, readers)


def _triggers(
    patterns: Patterns, readers: Sequence[Readers | None], statements: Sequence[Key]
) -> tuple[Indices, Indices]:
    """Pairs of a line's key and a column that the line counts for, sorted by key."""
    bases = {name: number << FILE_SHIFT for number, name in enumerate(patterns.names)}
    keys: list[int] = []
    triggered: list[int] = []
    for column, (file, statement) in enumerate(statements):
        if file in bases:
            keys += range(bases[file] + statement.line, bases[file] + statement.end_line + 1)
            triggered += [column] * (len(keys) - len(triggered))
    for column, each in enumerate(readers):
        if each is None:
            continue
        for file in each.lines.keys() & bases.keys():
            keys += [bases[file] + line for line in lines_in(each.lines[file])]
        triggered += [column] * (len(keys) - len(triggered))
    order = np.argsort(np.array(keys, np.int64))
    return np.array(keys, np.int64)[order], np.array(triggered, np.int64)[order]


def _members(patterns: Patterns, keys: Indices, triggered: Indices, column_count: int) -> tuple[Indices, Indices]:
    """Distinct pairs of a pattern and a column that one of its lines triggers."""
    starts = np.array(patterns.files, np.int64) << FILE_SHIFT | np.array(patterns.blocks, np.int64) * BLOCK_LINES
    near = np.flatnonzero(np.searchsorted(keys, starts + BLOCK_LINES) > np.searchsorted(keys, starts))
    rows, offsets = _set_bits(np.array(patterns.words, np.uint64)[near])
    owners, lines = near[rows], starts[near[rows]] + offsets
    first = np.searchsorted(keys, lines)
    matches = np.searchsorted(keys, lines, "right") - first
    positions = np.arange(matches.sum()) + np.repeat(first - np.cumsum(matches) + matches, matches)
    pairs = np.sort(np.repeat(owners, matches) * column_count + triggered[positions])
    return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], max(column_count, 1))


def _separate(coverage: Coverage, scattered: Mask, readers: Sequence[Readers | None]) -> Coverage:
    """Give patterns of their own to columns that several blocks trigger, so that a test counts once for each.

    Columns are taken 64 at a time, as the bits of one word for each test.
    """
    moving = scattered[coverage.member_columns]
    moved_patterns, moved_columns = coverage.member_patterns[moving], coverage.member_columns[moving]
    entries = [(coverage.entry_tests, coverage.entry_patterns)]
    members = [(coverage.member_patterns[~moving], coverage.member_columns[~moving])]
    pattern_count, columns = coverage.pattern_count, np.flatnonzero(scattered)
    for batch in (columns[start : start + 64] for start in range(0, len(columns), 64)):
        inside = (moved_columns >= batch[0]) & (moved_columns <= batch[-1])
        bits = np.uint64(1) << np.searchsorted(batch, moved_columns[inside]).astype(np.uint64)
        pattern_words = np.zeros(coverage.pattern_count, np.uint64)
        np.add.at(pattern_words, moved_patterns[inside], bits)
        touching = np.flatnonzero((pattern_words != 0)[coverage.entry_patterns])
        test_words = np.zeros(coverage.test_count, np.uint64)
        np.bitwise_or.at(test_words, coverage.entry_tests[touching], pattern_words[coverage.entry_patterns[touching]])
        for bit, column in enumerate(batch.tolist()):
            if each := readers[column]:
                test_words[list(each.tests)] |= np.uint64(1 << bit)
                test_words[list(each.bystanders)] &= ~np.uint64(1 << bit)
        tests = np.flatnonzero(test_words)
        words, numbers = np.unique(test_words[tests], return_inverse=True)
        entries.append((tests.astype(np.int32), (numbers + pattern_count).astype(np.uint32)))
        rows, offsets = _set_bits(words)
        members.append((rows + pattern_count, batch[offsets]))
        pattern_count += len(words)
    entry_tests, entry_patterns = map(np.concatenate, zip(*entries, strict=True))
    member_patterns, member_columns = map(np.concatenate, zip(*members, strict=True))
    sizes = coverage.test_count, pattern_count, coverage.column_count
    return Coverage(entry_tests, entry_patterns, member_patterns, member_columns, *sizes)


def _set_bits(words: Indices) -> tuple[Indices, Indices]:
    """The word and the position of every set bit."""
    return np.divmod(np.flatnonzero(np.unpackbits(words.astype("<u8").view(np.uint8), bitorder="little")), 64)
