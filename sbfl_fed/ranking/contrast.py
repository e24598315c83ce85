"""A spectrum's failing tests beside its passing ones, counted once for all groups of failures."""

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.formulas import Counts
from sbfl_fed.ranking.groups import group_failures, join_by_edits
from sbfl_fed.spectra.of_run import RunSpectrum
from sbfl_fed.spectra.spectrum import Mask, Spectrum


class Contrast:
    def __init__(self, spectrum: Spectrum, recording: RunSpectrum | None = None) -> None:
        self._spectrum, self._recording = spectrum, recording
        self.failing = np.fromiter((test.failed for test in spectrum.tests), bool, len(spectrum.tests))
        self.failing_coverage = spectrum.coverage.only(self.failing)
        self.passed = spectrum.coverage.counts() - self.failing_coverage.counts()
        self.total_passed = int((~self.failing).sum())

    def causes(self) -> list[Mask]:
        groups = group_failures(self.failing_coverage, self.failing, self.passed)
        if len(groups) < 2 or not (self._recording and (changed := self._recording.run.changed)):
            return groups
        edited = np.array([changed.get(place.file, 0) >> place.line & 1 for place in self._spectrum.places], bool)
        return join_by_edits(self.failing_coverage, groups, edited)

    def evidence(self, tests: Mask | None = None) -> Evidence:
        """For some of the failing tests, or by default for all."""
        tests = self.failing if tests is None else tests
        failed = self.failing_coverage.only(tests).counts()
        columns = np.flatnonzero(failed)
        counts = Counts(failed[columns], self.passed[columns], int(tests.sum()), self.total_passed)
        return Evidence(self._spectrum, tests, columns, counts, self._recording)
