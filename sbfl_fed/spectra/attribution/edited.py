"""Credits an edited constant to the failing tests whose messages show its value, however it got to them."""

import ast
import re

from sbfl_fed.results import Hunk
from sbfl_fed.source.statements import parse_source
from sbfl_fed.source.words import strings_in
from sbfl_fed.spectra.attribution.suite import Suite
from sbfl_fed.spectra.matrix import Key, Readers

NUMBER = re.compile(r"(?<![\w.])\d[\d.]*\d(?!\w)")  # a single digit turns up by chance
SHORTEST_STRING = 3


def readers_of_edited(suite: Suite) -> dict[Key, Readers]:
    """Find the edited assignments outside any function whose old and new values both stand in a failure."""
    run, found = suite.run, {}
    failures = {test: failure.message for test in suite.failing if (failure := suite.results[test].failure)}
    for hunk in run.hunks:
        old, new = _changed_values(hunk)
        if not (old and new and hunk.file in run.sources):
            continue
        statement = parse_source(run.sources[hunk.file]).at(hunk.line)
        if statement and not statement.function and isinstance(statement.node, ast.Assign | ast.AnnAssign):
            tests = {test for test, message in failures.items() if _shows(message, old) and _shows(message, new)}
            if tests:
                found[hunk.file, statement] = Readers({}, tests)
    return found


def _changed_values(hunk: Hunk) -> tuple[set[str], set[str]]:
    """The literals that only the old lines have, and those that only the new ones have."""
    old, new = _literals("\n".join(hunk.removed)), _literals("\n".join(hunk.added))
    return old - new, new - old


def _literals(text: str) -> set[str]:
    return {*NUMBER.findall(text), *(string for string in strings_in(text) if len(string) >= SHORTEST_STRING)}


def _shows(message: str, values: set[str]) -> bool:
    return any(value in message and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", message) for value in values)
