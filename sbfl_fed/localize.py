"""The pipeline: a spectrum goes in, evidence is gathered, a ranking comes out."""

from collections.abc import Collection

import numpy as np

from sbfl_fed.ranking.formulas import FORMULAS, Counts
from sbfl_fed.ranking.groups import group_failures
from sbfl_fed.ranking.notes import notes_on_run, notes_on_spectrum
from sbfl_fed.ranking.suspects import RankedSuspects, Scored
from sbfl_fed.ranking.tracebacks import score_by_traceback
from sbfl_fed.results import Group, Ranking, Tally
from sbfl_fed.source.statements import split_lines
from sbfl_fed.spectra.recording import Recording, build_recording
from sbfl_fed.spectra.run import Run
from sbfl_fed.spectra.spectrum import Mask, Spectrum


def rank_run(run: Run, formula: str = "fedrak", tests: Collection[str] = (), weights: None = None) -> Ranking:
    """Rank a recorded run. `tests` limits the failing tests that count."""
    recording = build_recording(run, tests)
    ranking = rank_spectrum(recording.spectrum, formula, weights, recording)
    ignored = sum(result.outcome in ("ignored", "flaky") for result in run.results)
    return ranking._replace(
        tally=ranking.tally._replace(ignored=ignored, reused=sum(result.reused for result in run.results)),
        notes=[*ranking.notes, *notes_on_run(run)],
        source_lines=lambda file: split_lines(run.sources.get(file, b"")),
    )


def rank_spectrum(
    spectrum: Spectrum, formula: str = "fedrak", weights: None = None, recording: Recording | None = None
) -> Ranking:
    """Rank any spectrum. Without a `recording`, the signals that need Python source are absent."""
    failing = spectrum.failing
    failing_coverage = spectrum.coverage.only(failing)
    passed = spectrum.coverage.counts() - failing_coverage.counts()
    tally = Tally(failed=int(failing.sum()), passed=int((~failing).sum()))
    formula = formula if formula in FORMULAS else "ochiai"

    def score(tests: Mask) -> Scored:
        failed = failing_coverage.only(tests).counts()
        columns = np.flatnonzero(failed)
        counts = Counts(failed[columns], passed[columns], int(tests.sum()), tally.passed)
        failures = [recording.results[test].failure for test in np.flatnonzero(tests)] if recording else []
        at_import = [failure for failure in failures if failure and failure.at_import]
        if recording and at_import and len(at_import) == len(failures):
            return score_by_traceback(recording, at_import, columns, counts)
        return Scored(columns, counts, FORMULAS[formula](counts))

    suspects = RankedSuspects(spectrum.places, score(failing))
    groups = [
        Group(
            tuple(spectrum.tests[test] for test in np.flatnonzero(tests)),
            suspects if tests.sum() == tally.failed else RankedSuspects(spectrum.places, score(tests)),
        )
        for tests in group_failures(failing_coverage, failing, passed)
    ]
    grouped = {test.id for group in groups for test in group.tests}
    codeless = [test.id for test in spectrum.tests if test.failed and test.id not in grouped]
    return Ranking(
        formula,
        tally,
        spectrum.tests,
        suspects,
        groups,
        notes=notes_on_spectrum(tally, codeless),
        source_lines=lambda file: [],
        tests_of=lambda column: spectrum.coverage.tests_of(column).tolist(),
        matrix=spectrum.coverage,
    )
