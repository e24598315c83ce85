"""Puts first the statements that experiments point to: a verified edit, a language model's answer, or a lead."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sbfl_fed.ranking.contrast import Contrast
from sbfl_fed.ranking.edits import edited_statements
from sbfl_fed.ranking.suspects import Explanation, Scored
from sbfl_fed.results import Cause, Contribution, Hunk, Lead, Line, Place, RankedTest
from sbfl_fed.runs.run import Run
from sbfl_fed.source.statements import SourceFile, Statement, parse_source
from sbfl_fed.spectra.matrix import coverage_of
from sbfl_fed.spectra.of_run import RunSpectrum
from sbfl_fed.spectra.spectrum import Coverage, Mask, Spectrum, Values

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
MAX_ANSWERED = 10
NOT_RUN_WEIGHT = 1e-3  # of a nominated statement that no failing test ran, beside the weakest one that they did
MAX_UNVERIFIED_HUNKS = 16  # more were not narrowed down, and say no more than that they are recent


class Tier(IntEnum):
    """Proof outranks opinion."""

    LEAD = 1
    ANSWER = 2
    VERIFIED = 3


# The part of a group's chances that goes to the nominated statements. The rest stays as it was.
TRUST = {Tier.LEAD: 0.5, Tier.ANSWER: 0.6, Tier.VERIFIED: 1.0}

Nominated = Mapping[tuple[str, Statement], str]
"""Statements with their files, and the reason to show for each."""


class Nomination(NamedTuple):
    tier: Tier
    reasons: Mapping[int, str]  # by column; for an answer, likeliest first


def undone_statements(run: Run, cause: Cause) -> Nominated:
    """The statements of the edits to product code whose undoing cured some tests: verified ones, or else a few."""
    if cause.kind != "edit" or not (cause.verified or len(cause.hunks) <= MAX_UNVERIFIED_HUNKS):
        return {}
    cures = "cures" if cause.verified else "seems to cure"
    by_file: defaultdict[str, list[Hunk]] = defaultdict(list)
    for hunk in cause.hunks:
        if run.sources.get(hunk.file):
            by_file[hunk.file].append(hunk)
    found: dict[tuple[str, Statement], str] = {}
    beside_definitions: dict[tuple[str, Statement], str] = {}
    for file, hunks in by_file.items():
        source = parse_source(run.sources[file])
        edited, misleading = edited_statements(source, hunks), _neighbours_of_definitions(source, hunks)
        for statement in edited.written:
            found[file, statement] = f"part of the edit whose undoing {cures} the failure"
        # Lines that are missing from the start of a body are no fault of the function's header.
        headers = {statement.function for statement in edited.beside_deletion}
        for statement in (each for each in edited.beside_deletion if each not in headers):
            listing = beside_definitions if statement in misleading else found
            listing[file, statement] = f"beside deleted lines whose return {cures} the failure"
    # A deleted helper, import or constant has nothing to do with its neighbours, unlike the edits that used it.
    return found or beside_definitions


def _neighbours_of_definitions(source: SourceFile, hunks: Sequence[Hunk]) -> set[Statement]:
    """The statements that are listed only because they stand beside something deleted from a module or a class."""
    inside = edited_statements(source, [hunk for hunk in hunks if _is_in_a_function(source, hunk)])
    return set(edited_statements(source, hunks).beside_deletion).difference(inside.beside_deletion)


def _is_in_a_function(source: SourceFile, hunk: Hunk) -> bool:
    """Whether a hunk's old lines were indented under the function that runs up to it."""
    above = next(filter(None, map(source.at, range(hunk.line - 1, 0, -1))), None)
    function = above and (above.function or (above if isinstance(above.node, FUNCTIONS) else None))
    while function and function.function:
        function = function.function
    first = next((line for line in hunk.removed if line.strip()), "")
    return function is not None and len(first) - len(first.lstrip()) > getattr(function.node, "col_offset", 0)


def answered_statements(run: Run, lines: Sequence[Line]) -> Nominated:
    """The statements that a language model named. Lines that hold none are left out."""
    found = {}
    for file, line in lines[:MAX_ANSWERED]:
        if file in run.sources and (statement := parse_source(run.sources[file]).at(line)):
            found[file, statement] = "named by the language model"
    return found


