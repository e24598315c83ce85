"""Groups the failures of a run or a spectrum by cause, and ranks each group's suspects."""

from collections.abc import Collection, Sequence
from itertools import compress

from sbfl_fed.ranking.contrast import Contrast
from sbfl_fed.ranking.judging import Failures, Judge, Judged, group_failures, score
from sbfl_fed.ranking.merging import merge_groups, with_nominees_of
from sbfl_fed.ranking.nominations import with_nominated
from sbfl_fed.ranking.notes import notes_on_run, notes_on_spectrum
from sbfl_fed.ranking.suspects import RankedSuspects, Scored
from sbfl_fed.ranking.weights import Weights, load_weights
from sbfl_fed.results import Ranking, Tally
from sbfl_fed.runs.run import Result, Run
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
    """Rank a recorded run, with whatever experiments have found so far. `tests` limits the failing tests that count."""
    recording = spectrum_of_run(run, tests)
    ranking = rank_spectrum(with_nominated(recording), formula, weights, recording)
    findings = run.findings
    return ranking._replace(
        tally=_tally(run, recording.results),
        notes=[*ranking.notes, *notes_on_run(run, recording.results), *findings.notes],
        source_lines=lambda file: [] if file in run.withheld else split_lines(run.sources.get(file, b"")),
        leads=findings.mutation.leads,
        baseline=run.changed_since,
        hunks=run.hunks,
        reran=any((findings.conclusions, findings.traces, findings.mutation.mutants, findings.answers, findings.notes)),
    )


def group_tests(run: Run) -> list[list[str]]:
    """Give the ids in each group of a run's failures, which is much quicker than ranking the groups."""
    recording = spectrum_of_run(run)
    groups = group_failures(Contrast(recording.spectrum, recording), run.findings.conclusions)
    return [[test.id for test in compress(recording.spectrum.tests, group.tests)] for group in groups]


def rank_spectrum(
    spectrum: Spectrum, formula: str = "fedrak", weights: Weights | None = None, recording: RunSpectrum | None = None
) -> Ranking:
    """Rank any spectrum. Without a `recording`, the signals that need Python source are absent."""
    contrast, weights = Contrast(spectrum, recording), weights or load_weights()
    groups = group_failures(contrast, recording.run.findings.conclusions if recording else ())
    judged = list(map(Judge(contrast, formula, weights).judge, groups))
    return Ranking(
        formula,
        Tally(failed=int(contrast.failing.sum()), passed=contrast.total_passed),
        spectrum.tests,
        RankedSuspects(spectrum.places, _overall(contrast, groups, judged, formula, weights)),
        [each.group for each in judged],
        notes=notes_on_spectrum(contrast),
        source_lines=lambda file: [],
        tests_of=lambda column: spectrum.coverage.tests_of(column).tolist(),
        matrix=spectrum.coverage,
    )


def _overall(
    contrast: Contrast, groups: Sequence[Failures], judged: Sequence[Judged], formula: str, weights: Weights
) -> Scored:
    """Make one list for all the failures. The formula `fedrak` merges the groups' lists; others count all as one."""
    if len(judged) == 1:
        return judged[0].scored
    counted = contrast.failing.copy()
    for group in groups:
        if group.is_flaky:
            counted &= ~group.tests
    listed = [each for each in judged if len(each.scored.columns)]
    if formula == "fedrak" and listed:
        likeliest = max(each.code_chance for each in listed)
        factors = [each.code_chance / likeliest for each in listed]
        return merge_groups(contrast, counted, [each.scored for each in listed], factors)
    together = score(contrast.evidence(counted), formula, weights)
    return with_nominees_of([each.scored for each in listed], together, contrast, counted)


def _tally(run: Run, counted: Sequence[Result]) -> Tally:
    """Count tests as pytest does, so a test with subtests is one."""
    failed = {result.node_id for result in counted if result.outcome == "failed"}
    any_failed = {result.node_id for result in run.failing}
    others = [result for result in run.results if not result.parent and result.id not in any_failed]
    passed = [result for result in others if result.outcome == "passed"]
    return Tally(len(failed), len(passed), len(others) - len(passed), sum(result.reused for result in passed))
