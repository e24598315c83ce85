"""Reruns the experiments of the ECFML paper, prints its figures beside ours, and draws its plots.

python -m benchmarks.papers.ecfml DATA [--plots FOLDER]
"""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from benchmarks.defects.data import ECFML_PAIRS, KNOWN_LABELS, mean_measures, read_tables, splits_of
from benchmarks.script import paper_options, print_table, with_progress
from sbfl_fed.defects.learning import compact, mobilevit
from sbfl_fed.defects.learning.learners import LEARNERS, NO_ROWS, Indices, learner_named
from sbfl_fed.defects.learning.meta import meta_train, training_rounds
from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.learning.trials import model_outcome
from sbfl_fed.defects.tables.table import Floats, Table
from sbfl_fed.federation.privacy.laplace import noised_sum

# AUC and G-mean of ECFML, then of FedAvg: the averages of Tables 5 to 7, and the mean of the rows of Table 9.
PAPER = {
    "AEEEM + Relink": ((0.7208, 0.5730), (0.5324, 0.4856)),
    "NASA + Relink": ((0.6852, 0.5588), (0.5458, 0.4869)),
    "NASA + AEEEM": ((0.7234, 0.5696), (0.5471, 0.5046)),
    "NASA + SOFTLAB": ((0.7121, 0.5678), (0.5813, 0.5181)),
}
PAPER_EPSILON = (4.2, 0.7412)
EPSILONS = (1.0, 4.2, 20.0, 100.0, 1e3, 1e4)
SHORT_RUN = 15  # rounds, by which the paper's clients have converged
CLIPS = {"compact": 1.0, "mobilevit": 50.0}  # about the L1 norm of a gradient
BYTES_PER_WEIGHT = 4


def federated_averaging(tables: Sequence[Table], rounds: int = 8, steps: int = 3, batch: int = 64) -> Model:
    """FedAvg on the paper's network. With one table it is plain local training."""
    model, rng = mobilevit.untrained(), np.random.default_rng(0)
    tasks = [mobilevit.task(model, table) for table in tables]
    for _ in range(rounds):
        trained = []
        for table, task in zip(tables, tasks, strict=True):
            weights = model.weights
            for _ in range(steps):
                rows = rng.permutation(table.labelled)[:batch]
                weights = weights - mobilevit.RATE * task.query_gradient(weights, NO_ROWS, rows)
            trained.append(weights)
        model = model.with_weights(np.average(trained, axis=0, weights=[len(table.labelled) for table in tables]))
    return model


def compare_methods(tables: Mapping[str, Table], splits: int) -> None:
    """Five clients train, and the sixth project is the target."""

    def scored(name: str, labels: str, model_for: Callable[[Indices], Model]) -> dict[str, float]:
        rows = splits_of(tables[name], KNOWN_LABELS[labels], splits)
        return mean_measures(model_outcome(model_for(known), tables[name], known, test) for known, test in rows)

    @cache
    def alone(name: str, labels: str) -> dict[str, dict[str, float]]:
        found = {"compact, local only": scored(name, labels, lambda _: compact.untrained())}
        if KNOWN_LABELS[labels] != 0:
            local = scored(name, labels, lambda known: federated_averaging([tables[name].keep_labels(known)]))
            found["network, local only"] = local
        return found

    results: dict[tuple[str, str], dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    targets = [(pair, name) for pair, names in ECFML_PAIRS.items() for name in names]
    for pair, name in with_progress(targets, "Training"):
        clients = [tables[other] for other in ECFML_PAIRS[pair] if other != name]
        models = {
            "compact, ECFML": meta_train(clients),
            "network, ECFML": meta_train(clients, "mobilevit"),
            "network, FedAvg": federated_averaging(clients),
        }
        for labels in KNOWN_LABELS:
            found = {method: scored(name, labels, partial(lambda m, _: m, model)) for method, model in models.items()}
            for method, scores in (found | alone(name, labels)).items():
                results[method, labels][pair].append(scores)

    def cells(pairs: Sequence[Sequence[float]]) -> list[str]:
        return [f"{auc:.3f} / {g_mean:.3f}" for auc, g_mean in (*pairs, np.mean(pairs, axis=0))]

    rows = [
        [f"paper, {m}", "unstated", *cells([p[at] for p in PAPER.values()])] for at, m in enumerate(("ECFML", "FedAvg"))
    ]
    for key in sorted(results):
        means = [[fmean(s[measure] for s in pair) for measure in ("auc", "g_mean")] for pair in results[key].values()]
        rows.append([*key, *cells(means)])
    print_table("AUC / G-mean", ("Method", "Labels", *ECFML_PAIRS, "Mean"), rows)


def halves(tables: Sequence[Table]) -> tuple[list[Table], Callable[[Model], Floats]]:
    """Clients with half of their labels, and each one's AUC and G-mean on its other half."""
    parts = [next(splits_of(table, None, 1)) for table in tables]

    def held_back(model: Model) -> Floats:
        outcomes = (model_outcome(model, table, NO_ROWS, test) for table, (_, test) in zip(tables, parts, strict=True))
        return np.array([[scores["auc"], scores["g_mean"]] for scores in (mean_measures([o]) for o in outcomes)])

    return [table.keep_labels(known) for table, (known, _) in zip(tables, parts, strict=True)], held_back


def start_for(learner: str, tables: Sequence[Table]) -> Model:
    return learner_named(learner).untrained([metric for table in tables for metric in table.metrics])


def plot_convergence(tables: Mapping[str, Table], path: Path) -> None:
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, sharey="row")
    for column, (pair, names) in zip(panels.T, list(ECFML_PAIRS.items())[:3], strict=True):  # Figures 5 to 7
        clients, held_back = halves([tables[name] for name in names])
        start = start_for("mobilevit", clients)
        curves = np.array([held_back(model) for model in (start, *training_rounds(start, clients, SHORT_RUN))])
        for at, panel in enumerate(column):
            panel.plot(curves[:, :, at], label=[name.partition("/")[2] for name in names])
        column[0].set_title(pair)
        column[1].set_xlabel("round")
        column[1].legend(ncols=3, fontsize="small", loc="lower right")
    panels[0, 0].set_ylabel("AUC")
    panels[1, 0].set_ylabel("G-mean")
    figure.savefig(path, dpi=75)


