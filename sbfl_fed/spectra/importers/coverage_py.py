"""Joins coverage.py's per-test contexts with JUnit outcomes. With the source at hand, the result is a full run."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from os.path import isfile
from pathlib import Path

from sbfl_fed.errors import InputError
from sbfl_fed.project.roots import find_root
from sbfl_fed.results import RankedTest
from sbfl_fed.runs.assembly import Assembly
from sbfl_fed.runs.hits import Hits, add_hits, lines_in, renamed, union
from sbfl_fed.runs.run import MAX_FRAMES, Failure, Frame, Run
from sbfl_fed.source.statements import DEFINITIONS, parse_source, split_lines
from sbfl_fed.spectra.building import spectrum_from_lines
from sbfl_fed.spectra.importers.checkout import Checkout, find_checkout
from sbfl_fed.spectra.importers.coverage_data import read_contexts
from sbfl_fed.spectra.importers.first_only import (
    check_functions_are_entered,
    check_lines_are_shared,
    check_tracebacks_are_covered,
)
from sbfl_fed.spectra.importers.junit import Case, Cases
from sbfl_fed.spectra.importers.loaded import Loaded
from sbfl_fed.spectra.importers.saved_runs import PRECEDENCE
from sbfl_fed.wording import first_few

IMPORTS = ""
FRAME = re.compile(r'^(?:(\S.*?\.py):(\d{1,9}):(?: |$)| +File "(.+?\.py)", line (\d{1,9}))', re.MULTILINE)
EXCEPTION = re.compile(r"(?:\w+\.)*([A-Z]\w*)(?::|$)")

Tests = Mapping[str, tuple[Case, Hits]]


def read_coverage(paths: Sequence[Path], junit: Sequence[Path], root: Path) -> Loaded:
    data = ", ".join(map(str, paths))
    contexts = read_contexts(paths)
    measured = {file for hits in contexts.values() for file in hits}
    imported = contexts.pop(IMPORTS, {})
    tests, notes = _with_outcomes(contexts, Cases(junit), data, ", ".join(map(str, junit)))
    check_lines_are_shared(tests.values(), data)
    checkout = find_checkout(measured, [find_root(paths[0].parent), root])
    names = {file: name for file in measured if (name := checkout.name_of(file))}
    failing_files = {file for case, hits in tests.values() if case.outcome == "failed" for file in hits}
    missing = {file: name for file in sorted(failing_files) if (name := checkout.missing_name(file))}
    if missing and not names:
        notes.append("The source was not found, so lines are ranked without it. Run this in the project's checkout.")
        return _without_source(tests, missing, checkout.root, notes)
    if missing:
        notes.append(f"Not ranked, because the source is missing: {first_few(list(missing.values()), 5)}.")
    run = _assemble(tests, imported, names, checkout, notes)
    _check_source(run, data, checkout.root)
    check_functions_are_entered(run, data)
    check_tracebacks_are_covered(run, renamed(union(contexts.values()), names.get), data)
    return Loaded(run, checkout.root, foreign=True)


def _with_outcomes(contexts: Mapping[str, Hits], cases: Cases, data: str, junit: str) -> tuple[Tests, list[str]]:
    matches = {test: cases.of(test) for test in contexts}
    unknown = [test for test, found in matches.items() if not found]
    if len(unknown) == len(contexts) and not any("::" in test or "." in test for test in unknown):
        raise InputError(f"{data} does not say which test ran which line. Record with `--cov --cov-context=test`.")
    # Without pytest-cov, any function whose name starts with "test" gets a context, so a few strays are normal.
    strays = [test for test in unknown if "::" in test or 2 * len(unknown) > len(contexts)]
    if strays:
        raise InputError(
            f"{junit} has no outcome for {len(strays):,} of the {len(contexts):,} tests in {data}, such as "
            f"{strays[0]!r}. Give the files of one run, with a --junit for each shard."
        )
    tests = {test: (max(found, key=_severity), contexts[test]) for test, found in matches.items() if found}
    measured = {case for found in matches.values() for case in found}
    tests |= {case.id: (case, {}) for case in sorted(cases.all, key=_severity) if case not in measured}
    notes = [f"Left out for want of an outcome: {len(unknown):,}, such as {unknown[0]}."] if unknown else []
    if any(len({case.name for case in found}) > 1 for found in matches.values()):
        notes.append("A parametrized test counts once here. `--cov-context=test` tells its cases apart.")
    return tests, notes


def _severity(case: Case) -> int:
    return PRECEDENCE.index(case.outcome)


def _without_source(tests: Tests, names: Mapping[str, str], root: Path, notes: Sequence[str]) -> Loaded:
    counted = {test: entry for test, entry in sorted(tests.items()) if entry[0].outcome in ("passed", "failed")}
    covered = {
        test: ((file, line) for file, lines in renamed(hits, names.get).items() for line in lines_in(lines))
        for test, (_, hits) in counted.items()
    }
    verdicts = [RankedTest(test, case.outcome == "failed", case.message) for test, (case, _) in counted.items()]
    return Loaded(spectrum_from_lines(covered, ())._replace(tests=verdicts), root, notes)


def _assemble(tests: Tests, imported: Hits, names: Mapping[str, str], checkout: Checkout, notes: Sequence[str]) -> Run:
    assembly = Assembly(checkout.root)
    assembly.credit(IMPORTS, renamed(imported, names.get))
    definitions = cache(lambda file: _definitions(checkout.root / file))
    owner = cache(lambda dotted: _pytest_owner(dotted, checkout.root))
    for context, (case, hits) in tests.items():
        test = context
        if "::" not in context.partition("[")[0] and owner(case.classname):
            test = f"{owner(case.classname)}::{case.name if context == case.id else context.rpartition('.')[2]}"
        file, _, function = test.partition("[")[0].partition("::")
        line = definitions(file).get(function.replace("::", "."), 0) if function else 0
        failure = _failure(case, file, checkout) if case.outcome == "failed" else None
        assembly.add(test, case.outcome, renamed(hits, names.get), (), file if line else "", line, failure)
    return assembly.finish(IMPORTS, notes)


def _pytest_owner(dotted: str, root: Path) -> str:
    """`tests.test_cart.TestCart` as `tests/test_cart.py::TestCart`; empty if there is no such file."""
    parts = dotted.split(".")
    files = {count: "/".join(parts[:count]) + ".py" for count in range(len(parts), 0, -1)}
    return next(("::".join([file, *parts[count:]]) for count, file in files.items() if isfile(root / file)), "")


def _definitions(path: Path) -> dict[str, int]:
    if path.suffix != ".py" or not isfile(path):
        return {}
    statements = parse_source(path.read_bytes()).statements
    return {each.qualified_name: each.line for each in statements if isinstance(each.node, DEFINITIONS)}


def _failure(case: Case, test_file: str, checkout: Checkout) -> Failure:
    """Read as much of a failure as the text of its traceback tells."""
    found = [(match[1] or match[3], int(match[2] or match[4])) for match in FRAME.finditer(case.traceback)]
    stack = [(path.replace("\\", "/"), line) for path, line in dict.fromkeys(reversed(found))]
    frames = [Frame(name, line) for path, line in stack if (name := checkout.name_of(path))]
    return Failure(
        exception=_exception(case.message),
        message=case.message,
        frames=tuple(frames[:MAX_FRAMES]),
        test_line=next((line for path, line in reversed(stack) if path.endswith(test_file)), 0),
        phase="setup" if case.message.startswith("failed on setup") else "call",
    )


def _exception(message: str) -> str:
    if match := EXCEPTION.match(message):
        return match[1]
    return "AssertionError" if message.startswith("assert") else ""


def _check_source(run: Run, data: str, root: Path) -> None:
    """Refuse source that was edited since. coverage.py keeps none, so that shows as lines that cannot have run."""
    ran = run.patterns.unpack(range(len(run.patterns.words)))
    add_hits(ran, run.imported)
    for file in run.failing_hits():
        texts = split_lines(run.sources[file])
        for line in lines_in(ran[file]):
            if line > len(texts) or (line > 1 and _holds_no_code(run.sources[file], line)):
                raise InputError(
                    f"{data} says that line {line} of {root / file} ran, but there is no code there, so the file "
                    "has changed. Check out the commit that was measured, or measure again."
                )


def _holds_no_code(source: bytes, line: int) -> bool:
    return split_lines(source)[line - 1].strip()[:1] in ("", "#") and not parse_source(source).at(line)
