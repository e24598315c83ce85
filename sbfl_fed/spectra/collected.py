"""Credits code that ran while tests were being collected to the tests that use what it made.

A test module calls the project in its top-level assignments and in decorators, as `parametrize` arguments. Those calls
are followed by name, and only into lines that did run at import.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial

from sbfl_fed.runs.hits import line_range
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.source.functions import DEFINITION, function_lines
from sbfl_fed.source.statements import DEFINITIONS, Statement, parse_source, split_lines
from sbfl_fed.source.words import IDENTIFIER
from sbfl_fed.spectra.constants import Readers

CALLED = re.compile(r"([^\W\d]\w*)\(")
TOP_LEVEL_NAME = re.compile(rb"^(\w+)(?::[^=\n]*)? =", re.MULTILINE)
CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
MAX_DEPTH = 3
MAX_TEST_FUNCTIONS = 50

Key = tuple[str, Statement]


def readers_of_collected(run: Run, failing: Iterable[Result]) -> dict[Key, Readers]:
    """The statements that made, at collection, what the `failing` tests use. Every test that uses it reads them."""
    calls, found = _Calls(run), defaultdict[Key, Readers](lambda: Readers({}, set()))
    assignments, users = cache(_assignments), cache(partial(_tests_by_name, run))
    followed: set[tuple[str, str]] = set()
    for file, line in sorted({(test.file, test.line) for test in failing})[:MAX_TEST_FUNCTIONS]:
        source = run.test_sources.get(file, b"")
        lines = function_lines(split_lines(source), line)
        decorators = lines[: next((at for at, text in enumerate(lines) if DEFINITION.match(text)), 0)]
        for key in calls.run_by("\n".join(decorators)):
            found[key].tests.add((file, line))
        for name in _top_level_names(source).intersection(IDENTIFIER.findall("\n".join(lines))):
            if (file, name) not in followed and (keys := calls.run_by(assignments(source)[name])):
                for key in keys:
                    found[key].tests.update(users(file)[name])
            followed.add((file, name))
    return found


class _Calls:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._body = cache(self._find_body)

    def run_by(self, text: str) -> set[Key]:
        reached: set[Key] = set()
        for _ in range(MAX_DEPTH):
            fresh = {key for name in set(CALLED.findall(text)) for key in self._body(name)} - reached
            reached |= fresh
            text = "\n".join(parse_source(self._run.sources[file]).text(statement) for file, statement in fresh)
        return reached

    def _find_body(self, name: str) -> list[Key]:
        """What calling a function or class of this name ran at import."""
        headers = f"def {name}(".encode(), f"class {name}".encode()
        sources, imported = self._run.sources, self._run.imported
        files = (file for file in imported if any(header in sources.get(file, b"") for header in headers))
        return [
            (file, statement)
            for file in files
            for statement in parse_source(sources[file]).statements
            if imported[file] & line_range(statement.line, statement.end_line) and _is_in(statement, name)
        ]


def _is_in(statement: Statement, name: str) -> bool:
    if (function := statement.function) is None or isinstance(statement.node, DEFINITIONS):
        return False
    *owners, own = function.qualified_name.split(".")
    return own == name or (own in CONSTRUCTORS and owners[-1:] == [name])


@cache
def _top_level_names(source: bytes) -> frozenset[str]:
    return frozenset(name.decode() for name in TOP_LEVEL_NAME.findall(source))


def _assignments(source: bytes) -> defaultdict[str, str]:
    """The text of a file's top-level assignments, by the name that they set."""
    file, texts = parse_source(source), defaultdict[str, str](str)
    for statement in file.statements:
        is_assignment = not statement.scope and isinstance(statement.node, ast.Assign | ast.AnnAssign)
        if is_assignment and (name := IDENTIFIER.search(text := file.text(statement))):
            texts[name[0]] += f"{text}\n"
    return texts


def _tests_by_name(run: Run, file: str) -> defaultdict[str, list[tuple[str, int]]]:
    """The test functions of a file that mention each name."""
    lines, tests = split_lines(run.test_sources[file]), defaultdict[str, list[tuple[str, int]]](list)
    for line in {result.line for result in run.results if result.file == file}:
        for name in set(IDENTIFIER.findall("\n".join(function_lines(lines, line)))):
            tests[name].append((file, line))
    return tests
