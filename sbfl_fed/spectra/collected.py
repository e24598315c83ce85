"""Credits code that ran while tests were being collected to the tests that use what it made.

A test module calls the project in its top-level assignments and in decorators, as `parametrize` arguments. Those calls
are followed by name, and only into lines that did run at import.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from sbfl_fed.source.functions import DEFINITION, function_lines
from sbfl_fed.source.statements import DEFINITIONS, Statement, parse_source, split_lines
from sbfl_fed.source.words import IDENTIFIER
from sbfl_fed.spectra.constants import Readers
from sbfl_fed.spectra.hits import line_range
from sbfl_fed.spectra.run import Result, Run

CALLED = re.compile(r"([^\W\d]\w*)\(")
TOP_LEVEL_NAME = re.compile(rb"^(\w+)(?::[^=\n]*)? =", re.MULTILINE)
CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
MAX_DEPTH = 3
MAX_TEST_FUNCTIONS = 50

Key = tuple[str, Statement]


def readers_of_collected(run: Run, failing: Iterable[Result]) -> dict[Key, Readers]:
    """The statements that made, at collection, what the `failing` tests use. Every test that uses it reads them."""
    calls, found = _Calls(run), defaultdict[Key, Readers](lambda: Readers({}, set()))
    followed: set[tuple[str, str]] = set()
    for file, line in sorted({(test.file, test.line) for test in failing})[:MAX_TEST_FUNCTIONS]:
        source = run.test_sources.get(file, b"")
        lines = function_lines(split_lines(source), line)
        decorators = lines[: next((at for at, text in enumerate(lines) if DEFINITION.match(text)), 0)]
        for key in calls.run_by("\n".join(decorators)):
            found[key].tests.add((file, line))
        for name in _top_level_names(source).intersection(IDENTIFIER.findall("\n".join(lines))):
            if (file, name) not in followed and (keys := calls.run_by(_assignments(source, name))):
                users = set(_tests_naming(run, file, name))
                for key in keys:
                    found[key].tests.update(users)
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


def _assignments(source: bytes, name: str) -> str:
    file = parse_source(source)
    texts = (file.text(s) for s in file.statements if not s.scope and isinstance(s.node, ast.Assign | ast.AnnAssign))
    return "\n".join(text for text in texts if IDENTIFIER.findall(text)[:1] == [name])


def _tests_naming(run: Run, file: str, name: str) -> Iterator[tuple[str, int]]:
    lines = split_lines(run.test_sources[file])
    for line in {result.line for result in run.results if result.file == file}:
        if name in IDENTIFIER.findall("\n".join(function_lines(lines, line))):
            yield file, line
