"""Differences between two records of what each test ran."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from sbfl_fed.runs.hits import Hits, lines_in
from sbfl_fed.runs.run import Run
from sbfl_fed.source.statements import parse_source

UNEXPLAINED = "UNEXPLAINED"
EXAMPLES = 5
Statements = set[tuple[str, int]]


class Difference(NamedTuple):
    cause: str
    test: str
    detail: str


def statements_at(file: str, source: bytes, lines: Iterable[int]) -> Statements:
    return {(file, found.line) for found in map(parse_source(source).at, lines) if found}


def statement_reader(run: Run) -> Callable[[Hits], Statements]:
    in_file = cache(lambda file, lines: statements_at(file, run.sources[file], lines_in(lines)))
    return lambda hits: set().union(*(in_file(file, lines) for file, lines in hits.items()))


def show(title: str, differences: Sequence[Difference]) -> None:
    print(title, flush=True)
    for cause, count in sorted(Counter(difference.cause for difference in differences).items()):
        tests = {difference.test for difference in differences if difference.cause == cause}
        print(f"  {cause}: {count} pairs in {len(tests)} tests", flush=True)
    unexplained = {difference.detail: difference.test for difference in differences if difference.cause == UNEXPLAINED}
    for detail, test in sorted(unexplained.items())[:EXAMPLES]:
        print(f"    {detail} ({test[:100]})", flush=True)


def conclude(differences: Iterable[Difference]) -> None:
    unexplained = sum(difference.cause == UNEXPLAINED for difference in differences)
    print(f"{unexplained} unexplained differences")
    sys.exit(bool(unexplained))
