"""Turns a run's lines into a spectrum over the statements that its failing tests ran."""

import threading
from collections import deque
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sbfl_fed.results import RankedTest
from sbfl_fed.runs.findings import Findings
from sbfl_fed.runs.hits import Hits, lines_in
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.source.statements import SourceFile, Statement, parse_source
from sbfl_fed.spectra.attribution import attribute_imports
from sbfl_fed.spectra.matrix import Key, Readers, coverage_of
from sbfl_fed.spectra.spectrum import Spectrum


class RunSpectrum(NamedTuple):
    """A spectrum with what only a recorded Python run has."""

    spectrum: Spectrum
    run: Run
    results: Sequence[Result]  # one for each test of the spectrum
    statements: Sequence[Statement]  # one for each column
    files: dict[str, SourceFile]
    readers: dict[int, Hits]  # for columns that ran only at import, the lines that read them
    prepared: dict[int, set[tuple[str, int]]]  # for columns that ran only at collection, the tests that use their work


_latest: deque[tuple[object, RunSpectrum]] = deque(maxlen=1)  # with what it was built from
_building = threading.Lock()  # so that a thread waits for the spectrum that another is building


def spectrum_of_run(run: Run, chosen: Collection[str] = ()) -> RunSpectrum:
    """Build the spectrum of a run. `chosen` limits the failing tests that count.

    Experiments rank one run again and again as their findings grow, so the last spectrum is kept.
    """
    hidden = [(trace.test, trace.hidden) for trace in run.findings.traces if trace.hidden]
    inputs = run._replace(findings=Findings()), set(chosen), hidden
    with _building:
        for earlier_inputs, earlier in _latest:
            if earlier_inputs == inputs:
                return earlier._replace(run=run)
        spectrum = _build(run, chosen)
        _latest.append((inputs, spectrum))
    return spectrum


def _build(run: Run, chosen: Collection[str]) -> RunSpectrum:
    failing = [result for result in run.failing if not chosen or result.id in chosen]
    counted = {result.id for result in failing}
    results = [result for result in run.results if result.outcome == "passed" or result.id in counted]
    ran = run._replace(results=failing).failing_hits()
    files = {name: parse_source(run.sources[name]) for name in ran}
    executed = {(name, found) for name in ran for found in map(files[name].at, lines_in(ran[name])) if found}
    attribution = attribute_imports(run, results, executed)
    readers = _hidden_by_caches(run, counted, executed) | attribution.read | attribution.prepared
    files.update((name, parse_source(run.sources[name])) for name, _ in readers)
    columns = sorted(executed.union(readers), key=lambda column: (column[0], column[1].line))

    coverage = coverage_of(run.patterns, results, [readers.get(key) for key in columns], columns)
    tests = [_ranked_test(result) for result in results]
    places = [files[name].place(name, statement) for name, statement in columns]
    only_read, prepared = {}, {}
    for column, key in enumerate(columns):
        if key in attribution.prepared:
            prepared[column] = {(results[test].file, results[test].line) for test in readers[key].tests}
        elif key not in executed:
            only_read[column] = readers[key].lines
    statements = [statement for _, statement in columns]
    return RunSpectrum(Spectrum(tests, places, coverage), run, results, statements, files, only_read, prepared)


def _hidden_by_caches(run: Run, tests: Collection[str], executed: Collection[Key]) -> dict[Key, Readers]:
    """Credit the statements that only a traced rerun ran to the tests that run the line which led to each."""
    hidden = (pair for trace in run.findings.traces if trace.test in tests for pair in trace.hidden)
    found = {}
    for (file, line), leader in hidden:
        statement = parse_source(run.sources.get(file, b"")).at(line)
        if statement and (file, statement) not in executed and leader.line > 0:
            found[file, statement] = Readers({leader.file: 1 << leader.line}, set())
    return found


def _ranked_test(result: Result) -> RankedTest:
    message = result.failure.message if result.failure else ""
    return RankedTest(result.id, result.outcome == "failed", message, result.parent)
