"""The tests of a run as text: which of them ran a given line of a test file."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain

from sbfl_fed.runs.run import Result, Run
from sbfl_fed.source.functions import DEFINITION, function_lines
from sbfl_fed.source.statements import split_lines


class Suite:
    """A test is known by its position in `results`."""

    def __init__(self, run: Run, results: Sequence[Result]) -> None:
        self.run, self.results = run, results
        # A failed import is ranked by its traceback.
        self.failing = [
            test
            for test, result in enumerate(results)
            if result.outcome == "failed" and not (result.failure and result.failure.at_import)
        ]
        self.failing_hits = run.patterns.unpack({number for test in self.failing for number in results[test].row})
        self.lines = {file: split_lines(source) for file, source in run.test_sources.items()}
        self.functions: defaultdict[str, dict[int, list[int]]] = defaultdict(dict)  # tests by file and first line
        for test, result in enumerate(results):
            self.functions[result.file].setdefault(result.line, []).append(test)
        self._starts = cache(lambda file: sorted(self.functions[file]))
        self._function = cache(lambda file, line: function_lines(self.lines.get(file, []), line))
        self._reach = cache(self._find_reach)

    def tests_at(self, file: str, line: int) -> list[int]:
        """The tests whose function holds a line, and that got as far as it."""
        count = bisect_right(self._starts(file), line)
        start = self._starts(file)[count - 1] if count else 0
        if line >= start + len(self._function(file, start)):
            return []
        reaching = (tests for lines, tests in self._reach(file, start).items() if line in lines)
        return sorted(chain.from_iterable(reaching))

    def _find_reach(self, file: str, start: int) -> dict[range, list[int]]:
        """Group a function's tests by how far they got. Its hundreds of subtests mostly got equally far."""
        reach: dict[range, list[int]] = {}
        for test in self.functions[file][start]:
            reach.setdefault(self.lines_run(test), []).append(test)
        return reach

    def lines_run(self, test: int) -> range:
        """The lines of a test's function, decorators included, that could have had a part in its outcome."""
        result = self.results[test]
        function = self._function(result.file, result.line)
        count = len(function)
        if result.failure and result.failure.phase == "setup":
            decorators = decorator_lines(function)
            count = len(decorators) if any("indirect" in text for text in decorators) else 0
        elif result.failure and 0 <= result.failure.test_line - result.line < count:
            count = _end_of_block(function, result.failure.test_line - result.line)
        return range(result.line, result.line + count)

    def text_run(self, test: int) -> list[str]:
        lines = self.lines_run(test)
        return self.lines[self.results[test].file][lines.start - 1 : lines.stop - 1] if lines else []


def decorator_lines(function: list[str]) -> list[str]:
    return function[: next((index for index, text in enumerate(function) if DEFINITION.match(text)), 0)]


def _end_of_block(function: list[str], failing: int) -> int:
    """How many lines reach the end of the outermost statement around `failing`, all of which a loop may have run."""
    header = len(decorator_lines(function))
    indents = {
        index: len(text) - len(text.lstrip())
        for index, text in enumerate(function)
        if index > header and text.strip() and text.lstrip()[0] not in "#)]}"
    }
    own = len(function[header]) - len(function[header].lstrip())
    body = min((indent for indent in indents.values() if indent > own), default=0)
    for index, indent in indents.items():
        if index > failing and indent == body and not function[index].lstrip().startswith(("except", "finally")):
            return index
    return len(function)
