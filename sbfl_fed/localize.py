"""The pipeline: a spectrum goes in, evidence is gathered, a ranking comes out."""

from collections.abc import Collection
from itertools import compress

from sbfl_fed.ranking.contrast import Contrast
from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.formulas import FORMULAS, ochiai
from sbfl_fed.ranking.groups import merge_groups
from sbfl_fed.ranking.notes import notes_on_run, notes_on_spectrum
from sbfl_fed.ranking.prior import score_with_prior
from sbfl_fed.ranking.suspects import RankedSuspects, Scored
from sbfl_fed.ranking.tracebacks import failed_at_import, score_by_traceback
from sbfl_fed.ranking.weights import Weights, load_weights
from sbfl_fed.results import Group, Ranking, Tally
from sbfl_fed.runs.run import Run
from sbfl_fed.source.statements import split_lines
from sbfl_fed.spectra.importers.loaded import Loaded
from sbfl_fed.spectra.of_run import RunSpectrum, spectrum_of_run
from sbfl_fed.spectra.selection import choose_failures, with_failures
from sbfl_fed.spectra.spectrum import Spectrum


def localize(loaded: Loaded, formula: str, tests: Collection[str], weights: Weights) -> Ranking:
    """Rank a run or a bare spectrum. `tests` limits the failing tests that count."""
    if loaded.foreign:
        weights = weights._replace(calibration={})  # chances are calibrated on the plugin's runs only
    if isinstance(loaded.data, Run):
        chosen = choose_failures(tests, [result.id for result in loaded.data.failing])
        return rank_run(loaded.data, formula, chosen, weights)
    ranking = rank_spectrum(with_failures(loaded.data, tests), formula, weights)
    return ranking._replace(
        notes=[*ranking.notes, *loaded.notes],
        source_lines=lambda file: split_lines(loaded.sources[file]) if file in loaded.sources else [],
    )


def rank_run(run: Run, formula: str = "fedrak", tests: Collection[str] = (), weights: Weights | None = None) -> Ranking:
    """Rank a recorded run. `tests` limits the failing tests that count."""
    recording = spectrum_of_run(run, tests)
    ranking = rank_spectrum(recording.spectrum, formula, weights, recording)
    ignored = sum(result.outcome in ("ignored", "flaky") for result in run.results)
    return ranking._replace(
        tally=ranking.tally._replace(ignored=ignored, reused=sum(result.reused for result in run.results)),
        notes=[*ranking.notes, *notes_on_run(run)],
        source_lines=lambda file: [] if file in run.withheld else split_lines(run.sources.get(file, b"")),
        leads=run.findings.mutation.leads,
        baseline=run.changed_since,
        hunks=run.hunks,
    )


def rank_spectrum(
    spectrum: Spectrum, formula: str = "fedrak", weights: Weights | None = None, recording: RunSpectrum | None = None
) -> Ranking:
    """Rank any spectrum. Without a `recording`, the signals that need Python source are absent."""
    contrast, weights = Contrast(spectrum, recording), weights or load_weights()
    tally = Tally(failed=int(contrast.failing.sum()), passed=contrast.total_passed)
    causes, whole = contrast.causes(), contrast.evidence()
    if len(causes) > 1:
        scored = [_score(contrast.evidence(tests), formula, weights) for tests in causes]
        overall = merge_groups(whole, scored) if formula == "fedrak" else _score(whole, formula, weights)
    else:
        overall = _score(whole, formula, weights)
        scored = [overall] * len(causes)
    groups = [
        Group(tuple(compress(spectrum.tests, tests.tolist())), RankedSuspects(spectrum.places, each))
        for tests, each in zip(causes, scored, strict=True)
    ]
    grouped = {test.id for group in groups for test in group.tests}
    codeless = [test.id for test in spectrum.tests if test.failed and test.id not in grouped]
    return Ranking(
        formula,
        tally,
        spectrum.tests,
        RankedSuspects(spectrum.places, overall),
        groups,
        notes=notes_on_spectrum(tally, codeless),
        source_lines=lambda file: [],
        tests_of=lambda column: spectrum.coverage.tests_of(column).tolist(),
        matrix=spectrum.coverage,
    )


def _score(evidence: Evidence, formula: str, weights: Weights) -> Scored:
    if failed_at_import(evidence):
        return score_by_traceback(evidence)
    if formula in FORMULAS or not len(evidence):
        return Scored(evidence.columns, evidence.counts, FORMULAS.get(formula, ochiai)(evidence.counts))
    if formula == "fedrak-paper":
        from sbfl_fed.ranking.paper import score_as_printed  # numpy.random is slow to import

        return score_as_printed(evidence, weights)
    return score_with_prior(evidence, weights)
