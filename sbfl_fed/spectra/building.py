"""Builds a spectrum from plain Python data."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from sbfl_fed.errors import InputError
from sbfl_fed.results import Place, RankedTest
from sbfl_fed.spectra.spectrum import Coverage, Indices, Spectrum

Statement = Place | tuple[str, int]


def spectrum_from_lines(covered: Mapping[str, Iterable[Statement]], failing: Collection[str]) -> Spectrum:
    """Build a spectrum from each test's statements, as `(file, line)` or `Place`, and the failing tests' ids."""
    failed = {failing} if isinstance(failing, str) else set(failing)
    if unknown := sorted(failed - covered.keys()):
        raise InputError(f"failing: {unknown[0]!r} is not a test in `covered`. Give every failing test its lines.")
    numbers: dict[Statement, int] = {}
    rows = [np.array([numbers.setdefault(each, len(numbers)) for each in row], np.intp) for row in covered.values()]
    places: dict[Place, int] = {}  # a pair and its Place are the same statement
    columns = np.array([places.setdefault(_place(each), len(places)) for each in numbers], np.intp)
    tests = [RankedTest(test, test in failed) for test in covered]
    return spectrum_from_rows(tests, list(places), [np.unique(columns[row]) for row in rows])


def spectrum_from_matrix(
    matrix: ArrayLike, failed: ArrayLike, statements: Sequence[Statement], tests: Sequence[str] | None = None
) -> Spectrum:
    """Build a spectrum from a tests × statements matrix, where above zero means ran, and a failed flag for each."""
    try:
        cells, flags = np.asarray(matrix), np.asarray(failed)
    except ValueError as error:
        raise InputError(f"matrix: its rows differ in length ({error}).") from error
    for name, values in (("matrix", cells), ("failed", flags)):
        if values.dtype.kind not in "biuf" or not (values >= 0).all():
            raise InputError(f"{name}: give booleans or counts of zero or more.")
    ids = [f"test {number}" for number in range(1, flags.size + 1)] if tests is None else tests
    if flags.shape != (len(ids),) or cells.shape != (len(ids), len(statements)):
        raise InputError(
            f"matrix: its shape is {cells.shape}, for {len(ids)} tests, {flags.size} outcomes and "
            f"{len(statements)} statements. Give a row for each test and a column for each statement."
        )
    verdicts = [RankedTest(test, bool(flag)) for test, flag in zip(ids, flags, strict=True)]
    return spectrum_from_rows(verdicts, [_place(each) for each in statements], [np.flatnonzero(row) for row in cells])


def spectrum_from_rows(tests: Sequence[RankedTest], places: Sequence[Place], rows: Iterable[Indices]) -> Spectrum:
    """Build a spectrum from each test's distinct positions in `places`, in any order. Equal rows are kept once."""
    order = sorted(range(len(places)), key=places.__getitem__)
    columns = np.argsort(order).astype(np.int32)
    known: dict[bytes, int] = {}
    patterns = np.array([known.setdefault(columns[row].tobytes(), len(known)) for row in rows], np.int32)
    members = np.frombuffer(b"".join(known), np.int32)
    owners = np.repeat(np.arange(len(known), dtype=np.int32), [len(row) // columns.itemsize for row in known])
    coverage = Coverage(np.arange(len(tests)), patterns, owners, members, len(tests), len(known), len(places))
    return Spectrum(tests, [places[position] for position in order], coverage)


def _place(statement: Statement) -> Place:
    match statement:
        case Place():
            return statement
        case (str() as file, int() | np.integer() as line):
            return Place(file, int(line), int(line), "")
    raise InputError(f"{statement!r} is not a statement. Give (file, line) or a Place.")
