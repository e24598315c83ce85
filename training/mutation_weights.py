"""Fits the weights of the mutants' signals, and scores `--fedrak-deep` by cross-validation over projects.

    python -m training.mutation_weights MUTATED [MORE_MUTATED...] --runs RUNS... [--budgets SECONDS...] [--write]

MUTATED comes from deep_record.py, and RUNS from record_bugs.py. Smaller budgets are replayed by cutting each log
short. No weight that scores a bug, for mutants or anything else, has seen the bug's project.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.localization.recorded_bugs import RecordedBug, recorded_bugs
from benchmarks.localization.study import Study, found_in, reliability, scores_of
from benchmarks.script import parser_for
from sbfl_fed.localize import rank_run
from sbfl_fed.ranking.prior import calibrated
from sbfl_fed.ranking.signals import MUTANT_FAMILY, NAMES, in_families
from sbfl_fed.ranking.weights import SHIPPED, Weights, load_weights, save_weights
from sbfl_fed.spectra.spectrum import Values
from sbfl_fed.tuning.batch import Batch
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.gradient import fit_calibration, fit_gradient, shares
from sbfl_fed.tuning.search import TRAINING_RIVALS, contenders
from sbfl_fed.tuning.training import TOLERANCE

PENALTY = 1.0
FROM_MUTANTS = in_families(MUTANT_FAMILY)


def found(bug: RecordedBug, vector: Values, budget: float) -> Values:
    run = bug.run()
    findings = run.findings.mutation
    mutants = [mutant for mutant in findings.mutants if mutant.seconds <= budget]
    run = run._replace(findings=run.findings._replace(mutation=findings._replace(mutants=mutants)))
    ranking = rank_run(run, "fedrak" if vector.any() else "ochiai", weights=Weights().with_vector(NAMES, vector))
    return found_in(ranking, bug)


def with_prior(fault: Fault, vector: Values) -> Fault:
    """Put the score without mutants in place of Ochiai, so that the new weights learn what held-out weights miss."""
    logits = Batch([fault]).logits(vector)
    return fault._replace(ochiai=np.exp(logits - logits.max()))


def fit(faults: Sequence[Fault]) -> Values:
    untrained = np.zeros(len(NAMES))
    return fit_gradient(
        [contenders(fault, untrained, TRAINING_RIVALS) for fault in faults], untrained, PENALTY, FROM_MUTANTS, TOLERANCE
    )


def show(title: str, bugs: Sequence[RecordedBug], vectors: Mapping[str, Values], budget: float) -> None:
    mean = np.mean([found(bug, vectors[bug.project], budget) for bug in bugs], axis=0)
    print(f"{title:22}{scores_of(mean)}", flush=True)


def show_speed(bugs: Sequence[RecordedBug]) -> None:
    logs = [bug.run().findings.mutation for bug in bugs]
    rates = [len(log.mutants) / log.mutants[-1].seconds if log.mutants else 0 for log in logs]
    leads = [(bug, log.leads) for bug, log in zip(bugs, logs, strict=True) if log.leads]
    right = sum(any(bug.is_faulty(lead.place) for lead in each) for bug, each in leads)
    print(f"mutants a second, start-up included: median {np.median(rates):.0f}; {rates.count(0)} bugs had none")
    print(f"{len(leads)} of {len(bugs)} bugs got a lead; in {right}, a lead is at a faulty statement")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("mutated", type=Path, nargs="+", help="all are trained on, and each is scored apart")
    parser.add_argument("--runs", type=Path, nargs="+", required=True)
    parser.add_argument("--budgets", type=float, nargs="+", default=[], help="to score; 0 is without mutants")
    parser.add_argument("--cache", type=Path, help="keep the signals of RUNS here; empty it when they change")
    parser.add_argument("--write", action="store_true", help="replace the shipped weights of the mutants' signals")
    args = parser.parse_args()
    priors, bugs = Study(args.runs, args.cache).held_out(), list(recorded_bugs(args.mutated))
    faults = {bug.id: with_prior(fault, priors[bug.project]) for bug in bugs if (fault := bug.fault())}
    vectors = {
        project: fit([faults[bug.id] for bug in bugs if bug.project != project and bug.id in faults])
        for project in {bug.project for bug in bugs}
    }
    both = {project: priors[project] + vector for project, vector in vectors.items()}
    for folder in args.mutated if args.budgets else ():
        scored = [bug for bug in bugs if bug.path.parent == folder]
        print(f"{f'{len(scored)} bugs':22}  top 1  top 3  top 5 top 10    MRR")
        show("Ochiai", scored, dict.fromkeys(priors, np.zeros(len(NAMES))), 0)
        for budget in args.budgets:
            show(f"fedrak, {budget:g} s", scored, both, budget)
        show_speed(scored)
    held_out = [(bug.project, faults[bug.id]) for bug in bugs if bug.id in faults]
    lists = [(project, (shares(Batch([fault]), vectors[project])[0], fault.faulty)) for project, fault in held_out]
    fits = {project: fit_calibration([rows for other, rows in lists if other != project]) for project in vectors}
    shown = np.concatenate([calibrated(each, fits[project]) for project, (each, _) in lists])
    print(f"shown: faulty   {reliability(shown, np.concatenate([faulty for _, (_, faulty) in lists]))}")
    if args.write:
        calibration = fit_calibration([rows for _, rows in lists])
        shipped = load_weights()
        deep = {
            name: round(value, 4) for name, value in zip(NAMES, fit([*faults.values()]).tolist(), strict=True) if value
        }
        save_weights(shipped._replace(deep=deep, calibration={**shipped.calibration, "deep": calibration}), SHIPPED)


if __name__ == "__main__":
    main()
