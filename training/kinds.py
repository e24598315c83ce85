"""Fits the model of a cause's kind, and scores it by cross-validation over projects.

    python -m training.kinds RUNS SEEDED_RUNS [--write]

RUNS comes from benchmarks.localization.record_bugs, and SEEDED_RUNS from benchmarks.why. Each seeded run has a JSON
file beside it, with its `project` and the true `kind`. What reruns found is not used.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchmarks.localization.recorded_bugs import recorded_bugs
from benchmarks.script import parser_for, print_table
from sbfl_fed.project.files import write_document
from sbfl_fed.ranking import kinds
from sbfl_fed.ranking.chances import allowance_before_reruns
from sbfl_fed.ranking.contrast import Contrast
from sbfl_fed.ranking.judging import score
from sbfl_fed.ranking.kinds import CODE_KINDS, Circumstances, chances_of_kinds, circumstances_of, features_of
from sbfl_fed.ranking.suspects import highest_function_total
from sbfl_fed.ranking.weights import load_weights
from sbfl_fed.results import CauseKind, Change
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.findings import Findings
from sbfl_fed.runs.run import Run
from sbfl_fed.spectra.of_run import spectrum_of_run
from sbfl_fed.tuning.training import RECENT_FOR_EACH_UNRELATED

FOLDS = 10
BANDS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9)
PENALTY = 0.5  # on the squared distance from PRIOR
RIVALS = ("test", "data", "dependency", "environment")
BESIDE_EACH_RIVAL = 0.05  # assumed, not measured

# Set by judgement. A weight stays near its value here unless the examples say otherwise.
PRIOR = {
    "edit": -0.5,
    "edit_run_by_all": 1.5,
    "edit_suspicion": 2.5,
    "test": 2.7,
    "test_is_new": -4.5,
    "data": 2.7,
    "dependency": 2.0,
    "environment": 2.7,
    "code_passed_before": -4.0,
    "unknown": -2.5,
    "unknown_passed_before": 1.5,
    "unknown_without_clues": -1.0,
}


class Example(NamedTuple):
    """The largest group of failures in one run."""

    project: str
    kind: CauseKind  # the true one; without reruns, order and chance can only be called `unknown`
    weight: float
    circumstances: Circumstances
    top_function: float  # the best function's share of the statements' chances


class Shown(NamedTuple):
    """What a report would say of an example."""

    kind: CauseKind
    elsewhere: float
    top_function: float


def examples_of(run: Run, project: str, kind: CauseKind, weight: float) -> list[Example]:
    """Make examples of one run. Tests that passed before make two, since a user may have no green run to show it."""
    recording = spectrum_of_run(run._replace(findings=Findings()))
    contrast = Contrast(recording.spectrum, recording)
    evidence = contrast.evidence(contrast.groups()[0])
    scored = score(evidence, "fedrak", load_weights())
    top_function = 0.0
    if scored.probabilities is not None:
        shares = scored.probabilities / scored.probabilities.sum()
        top_function = highest_function_total(recording.spectrum.places, scored.columns, shares)
    known = circumstances_of(evidence, run)
    variants = [known, known._replace(passed_before=False)] if known.passed_before else [known]
    return [Example(project, kind, weight / len(variants), each, top_function) for each in variants]


def real_examples(folder: Path) -> Iterator[Example]:
    """Each bug counts once with no edit known, and once after edits, of which it usually is one."""
    unrelated = 1 / (1 + RECENT_FOR_EACH_UNRELATED)
    for bug in recorded_bugs([folder]):
        recent = bug.run("recent")
        recent = recent._replace(passed_before=[result.id for result in recent.failing])
        yield from examples_of(recent, bug.project, "edit", 1 - unrelated)
        yield from examples_of(bug.run("unrelated"), bug.project, "code", unrelated)
        yield from examples_of(bug.run("plain"), bug.project, "code", 1.0)


def with_harmless_rivals(examples: Iterable[Example]) -> Iterator[Example]:
    """Put some of the faulty edits beside a harmless change of another kind that reaches the same tests.

    The corpora have next to no such runs, and would teach that another kind of change is always the cause.
    """
    for example in examples:
        if example.kind != "edit":
            yield example
            continue
        yield example._replace(weight=example.weight * (1 - BESIDE_EACH_RIVAL * len(RIVALS)))
        for kind in RIVALS:
            beside = example.circumstances._replace(changes=(*example.circumstances.changes, Change(kind, "")))
            yield example._replace(weight=example.weight * BESIDE_EACH_RIVAL, circumstances=beside)


def seeded_examples(folder: Path, total_weight: float) -> Iterator[Example]:
    """The seeded runs share `total_weight`, so that the mix does not depend on how many were recorded."""
    paths = sorted(folder.glob("*.zip"))
    for path in paths:
        truth = json.loads(path.with_suffix(".json").read_text())
        kind = "unknown" if truth["kind"] in ("order", "flaky") else truth["kind"]
        yield from examples_of(load_run(path), truth["project"], kind, total_weight / len(paths))


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """Maximize the penalized likelihood. A true kind whose change was not seen counts as `unknown`."""
    features = [features_of(example.circumstances) for example in examples]
    values = np.array([[own.get(name, 0.0) for name in PRIOR] for each in features for own in each.values()])
    owners = np.repeat(np.arange(len(examples)), [len(each) for each in features])
    truths = [
        example.kind if example.kind in each else "unknown" for example, each in zip(examples, features, strict=True)
    ]
    is_true = np.array([kind == truth for truth, each in zip(truths, features, strict=True) for kind in each])
    weights, prior = np.array([example.weight for example in examples]), np.array(list(PRIOR.values()))

    def loss(vector: np.ndarray) -> float:
        logits = values @ vector
        losses = np.log(np.bincount(owners, np.exp(logits))) - logits[is_true]
        return float(weights @ losses + PENALTY * ((vector - prior) ** 2).sum() / 2)

    return dict(zip(PRIOR, minimize(loss, prior).x.round(3).tolist(), strict=True))


def shown_for(example: Example, weights: Mapping[str, float]) -> Shown:
    chances = chances_of_kinds(features_of(example.circumstances), weights)
    allowance = allowance_before_reruns(example.circumstances, chances)
    total = allowance.total
    if total * example.top_function > allowance.cap:
        total = allowance.cap / example.top_function
    return Shown(max(chances, key=chances.__getitem__), 1 - total, total * example.top_function)


def cross_validate(examples: Sequence[Example]) -> list[Shown]:
    projects = sorted({example.project for example in examples})
    folds = {project: number % FOLDS for number, project in enumerate(projects)}
    fits = [fit([example for example in examples if folds[example.project] != fold]) for fold in range(FOLDS)]
    return [shown_for(example, fits[folds[example.project]]) for example in examples]


def print_scores(examples: Sequence[Example], shown: Sequence[Shown]) -> None:
    weights = np.array([example.weight for example in examples])
    true_kinds = np.array([example.kind for example in examples])
    is_elsewhere = ~np.isin(true_kinds, CODE_KINDS)
    said_kinds, elsewhere, top_function = map(np.array, zip(*shown, strict=True))

    def row(title: str, chosen: np.ndarray, *columns: np.ndarray) -> list[str]:
        means = [f"{np.average(column[chosen], weights=weights[chosen]):.0%}" for column in columns]
        return [title, f"{weights[chosen].sum() / weights.sum():.0%}", *means]

    bands = np.digitize(elsewhere, BANDS) - 1
    rows = [row(f"From {BANDS[band]:.0%}", bands == band, elsewhere, is_elsewhere) for band in sorted(set(bands))]
    print_table("Not a line of the code", ("Band", "Part of the mix", "Mean shown", "True"), rows)
    columns = said_kinds == true_kinds, elsewhere, top_function, top_function > 0.5
    rows = [row(f"`{kind}`", true_kinds == kind, *columns) for kind in sorted(set(true_kinds))]
    header = "True kind", "Part of the mix", "Named", "Mean elsewhere", "Mean for the first function", "That over 50%"
    print_table("The likeliest kind", header, rows)
    print(f"\nBrier score of elsewhere: {np.average((elsewhere - is_elsewhere) ** 2, weights=weights):.3f}")


def main() -> None:
    parser = parser_for(__doc__, "runs", "seeded_runs")
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    args = parser.parse_args()
    real = list(with_harmless_rivals(real_examples(args.runs)))
    after_edits = sum(example.weight for example in real) / 2
    examples = [*real, *seeded_examples(args.seeded_runs, after_edits)]
    print_scores(examples, cross_validate(examples))
    if args.write:
        trained_on = sorted({example.project for example in examples})
        write_document(kinds.SHIPPED, kinds.FORMAT, {"weights": fit(examples), "trained_on": trained_on})


if __name__ == "__main__":
    main()
