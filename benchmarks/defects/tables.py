"""Scores the default defect model on published tables, each left out of all training, beside the baselines.

python -m benchmarks.defects.tables DATA
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import fmean

from benchmarks.defects.data import ECFML_PAIRS, KNOWN_LABELS, mean_measures, read_tables, splits_of
from benchmarks.script import parser_for, print_table, with_progress
from sbfl_fed.defects.learning.evaluation import other_projects
from sbfl_fed.defects.learning.meta import meta_train
from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.learning.trials import Outcome, baseline_outcomes, model_outcome
from sbfl_fed.defects.tables.table import Table

PAPER_TARGETS = [name for pair in ECFML_PAIRS.values() for name in pair]  # as often as the pairs have them
OTHER_SPLITS = 3  # for the rest, which include the largest tables
NEW_SUITE = "fedrak, suite left out"
METHODS = ("fedrak", NEW_SUITE, "size alone", "logistic regression", "random forest")
Scores = dict[tuple[str, str], dict[str, float]]  # by labels known and method


def suite_of(name: str) -> str:
    return name.partition("/")[0].removesuffix("_original")


def score(table: Table, project_out: Model, suite_out: Model, splits: int) -> Scores:
    outcomes: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
    for labels, known in KNOWN_LABELS.items():
        for support, test in splits_of(table, known, splits):
            trial = baseline_outcomes(table.take(test), table.take(support) if len(support) else None)
            trial["fedrak"] = model_outcome(project_out, table, support, test)
            trial[NEW_SUITE] = model_outcome(suite_out, table, support, test)
            for method, outcome in trial.items():
                outcomes[labels, method].append(outcome)
    return {key: mean_measures(found) for key, found in outcomes.items()}


def row(scores: Mapping[str, Scores], names: Sequence[str], labels: str, measure: str) -> list[str | float]:
    return [
        fmean(scores[name][labels, method][measure] for name in names) if (labels, method) in scores[names[0]] else ""
        for method in METHODS
    ]


def main() -> None:
    parser = parser_for(__doc__, "data")
    parser.add_argument("--splits", type=int, default=15)
    options = parser.parse_args()
    tables = read_tables(options.data)

    @cache
    def without_suite(suite: str) -> Model:
        return meta_train([table for name, table in tables.items() if suite_of(name) != suite])

    # Each NASA project once: cleaned, except for the copy that ECFML uses.
    targets = [n for n in tables if n in PAPER_TARGETS or not (n.startswith("nasa_original") or n == "nasa/PC4")]
    scores = {}
    for name in with_progress(targets, "Scoring"):
        model = meta_train(other_projects(tables[name], list(tables.values())))
        splits = options.splits if name in PAPER_TARGETS else min(options.splits, OTHER_SPLITS)
        scores[name] = score(tables[name], model, without_suite(suite_of(name)), splits)

    for title, names in (("ECFML's four pairs", PAPER_TARGETS), (f"All {len(targets)} projects", targets)):
        rows = (
            [measure, labels, *row(scores, names, labels, measure)]
            for measure in ("auc", "g_mean", "recall_at_20")
            for labels in KNOWN_LABELS
        )
        print_table(title, ("Measure", "Labels", *METHODS), rows)
    suites = {suite_of(name): [other for other in targets if suite_of(other) == suite_of(name)] for name in targets}
    rows = ([suite, labels, *row(scores, suites[suite], labels, "auc")] for suite in suites for labels in KNOWN_LABELS)
    print_table("AUC by suite", ("Suite", "Labels", *METHODS), rows)


if __name__ == "__main__":
    main()
