"""Picks tests out of a run or spectrum: the failing ones that were asked for, or those that ran a line."""

from collections.abc import Collection, Sequence

import numpy as np

from sbfl_fed.errors import InputError
from sbfl_fed.results import Place, RankedTest
from sbfl_fed.runs.hits import line_range
from sbfl_fed.runs.run import Run
from sbfl_fed.source.statements import parse_source
from sbfl_fed.spectra.spectrum import Spectrum
from sbfl_fed.wording import first_few

MAX_NAMED = 5


def choose_failures(wanted: Collection[str], failing: Sequence[str]) -> set[str]:
    """Find the failing tests that `wanted` names. A folder, file, class, function or bare name stands for its tests."""
    chosen: set[str] = set()
    for name in wanted:
        found = [test for test in failing if test == name] or [test for test in failing if _covers(name, test)]
        if not found:
            named = first_few(list(map(repr, failing)), MAX_NAMED)
            remedy = f"The failing tests are {named}." if failing else "No test failed in it."
            raise InputError(f"{name!r} is not a failing test of this run. {remedy}")
        chosen.update(found)
    return chosen


def _covers(name: str, test: str) -> bool:
    """Whether `name` is a run of whole parts of the id."""
    file, colons, rest = name.partition("::")
    name = file.replace("\\", "/").removeprefix("./").removesuffix("/") + colons + rest
    padded = f"/{test}/"
    return bool(name) and any(before + name + after in padded for before in "/:#" for after in "/:#[")


def with_failures(spectrum: Spectrum, wanted: Collection[str]) -> Spectrum:
    """Drop the failing tests that are not `wanted`. All of them stay if none is."""
    if not wanted:
        return spectrum
    chosen = choose_failures(wanted, [test.id for test in spectrum.tests if test.failed])
    kept = np.array([not test.failed or test.id in chosen for test in spectrum.tests], bool)
    coverage = spectrum.coverage.only(kept)
    coverage = coverage._replace(entry_tests=(np.cumsum(kept) - 1)[coverage.entry_tests], test_count=int(kept.sum()))
    return Spectrum([test for test, keep in zip(spectrum.tests, kept, strict=True) if keep], spectrum.places, coverage)


def statement_at(run: Run, file: str, line: int) -> Place:
    source = parse_source(run.sources[file])
    if statement := source.at(line):
        return source.place(file, statement)
    nearest = min((each.line for each in source.statements), key=lambda other: abs(other - line), default=None)
    remedy = f"The nearest starts on line {nearest}." if nearest else "The file has none."
    raise InputError(f"{file}:{line} held no statement when the tests ran. {remedy}")


def passing_tests_at(run: Run, place: Place) -> list[RankedTest]:
    patterns, lines = run.patterns, line_range(place.line, place.end_line)
    in_file = (number for number, file in enumerate(patterns.files) if patterns.names[file] == place.file)
    holding = {number for number in in_file if patterns.unpack([number])[place.file] & lines}
    passing = (result for result in run.results if result.outcome == "passed")
    return [RankedTest(result.id, False) for result in passing if holding and not holding.isdisjoint(result.row)]
