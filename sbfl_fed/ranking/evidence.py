"""What signals are computed from: some failing tests, and the statements that they ran."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sbfl_fed.ranking.formulas import Counts, ochiai
from sbfl_fed.ranking.suspects import function_of, numbered
from sbfl_fed.runs.hits import Hits, lines_in
from sbfl_fed.runs.run import Failure, Result
from sbfl_fed.source.functions import function_lines
from sbfl_fed.source.slices import Slice, slice_test
from sbfl_fed.source.statements import Statement, split_lines
from sbfl_fed.spectra.of_run import RunSpectrum
from sbfl_fed.spectra.spectrum import Indices, Mask, Spectrum, Values

MAX_FAILURES_READ = 8

Item = TypeVar("Item")
Shared = TypeVar("Shared")


class FailingTest(NamedTuple):
    result: Result
    failure: Failure
    text: str
    slice: Slice

    @property
    def expects_error(self) -> bool:
        return "raises" in self.slice.failing_text.lower()

    @property
    def parameters(self) -> str:
        return self.result.id.partition("[")[2][:-1]

    @property
    def code(self) -> str:
        """The failing statement and those it needs, or else the whole test."""
        return f"{self.slice.failing_text}\n{self.slice.needed_text}" if self.slice.failing_text else self.text

    @property
    def case(self) -> str:
        """The parameters and code that make this failure's input."""
        return f"{self.parameters}\n{self.code}"


class Evidence:
    """Arrays here have one value for each of `columns`, the suspects."""

    def __init__(
        self, spectrum: Spectrum, failing: Mask, columns: Indices, counts: Counts, recording: RunSpectrum | None
    ) -> None:
        self.spectrum, self.failing, self.columns, self.counts = spectrum, failing, columns, counts
        self.recording = recording
        self.places = [spectrum.places[column] for column in columns.tolist()]
        self.ochiai = ochiai(counts)
        self._shared: dict[Callable[..., Any], Any] = {}

    def __len__(self) -> int:
        return len(self.columns)

    def shared(self, compute: Callable[["Evidence"], Shared]) -> Shared:
        """Return `compute(self)`, which is computed once however many signals need it."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        result: Shared = self._shared[compute]
        return result

    @property
    def source(self) -> RunSpectrum:
        """The recording, for the signals that need Python source. They are not computed without it."""
        if self.recording is None:
            raise LookupError("this spectrum has no source")
        return self.recording

    @cached_property
    def statements(self) -> list[Statement]:
        return [self.source.statements[column] for column in self.columns.tolist()]

    @cached_property
    def positions(self) -> dict[Statement | None, int]:
        return {statement: position for position, statement in enumerate(self.statements)}

    @cached_property
    def texts(self) -> list[str]:
        files = self.source.files
        return [files[place.file].text(s) for place, s in zip(self.places, self.statements, strict=True)]

    @cached_property
    def functions(self) -> Indices:
        """A number for each suspect's function."""
        return numbered(map(function_of, self.places))

    @cached_property
    def results(self) -> list[Result]:
        """Of all the failing tests."""
        return [self.source.results[test] for test in np.flatnonzero(self.failing).tolist()]

    @cached_property
    def failures(self) -> list[FailingTest]:
        """An even sample of the failing tests, since many failures say little more than a few."""
        return [self._read(result) for result in even_sample(self.results, MAX_FAILURES_READ)]

    def _read(self, result: Result) -> FailingTest:
        failure = result.failure or Failure()
        lines = function_lines(split_lines(self.source.run.test_sources.get(result.file, b"")), result.line)
        return FailingTest(result, failure, "\n".join(lines), slice_test(lines, result.line, failure.test_line))

    def each(self, measure: Callable[[Statement], float]) -> Values:
        return np.fromiter(map(measure, self.statements), float, len(self))

    def flagged(self, positions: list[int]) -> Values:
        """1 for the suspects at these positions."""
        values = np.zeros(len(self))
        values[positions] = 1
        return values

    def marked(self, hits: Hits) -> Values:
        """1 for the suspects that have one of these lines."""
        values = np.zeros(len(self) + 1)  # the last place takes the statements that are no suspects
        files = self.source.files
        for file, lines in hits.items():
            if file in files:
                statements = map(files[file].at, lines_in(lines))
                values[[self.positions.get(statement, -1) for statement in statements]] = 1
        return values[:-1]

    def run_for(self, test: FailingTest) -> Values:
        """1 for the suspects that a test ran, or that ran for it while it was being collected."""
        values = self.marked(self.source.run.hits(test.result))
        function = test.result.file, test.result.line
        prepared = [column for column, tests in self.source.prepared.items() if function in tests]
        values[np.searchsorted(self.columns, prepared)] = 1
        return values

    def frames(self, test: FailingTest) -> list[int]:
        """The positions of a traceback's suspects, innermost first."""
        files = self.source.files
        statements = [files[frame.file].at(frame.line) for frame in test.failure.frames if frame.file in files]
        return [self.positions[statement] for statement in statements if statement in self.positions]

    def over_failures(self, measure: Callable[[FailingTest], Values]) -> Values:
        """Average a measure over the sampled failures."""
        mean: Values = np.mean([measure(test) for test in self.failures], axis=0)
        return mean

    def function_max(self, values: Values) -> Values:
        """Give each suspect the highest value in its function."""
        highest = np.full(len(self), -np.inf)
        np.maximum.at(highest, self.functions, values)
        return highest[self.functions]


def even_sample(items: Sequence[Item], most: int) -> Sequence[Item]:
    """Take at most `most` items, at equal intervals."""
    return items[:: max(math.ceil(len(items) / most), 1)]
