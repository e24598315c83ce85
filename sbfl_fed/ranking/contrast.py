"""A spectrum's failing tests beside its passing ones, counted once for all groups of failures."""

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.formulas import Counts
from sbfl_fed.ranking.groups import group_by_coverage, group_by_file, join_by_edits, join_by_errors, largest_first
from sbfl_fed.spectra.of_run import RunSpectrum
from sbfl_fed.spectra.spectrum import Indices, Mask, Spectrum


class Contrast:
    def __init__(self, spectrum: Spectrum, recording: RunSpectrum | None = None) -> None:
        self.spectrum, self.recording = spectrum, recording
        self.failing = np.fromiter((test.failed for test in spectrum.tests), bool, len(spectrum.tests))
        self.failing_coverage = spectrum.coverage.only(self.failing)
        self.passed = spectrum.coverage.counts() - self.failing_coverage.counts()
        self.total_passed = int((~self.failing).sum())
        self.without_suspects = self.failing & (self.failing_coverage.test_sums(np.ones(len(self.passed))) == 0)

    def groups(self, tests: Mask | None = None) -> list[Mask]:
        """Split some failing tests, by default all, into groups that seem to share a cause. Largest first."""
        tests = self.failing if tests is None else tests
        groups = group_by_coverage(self.failing_coverage, tests, self.passed, self.total_passed)
        if len(groups) > 1 and self.recording and (changed := self.recording.run.changed):
            edited = np.array([changed.get(place.file, 0) >> place.line & 1 for place in self.spectrum.places], bool)
            groups = join_by_edits(self.failing_coverage, groups, edited)
        groups += group_by_file(self.spectrum.tests, tests & self.without_suspects)
        if len(groups) > 1 and self.recording:
            groups = join_by_errors(groups, self.recording)
        return largest_first(groups)

    def counts(self, tests: Mask, columns: Indices | None = None) -> tuple[Indices, Counts]:
        """Count the passing tests, and those of `tests`, that ran each of `columns`; by default, all that they ran."""
        failed = self.failing_coverage.only(tests).counts()
        columns = np.flatnonzero(failed) if columns is None else columns
        return columns, Counts(failed[columns], self.passed[columns], int(tests.sum()), self.total_passed)

    def evidence(self, tests: Mask | None = None, *, edits_cleared: bool = False) -> Evidence:
        """Gather the evidence on some failing tests, by default all. Edits that reruns cleared are no evidence."""
        tests = self.failing if tests is None else tests
        recording = self.recording
        if recording and edits_cleared:
            recording = recording._replace(run=recording.run._replace(changed={}))
        return Evidence(self.spectrum, tests, *self.counts(tests), recording)