def with_nominated(recording: RunSpectrum) -> Spectrum:
    """The run's spectrum, with more columns at its end for nominated statements that no failing test ran."""
    run, spectrum = recording.run, recording.spectrum
    nominated = [undone_statements(run, conclusion.cause) for conclusion in run.findings.conclusions]
    nominated += [answered_statements(run, answer.suspects) for answer in run.findings.answers]
    known = {place[:2] for place in spectrum.places} if nominated else set()
    missing = {
        (file, statement.line): (file, statement)
        for each in nominated
        for file, statement in each
        if (file, statement.line) not in known
    }
    if not missing:
        return spectrum
    columns = [missing[key] for key in sorted(missing)]
    places = [parse_source(run.sources[file]).place(file, statement) for file, statement in columns]
    no_readers = [None] * len(columns)
    coverage = _side_by_side(spectrum.coverage, coverage_of(run.patterns, recording.results, no_readers, columns))
    return Spectrum(spectrum.tests, [*spectrum.places, *places], coverage)


def nominate(tier: Tier, statements: Nominated, columns: Mapping[tuple[str, int], int]) -> Nomination:
    """`columns` gives the column of each file and first line."""
    return Nomination(tier, {columns[file, each.line]: reason for (file, each), reason in statements.items()})


def nominate_lead(
    leads: Iterable[Lead], tests: Sequence[RankedTest], scored: Scored, places: Sequence[Place]
) -> Nomination:
    """Choose the best-ranked statement with a lead that cured all of `tests`, unless it is first already."""
    curing = {lead.place[:2] for lead in leads if _cures_all(set(lead.cured), tests)}
    if curing and len(scored.columns):
        scores = scored.final_scores
        positions = [at for at, column in enumerate(scored.columns.tolist()) if places[column][:2] in curing]
        best = max(positions, key=scores.item, default=None)
        if best is not None and (scores >= scores[best]).sum() > 1:
            return Nomination(Tier.LEAD, {scored.columns.item(best): "a small change to it cures the failure"})
    return Nomination(Tier.LEAD, {})


def put_first(scored: Scored, nomination: Nomination, contrast: Contrast, tests: Mask) -> Scored:
    """Raise the nominated statements above the other suspects of `tests`, and add any that those did not run."""
    if not nomination.reasons:
        return scored
    nominees = np.array(list(nomination.reasons))
    columns, counts = contrast.counts(tests, np.array(sorted({*scored.columns.tolist(), *nomination.reasons})))
    kept, raised = np.searchsorted(columns, scored.columns), np.searchsorted(columns, nominees)

    def widened(values: Values) -> Values:
        wide = np.zeros(len(columns))
        wide[kept] = values
        return wide

    if nomination.tier == Tier.ANSWER:
        shares = 0.5 ** np.arange(len(nominees))
    else:
        shares = _positive(widened(scored.final_scores)[raised])
    shares /= shares.sum()

    scores, tiers = widened(scored.scores), np.zeros(len(columns), np.intp)
    if scored.tiers is not None:
        tiers[kept] = scored.tiers
    scores[raised] = shares
    tiers[raised] = nomination.tier

    chances = None
    if scored.probabilities is not None:
        trust = TRUST[nomination.tier]
        chances = widened(scored.probabilities) * (1 - trust)
        chances[raised] += trust * shares
    explanation = _WithReasons(nomination.reasons, scored.explanation, set(scored.columns.tolist()))
    return Scored(columns, counts, scores, chances, explanation, tiers)


def _cures_all(cured: Collection[str], tests: Sequence[RankedTest]) -> bool:
    return all(test.id in cured or test.parent in cured for test in tests)


def _positive(scores: Values) -> Values:
    """The same scores, except that statements with no evidence against them get a little weight."""
    weakest = scores[scores > 0].min(initial=1.0)
    return np.where(scores > 0, scores, weakest * NOT_RUN_WEIGHT)


def _side_by_side(left: Coverage, right: Coverage) -> Coverage:
    """Join two matrices of the same tests, with the columns of `right` after those of `left`."""
    return Coverage(
        np.concatenate([left.entry_tests, right.entry_tests]),
        np.concatenate([left.entry_patterns, right.entry_patterns + left.pattern_count]),
        np.concatenate([left.member_patterns, right.member_patterns + left.pattern_count]),
        np.concatenate([left.member_columns, right.member_columns + left.column_count]),
        left.test_count,
        left.pattern_count + right.pattern_count,
        left.column_count + right.column_count,
    )


class _WithReasons:
    """Gives the reason for a nomination before the others. `inner` knows only the columns in `explained`."""

    def __init__(self, reasons: Mapping[int, str], inner: Explanation | None, explained: Collection[int]) -> None:
        self._reasons, self._inner, self._explained = reasons, inner, explained

    def reasons(self, column: int) -> tuple[str, ...]:
        others = self._inner.reasons(column) if self._inner and column in self._explained else ()
        return (self._reasons[column], *others) if column in self._reasons else others

    def contributions(self, column: int) -> list[Contribution]:
        return self._inner.contributions(column) if self._inner and column in self._explained else []
