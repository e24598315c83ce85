"""Credits code that ran while tests were being collected to the tests that use what it made.

A test module calls the project in its top-level assignments and in decorators, as `parametrize` arguments. Those calls
are followed by name, and only into lines that did run at import.
"""

import ast
import re
from collections import defaultdict
from functools import cache, partial
from itertools import chain

from sbfl_fed.runs.hits import lines_in
from sbfl_fed.runs.run import Run
from sbfl_fed.source.functions import function_lines
from sbfl_fed.source.statements import DEFINITIONS, Statement, parse_source
from sbfl_fed.source.words import IDENTIFIER
from sbfl_fed.spectra.attribution.suite import Suite, decorator_lines
from sbfl_fed.spectra.matrix import Key, Readers

CALLED = re.compile(r"([^\W\d]\w*)\(")
TOP_LEVEL_NAME = re.compile(rb"^(\w+)(?::[^=\n]*)? =", re.MULTILINE)
CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
MAX_DEPTH = 3
MAX_TEST_FUNCTIONS = 50


def readers_of_collected(suite: Suite) -> dict[Key, Readers]:
    """Find the statements that made, at collection, what the failing tests use. Every test that uses it reads them."""
    calls = _Calls(suite.run)
    assignments, users = cache(_assignments), cache(partial(_tests_by_name, suite))
    found = defaultdict[Key, Readers](lambda: Readers({}, set()))
    functions = {(suite.results[test].file, suite.results[test].line): test for test in suite.failing}
    followed: set[tuple[str, str]] = set()
    for (file, line), test in sorted(functions.items())[:MAX_TEST_FUNCTIONS]:
        source, lines = suite.run.test_sources.get(file, b""), suite.text_run(test)
        decorators = decorator_lines(function_lines(suite.lines.get(file, []), line)) if lines else []
        for key in calls.run_by("\n".join(decorators)):
            found[key].tests.update(suite.functions[file][line])
        for name in _top_level_names(source).intersection(IDENTIFIER.findall("\n".join(lines))):
            if (file, name) not in followed:
                followed.add((file, name))
                for key in calls.run_by(assignments(source)[name]):
                    found[key].tests.update(users(file)[name])
    return found


class _Calls:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._body = cache(self._find_body)
        self._ran_in_functions = cache(self._find_ran_in_functions)

    def run_by(self, text: str) -> set[Key]:
        """The statements that the calls in `text` ran, directly or through further calls."""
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
            (file, statement) for file in files for statement in self._ran_in_functions(file) if _is_in(statement, name)
        ]

    def _find_ran_in_functions(self, file: str) -> list[Statement]:
        ran = map(parse_source(self._run.sources[file]).at, lines_in(self._run.imported[file]))
        return [statement for statement in dict.fromkeys(ran) if statement and statement.function]


def _is_in(statement: Statement, name: str) -> bool:
    """Whether a statement is in a function of this name, or in the constructor of such a class."""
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


def _tests_by_name(suite: Suite, file: str) -> defaultdict[str, list[int]]:
    """The tests of a file that mention each name."""
    tests = defaultdict[str, list[int]](list)
    for test in chain.from_iterable(suite.functions[file].values()):
        for name in set(IDENTIFIER.findall("\n".join(suite.text_run(test)))):
            tests[name].append(test)
    return tests
