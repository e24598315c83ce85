"""Reads the lines of each context from a coverage.py data file.

Its documented schema is queried directly: `CoverageData` offers one query for each context and file.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path

from sbfl_fed.errors import InputError
from sbfl_fed.runs.archive import MAX_LINE
from sbfl_fed.runs.hits import Hits, add_hits
from sbfl_fed.spectra.importers.loaded import check_size

SCHEMA = 7
PHASES = ("setup", "run", "teardown")
LINES = "select context_id, file_id, numbits from line_bits"
ARCS = "select context_id, file_id, group_concat(fromno || ',' || tono) from arc group by file_id, context_id"


def read_contexts(paths: Sequence[Path]) -> dict[str, Hits]:
    """Lines by test. Those that ran outside any test are under the empty name."""
    contexts: defaultdict[str, Hits] = defaultdict(dict)
    for path in paths:
        check_size(path)
        try:
            for test, file, lines in _rows(path):
                add_hits(contexts[test], {file: lines})
        except (sqlite3.Error, LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{path} is damaged or is not coverage.py data ({error}). Record it again.") from error
    return dict(contexts)


def _rows(path: Path) -> Iterator[tuple[str, str, int]]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        (schema,) = database.execute("select version from coverage_schema").fetchone()
        if schema != SCHEMA:
            raise InputError(f"{path} has coverage.py's schema {schema}, and fedrak reads {SCHEMA}. Upgrade both.")
        files = {number: name.replace("\\", "/") for number, name in database.execute("select id, path from file")}
        tests = {number: _test(name) for number, name in database.execute("select id, context from context")}
        for query, decode in ((LINES, _from_numbits), (ARCS, _from_arcs)):
            for context, file, encoded in database.execute(query):
                if lines := decode(encoded) & ~1:  # an empty file runs "line 0"
                    yield tests[context], files[file], lines


def _test(context: str) -> str:
    """Take the test's id out of a context. pytest-cov writes `id|phase`, and coverage.py may put `static|` in front."""
    rest, _, last = context.rpartition("|")
    if last not in PHASES or "::" not in rest:
        return context if "::" in context else last
    address, separator, name = rest.partition("::")
    return address.rpartition("|")[2] + separator + name


def _from_numbits(blob: bytes) -> int:
    _check_line(len(blob) * 8)
    return int.from_bytes(blob, "little")


@lru_cache(maxsize=4096)
def _from_arcs(ends: str) -> int:
    lines = [line for line in map(int, set(ends.split(","))) if line > 0]  # below zero: entering or leaving code
    _check_line(max(lines, default=0))
    return sum(1 << line for line in lines)


def _check_line(line: int) -> None:
    if line > MAX_LINE:
        raise ValueError(f"a line number is above {MAX_LINE:,}")
