"""Reruns the FEDRak paper's experiments on its seven defect tables and four Unix programs, and draws the ROC curves.

python -m benchmarks.papers.fedrak DATA [--plots FOLDER]
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.defects.data import mean_measures
from benchmarks.localization.unix_programs import score_programs
from benchmarks.script import paper_options, print_table, with_progress
from sbfl_fed.defects.learning import compact
from sbfl_fed.defects.learning.learners import NO_ROWS, Indices
from sbfl_fed.defects.learning.meta import meta_train
from sbfl_fed.defects.learning.scores import roc_curve
from sbfl_fed.defects.learning.trials import Outcome, model_outcome, random_forest, split
from sbfl_fed.defects.results import FALSE_ALARMS
from sbfl_fed.defects.tables.reading import read_table
from sbfl_fed.defects.tables.table import Table
from sbfl_fed.ranking.selection import select_features

MEASURES = ("sensitivity", "specificity", "accuracy", "f1")
# Tables 3 to 9 of the paper: those measures for its local model, then for its global one.
PAPER = {
    "CM1": ((0.981, 0.971, 0.975, 0.979), (0.972, 0.932, 0.957, 0.960)),
    "MW1": ((0.980, 0.969, 0.972, 0.970), (0.986, 0.964, 0.962, 0.958)),
    "PC1": ((0.988, 0.986, 0.981, 0.982), (0.959, 0.970, 0.969, 0.968)),
    "PC3": ((0.970, 0.975, 0.973, 0.972), (0.966, 0.972, 0.966, 0.969)),
    "PC4": ((0.981, 0.987, 0.983, 0.977), (0.969, 0.973, 0.975, 0.970)),
    "JM1": ((0.912, 0.932, 0.932, 0.923), (0.899, 0.910, 0.907, 0.910)),
    "KC1": ((0.914, 0.950, 0.943, 0.941), (0.909, 0.915, 0.918, 0.917)),
}
LEAKY = "forest, oversampled before the split (LEAKAGE)"
PLOTTED = ("local", "global", "global, fine-tuned", LEAKY)


def with_selected_metrics(table: Table, known: Indices) -> Table:
    """Selects on the known rows alone, and on logarithms, which are nearer to Gaussian."""
    kept = select_features(np.arcsinh(np.nan_to_num(table.values[known])), table.labels[known] == 1)
    return replace(table, metrics=tuple(compress(table.metrics, kept)), values=table.values[:, kept])


def oversampled(table: Table, rng: np.random.Generator) -> Table:
    """With copies of defective rows, until they are as many as the clean ones."""
    defective = np.flatnonzero(table.labels == 1)
    return table.take(np.concatenate([np.arange(len(table)), rng.choice(defective, len(table) - 2 * len(defective))]))


def forest_outcome(training: Table, test: Table) -> Outcome:
    risks = random_forest(training, test.values)
    return Outcome(test.labels, risks, risks > 0.5, test.lines)


def one_split(tables: Mapping[str, Table], rng: np.random.Generator) -> dict[tuple[str, str], Outcome]:
    """Each table is a client, which trains on one half and is scored on the other. By method and table."""
    parts, outcomes = {name: split(table, None, rng) for name, table in tables.items()}, {}
    selected = {name: with_selected_metrics(table, parts[name][0]) for name, table in tables.items()}
    for suffix, clients in (("", tables), (", with selection", selected)):
        shared = meta_train([table.keep_labels(parts[name][0]) for name, table in clients.items()])
        for name, table in clients.items():
            known, test = parts[name]
            outcomes[f"local{suffix}", name] = model_outcome(compact.untrained(), table, known, test)
            outcomes[f"global{suffix}", name] = model_outcome(shared, table, NO_ROWS, test)
            outcomes[f"global, fine-tuned{suffix}", name] = model_outcome(shared, table, known, test)
    for name, table in tables.items():
        training, unseen = map(table.take, parts[name])
        outcomes["forest, oversampled after the split", name] = forest_outcome(oversampled(training, rng), unseen)
        copied = oversampled(table, rng)
        outcomes[LEAKY, name] = forest_outcome(*map(copied.take, split(copied, None, rng)))
    return outcomes


def plot_roc(outcomes: Mapping[str, Mapping[str, list[Outcome]]], path: Path) -> None:
    figure = Figure(figsize=(10, 5), layout="constrained")
    *panels, key = figure.subplots(2, 4, sharex=True, sharey=True).flat
    for panel, name in zip(panels, PAPER, strict=True):
        for method in PLOTTED:
            curve = np.mean([roc_curve(o.labels, o.risks, FALSE_ALARMS) for o in outcomes[method][name]], axis=0)
            panel.plot(FALSE_ALARMS, curve, ":" if method == LEAKY else "-", label=method.replace(" the", "\nthe"))
        panel.set_title(name)
    key.axis("off")
    key.legend(*panels[0].get_legend_handles_labels(), loc="center", fontsize="small")
    figure.supxlabel("1 − specificity")
    figure.supylabel("sensitivity")
    figure.savefig(path, dpi=75)


def main() -> None:
    options = paper_options(__doc__)
    tables = {name: read_table(options.data / "tables" / "nasa_original" / f"{name}.arff") for name in PAPER}

    outcomes: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for seed in with_progress(range(options.splits), "Training"):
        for (method, name), outcome in one_split(tables, np.random.default_rng(seed)).items():
            outcomes[method][name].append(outcome)

    scores = {
        f"paper, {kind}": np.array([PAPER[name][at] for name in PAPER]) for at, kind in enumerate(("local", "global"))
    }
    for method, by_table in outcomes.items():
        means = [mean_measures(by_table[name]) for name in PAPER]
        scores[method] = np.array([[mean[measure] for measure in (*MEASURES, "auc")] for mean in means])
    rows = ([method, *table.mean(axis=0), ""][:6] for method, table in scores.items())
    print_table("Mean of the seven tables", ("Model", "Sensitivity", "Specificity", "Accuracy", "F1", "AUC"), rows)
    shown = ("paper, local", "local", "paper, global", "global")
    by_name = (
        [name, *(" ".join(f"{score:.2f}" for score in scores[method][at, :4]) for method in shown)]
        for at, name in enumerate(PAPER)
    )
    print_table("Sensitivity, specificity, accuracy and F1", ("Table", *shown), by_name)
    plot_roc(outcomes, options.plots / "fedrak-defect-roc.png")
    score_programs(options.data)


if __name__ == "__main__":
    main()
