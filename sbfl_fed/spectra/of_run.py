"""Turns a run's lines into a spectrum over the statements that its failing tests ran."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sbfl_fed.results import RankedTest
from sbfl_fed.runs.hits import Hits, lines_in
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.source.statements import SourceFile, Statement, parse_source
from sbfl_fed.spectra.collected import readers_of_collected
from sbfl_fed.spectra.constants import readers_of_constants
from sbfl_fed.spectra.headers import readers_of_headers
from sbfl_fed.spectra.matrix import coverage_of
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


def spectrum_of_run(run: Run, chosen: Collection[str] = ()) -> RunSpectrum:
    """`chosen` limits the failing tests that count."""
    failing = [result for result in run.failing if not chosen or result.id in chosen]
    counted = {result.id for result in failing}
    results = [result for result in run.results if result.outcome == "passed" or result.id in counted]
    ran = run._replace(results=failing).failing_hits()
    files = {name: parse_source(run.sources[name]) for name in ran}
    executed = {(name, found) for name in ran for found in map(files[name].at, lines_in(ran[name])) if found}
    followed = [result for result in failing if not (result.failure and result.failure.at_import)]
    readers = readers_of_constants(run, followed, run._replace(results=followed).failing_hits())
    headers = readers_of_headers(executed, files, run.changed) if followed else {}
    readers.update((key, each) for key, each in headers.items() if key not in executed)
    known = executed.union(readers)
    collected = {key: each for key, each in readers_of_collected(run, followed).items() if key not in known}
    readers.update(collected)
    files.update((name, parse_source(run.sources[name])) for name, _ in readers)
    columns = sorted(executed.union(readers), key=lambda column: (column[0], column[1].line))

    coverage = coverage_of(run.patterns, results, columns, readers)
    tests = [RankedTest(r.id, r.outcome == "failed", r.failure.message if r.failure else "") for r in results]
    places = [files[name].place(name, statement) for name, statement in columns]
    only_read = {
        column: readers[key].lines for column, key in enumerate(columns) if key in known and key not in executed
    }
    prepared = {column: collected[key].tests for column, key in enumerate(columns) if key not in known}
    statements = [statement for _, statement in columns]
    return RunSpectrum(Spectrum(tests, places, coverage), run, results, statements, files, only_read, prepared)
