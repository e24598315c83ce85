"""Refuses coverage.py data that gives each line only to the first test that ran it.

coverage.py's `sysmon` core, its default from Python 3.14, stops watching a line once it has run. The data file does not
name its core, so this is told from what such data looks like.
"""

import ast
from collections.abc import Collection
from itertools import islice

from sbfl_fed.errors import InputError
from sbfl_fed.runs.hits import Hits, add_hits, line_range, lines_in
from sbfl_fed.runs.run import Run
from sbfl_fed.source.statements import SourceFile, Statement, parse_source
from sbfl_fed.spectra.importers.junit import Case

MANY_TESTS = 10  # so many tests would hardly all run different code
MAX_TESTS = 300  # that are examined
MAX_FILES = 20
# A thread that outlives its test also continues a function in the next, so a few such cases are normal.
MIN_FUNCTIONS, MIN_SHARE = 3, 0.1
SILENT = (ast.Global, ast.Nonlocal, ast.Pass, ast.Try)  # may run without a line event


def check_lines_are_shared(tests: Collection[tuple[Case, Hits]], data: str) -> None:
    """Refuse data in which no two tests share a line, if the tests are many or a failing one is left with none."""
    counted = [(case, hits) for case, hits in tests if case.outcome in ("passed", "failed")]
    measured = [hits for _, hits in counted if hits]
    is_emptied = any(case.outcome == "failed" and not hits for case, hits in counted)
    if measured and (len(counted) >= MANY_TESTS or is_emptied) and _are_disjoint(measured):
        raise _refusal(data, "no two tests share a line")


def check_functions_are_entered(run: Run, data: str) -> None:
    """Refuse data in which tests run the middle of a function but not its start. This holds for merged data too."""
    files = list(islice(dict.fromkeys([*run.failing_hits(), *run.patterns.names]), MAX_FILES))
    sample = [run.hits(result) for result in run.results[:: len(run.results) // MAX_TESTS + 1]]
    visits = 0
    midway: list[Statement] = []
    for file in files:
        source = parse_source(run.sources[file])
        starts = _starts(source)
        for hits in sample:
            ran = set(filter(None, map(source.at, lines_in(hits.get(file, 0)))))
            functions = {statement.function for statement in ran}.intersection(starts)
            visits += len(functions)
            midway += [function for function in functions if function and starts[function] not in ran]
    is_common = len(set(midway)) >= MIN_FUNCTIONS and len(midway) >= MIN_SHARE * visits
    if is_common or (midway and _are_disjoint(sample)):
        raise _refusal(data, f"a test ran part of {min(each.qualified_name for each in midway)} but not its start")


def check_tracebacks_are_covered(run: Run, credited: Hits, data: str) -> None:
    """Refuse data in which a test has nothing of the file that raised its error, while another has the very line.

    `credited` holds the lines of all tests, skipped and expected failures too.
    """
    for result in run.failing:
        # The error of a shared fixture is raised again for later tests, which do not run it.
        if result.failure and result.failure.frames and result.failure.phase == "call":
            file, line = result.failure.frames[0]
            if not run.hits(result).get(file) and credited.get(file, 0) & line_range(line, line):
                raise _refusal(data, f"{result.id} failed at {file}:{line}, which it is not said to have run")


def _starts(source: SourceFile) -> dict[Statement, Statement]:
    """The statement that every call of a function runs first. Generators and coroutines resume, so they have none."""
    yielding = {statement.function for statement in source.statements if "yield" in source.text(statement)}
    starts = {}
    for function in source.statements:
        if isinstance(function.node, ast.FunctionDef) and function.children and function not in yielding:
            first = function.children[0]
            is_declaration = isinstance(first.node, ast.AnnAssign) and first.node.value is None
            if not isinstance(first.node, SILENT) and not is_declaration:
                starts[function] = first
    return starts


def _are_disjoint(rows: Collection[Hits]) -> bool:
    seen: Hits = {}
    for hits in rows:
        if any(lines & seen.get(file, 0) for file, lines in hits.items()):
            return False
        add_hits(seen, hits)
    return True


def _refusal(data: str, sign: str) -> InputError:
    return InputError(
        f"{data} seems to give each line only to the first test that ran it: {sign}. coverage.py's sysmon core, the "
        "default from Python 3.14, does that. Measure again with COVERAGE_CORE=ctrace, or run `pytest --fedrak`."
    )
