"""Scores the shipped weights on recorded bugs, by statement and by function, with no edit known.

    python -m benchmarks.localization.score_runs RUNS [MORE_RUNS...]

Each folder is scored apart. One that was recorded with `--fedrak-deep` also gets rows for its traces and its mutants.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.localization.recorded_bugs import RecordedBug, recorded_bugs
from benchmarks.localization.study import found_among, found_in, scores_of
from benchmarks.script import parser_for
from sbfl_fed.localize import rank_run
from sbfl_fed.ranking.explanation import PriorExplanation
from sbfl_fed.results import Ranking
from sbfl_fed.runs.findings import Findings
from sbfl_fed.runs.mutation_log import MutationLog
from sbfl_fed.runs.run import Run
from sbfl_fed.spectra.spectrum import Values

COLUMNS = "  top 1  top 3  top 5 top 10    MRR"


def function_found_in(ranking: Ranking, bug: RecordedBug) -> Values:
    """As `found_in`, for functions. A nested function counts as the one that holds it."""
    regions = ranking.suspects.functions()
    spans = [(function["file"], *function["function_span"]) for function in bug.functions]
    faulty = [
        any(file == each.file and first <= each.best.line <= last for file, first, last in spans) for each in regions
    ]
    return found_among([region.score for region in regions], faulty)


def rankings_of(run: Run, *, with_reruns: bool) -> dict[str, Ranking]:
    plain = run._replace(findings=Findings())
    rankings = {"Ochiai": rank_run(plain, "ochiai"), "fedrak": rank_run(plain)}
    if with_reruns:
        rankings["with traces"] = rank_run(run._replace(findings=run.findings._replace(mutation=MutationLog())))
        rankings["and mutants"] = rank_run(run)
    return rankings


def show(bugs: Sequence[RecordedBug]) -> None:
    with_reruns = any(bug.run().findings.conclusions for bug in bugs[:5])
    rows: dict[str, list[tuple[Values, Values]]] = {}
    mutants, traced, leads = [], 0, []
    for bug in bugs:
        run = bug.run()
        for title, ranking in rankings_of(run, with_reruns=with_reruns).items():
            rows.setdefault(title, []).append((found_in(ranking, bug), function_found_in(ranking, bug)))
        mutants.append(len(run.findings.mutation.mutants))
        traced += bool(run.findings.traces)
        if found := run.findings.mutation.leads:
            leads.append(any(bug.is_faulty(lead.place) for lead in found))
    print(f"{f'{len(bugs)} bugs':12} statement{COLUMNS} | function{COLUMNS}")
    for title, found_by_bug in rows.items():
        statements, functions = np.mean(found_by_bug, axis=0)
        print(f"{title:22}{scores_of(statements)} |{'':9}{scores_of(functions)}")
    if with_reruns:
        print(
            f"{traced} were traced, and {np.count_nonzero(mutants)} got mutants: the median is {np.median(mutants):.0f}"
        )
        print(f"{len(leads)} got a lead; in {sum(leads)}, a lead is at a faulty statement")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    # Putting every suspect's reasons into words would be most of the cost, and changes no score.
    PriorExplanation.reasons = lambda self, column: ()  # type: ignore[method-assign]
    for folder in parser.parse_args().runs:
        show(list(recorded_bugs([folder])))


if __name__ == "__main__":
    main()
