"""The suspects that can be probed, each with the tests that say most about it."""

from dataclasses import dataclass, field

import numpy as np

from sbfl_fed.experiments.mutation.mutants import Mutant, can_mutate
from sbfl_fed.ranking.contrast import Contrast
from sbfl_fed.ranking.prior import score_with_prior
from sbfl_fed.ranking.weights import Weights
from sbfl_fed.results import Place
from sbfl_fed.runs.mutation_log import MutantResult
from sbfl_fed.runs.run import Result
from sbfl_fed.source.statements import SourceFile, Statement
from sbfl_fed.spectra.of_run import RunSpectrum

MAX_TARGETS = 200
MAX_CAUSES = 6
MAX_FAILING = 4  # that are watched, for each cause


@dataclass(eq=False)
class Target:
    place: Place
    source: SourceFile
    statement: Statement
    share: float  # of the suspicion before probing, in the group of failures where it ranks best
    failing: list[Result]  # of that group, those that ran it, shortest first
    passing: list[str]  # every passing test that ran it, those most like the failures first
    mutants: list[Mutant] | None = None
    probes: list[MutantResult] = field(default_factory=list)
    tried: int = 0


def choose_targets(recording: RunSpectrum, weights: Weights) -> list[Target]:
    """Likeliest first."""
    spectrum, results = recording.spectrum, recording.results
    coverage, contrast = spectrum.coverage, Contrast(spectrum, recording)
    rarity = 1 / (1 + contrast.passed)
    sizes = np.sqrt(coverage.test_sums(rarity)) + 1e-9
    causes = contrast.causes()[:MAX_CAUSES]
    targets: dict[int, Target] = {}
    for tests in causes:
        scored = score_with_prior(contrast.evidence(tests), weights)
        likeness = coverage.test_sums(rarity * contrast.failing_coverage.only(tests).counts()) / sizes
        for position in np.argsort(-scored.scores, kind="stable")[: MAX_TARGETS // len(causes)].tolist():
            column, share = int(scored.columns[position]), float(scored.scores[position])
            place, statement = spectrum.places[column], recording.statements[column]
            if can_mutate(statement) and share > (targets[column].share if column in targets else 0):
                ran = coverage.tests_of(column)
                ran = ran[np.argsort(-likeness[ran], kind="stable")]
                failed = sorted((results[test] for test in ran[tests[ran]]), key=lambda result: len(result.row))
                others = [results[test].id for test in ran[~contrast.failing[ran]].tolist()]
                source = recording.files[place.file]
                targets[column] = Target(place, source, statement, share, failed[:MAX_FAILING], others)
    return sorted(targets.values(), key=lambda target: -target.share)
