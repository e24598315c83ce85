"""The suspects that can be mutated, each with the tests that say most about it."""

from dataclasses import dataclass, field

import numpy as np

from sbfl_fed.experiments.mutation.mutants import Mutant, can_mutate
from sbfl_fed.results import Place, Ranking
from sbfl_fed.runs.mutation_log import MutantResult
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.source.statements import SourceFile, Statement
from sbfl_fed.spectra.of_run import spectrum_of_run

MAX_TARGETS = 200
MAX_GROUPS = 6
MAX_FAILING = 4  # that are watched, for each target


@dataclass(eq=False)
class Target:
    place: Place
    source: SourceFile
    statement: Statement
    share: float  # of the suspicion before any mutant, in the group of failures where it ranks best
    group: list[str]  # that group's tests, all of which a lead must cure
    failing: list[Result]  # of that group, those that ran it, shortest first
    passing: list[str]  # every passing test that ran it, those most like the failures first
    mutants: list[Mutant] | None = None
    results: list[MutantResult] = field(default_factory=list)
    tried: int = 0


def choose_targets(run: Run, ranking: Ranking) -> list[Target]:
    """Take the best suspects of each group in the run's ranking, likeliest first."""
    recorded = spectrum_of_run(run)
    coverage, results = recorded.spectrum.coverage, recorded.results
    columns = {place: column for column, place in enumerate(recorded.spectrum.places)}
    passed = np.array([result.outcome == "passed" for result in results])
    rarity = 1 / (1 + coverage.only(passed).counts())
    sizes = np.sqrt(coverage.test_sums(rarity)) + 1e-9
    groups = ranking.groups[:MAX_GROUPS]
    targets: dict[Place, Target] = {}
    for group in groups:
        tests = {test.id for test in group.tests}
        in_group = np.array([result.id in tests for result in results])
        likeness = coverage.test_sums(rarity * coverage.only(in_group).counts()) / sizes
        for suspect in group.suspects.top(MAX_TARGETS // len(groups)):
            place, column = suspect.place, columns.get(suspect.place)
            if column is None or place.file in run.withheld or not can_mutate(recorded.statements[column]):
                continue
            if place not in targets or suspect.score > targets[place].share:
                ran = coverage.tests_of(column)
                ran = ran[np.argsort(-likeness[ran], kind="stable")]
                failing = sorted((results[test] for test in ran[in_group[ran]]), key=lambda result: len(result.row))
                passing = [results[test].id for test in ran[passed[ran]].tolist()]
                source, statement = recorded.files[place.file], recorded.statements[column]
                targets[place] = Target(
                    place, source, statement, suspect.score, sorted(tests), failing[:MAX_FAILING], passing
                )
    return sorted(targets.values(), key=lambda target: -target.share)