def whole_update_noise(clip: float, epsilon: float, rng: np.random.Generator, gradient: Floats) -> Floats:
    """Eq. 13 on a client's whole gradient. The vetted sampler would take a second for each of the network's."""
    if len(gradient) < 1_000:
        return noised_sum(gradient[None], clip, epsilon, sensitivity=2)
    clipped = gradient * clip / max(float(np.abs(gradient).sum()), clip)
    return np.asarray(clipped + rng.laplace(scale=2 * clip / epsilon, size=len(gradient)))


def plot_privacy(tables: Mapping[str, Table], path: Path) -> None:
    clients, held_back = halves([tables[name] for name in ECFML_PAIRS["NASA + AEEEM"]])
    figure = Figure(figsize=(5.5, 3.4), layout="constrained")
    panel, rows = figure.subplots(), []
    for learner in LEARNERS:
        start, rng = start_for(learner, clients), np.random.default_rng(0)
        releases = [partial(whole_update_noise, CLIPS[learner], epsilon, rng) for epsilon in EPSILONS]
        runs = [training_rounds(start, clients, SHORT_RUN, release=release) for release in releases]
        runs.append(training_rounds(start, clients, SHORT_RUN))
        aucs = [float(held_back(list(run)[-1])[:, 0].mean()) for run in runs]
        (line,) = panel.semilogx(EPSILONS, aucs[:-1], marker="o", label=learner)
        panel.axhline(aucs[-1], color=line.get_color(), linestyle=":", label=f"{learner}, no noise")
        rows.append([learner, *(f"{auc:.3f}" for auc in aucs)])
    panel.plot(*PAPER_EPSILON, "k*", markersize=10, label="paper")
    panel.set(xlabel="ε for each round", ylabel="AUC")
    panel.legend(fontsize="small")
    figure.savefig(path, dpi=75)
    print_table("AUC against ε", ("Learner", *(f"{epsilon:g}" for epsilon in EPSILONS), "no noise"), rows)


def print_costs(tables: Mapping[str, Table]) -> None:
    clients, rows = [tables[name] for name in ECFML_PAIRS["NASA + AEEEM"]], []
    for learner in LEARNERS:
        started = time.process_time()
        size, rounds = len(meta_train(clients, learner).weights), learner_named(learner).ROUNDS
        counts = (size, BYTES_PER_WEIGHT * size, rounds, BYTES_PER_WEIGHT * size * rounds)
        rows.append([learner, *(f"{count:,}" for count in counts), f"{time.process_time() - started:.1f}"])
    rows.append(["paper", "75,069", "", "", "", "77.9 (GPU)"])
    header = ("Learner", "Parameters", "Bytes a client sends each round", "Rounds", "Bytes in all", "CPU seconds")
    print_table("Six clients", header, rows)


def main() -> None:
    options = paper_options(__doc__)
    tables = read_tables(options.data)
    print_costs(tables)
    plot_convergence(tables, options.plots / "ecfml-convergence.png")
    plot_privacy(tables, options.plots / "ecfml-privacy.png")
    compare_methods(tables, options.splits)


if __name__ == "__main__":
    main()
