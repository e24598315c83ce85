"""Probes a red run's suspects with mutants, and returns the run with what was seen."""

import time
from collections.abc import Callable, Sequence

from sbfl_fed.experiments.mutation.campaign import Campaign
from sbfl_fed.experiments.mutation.targets import choose_targets
from sbfl_fed.ranking.weights import Weights
from sbfl_fed.rerun.pool import Launcher, Pool
from sbfl_fed.runs.run import Run
from sbfl_fed.runtime import core_count
from sbfl_fed.spectra.of_run import spectrum_of_run
from sbfl_fed.wording import plural, some_tests

MAX_WORKERS = 16  # beyond which the one process that feeds them is the limit


def probe_run(
    run: Run,
    weights: Weights,
    budget: float,
    end: float,
    launcher_for: Callable[[Sequence[str]], Launcher],
    on_progress: Callable[[int, float], None],
) -> Run:
    """The `budget` runs out at `end`, on the monotonic clock.

    `launcher_for` is given the tests that may be rerun, and `on_progress` the mutants tried and the time left.
    """
    if all(result.failure and result.failure.at_import for result in run.failing):
        return _noted(run, "Nothing was probed: the failure is in an import, which cannot be rerun.")
    if not (targets := choose_targets(spectrum_of_run(run), weights)):
        return _noted(run, "Nothing was probed: no suspect is inside a function.")

    def time_left() -> float:
        return end - time.monotonic()

    workers = min(core_count(), MAX_WORKERS)
    campaign = Campaign(run, targets, budget, workers, time_left)
    needed = [*(result.id for result in run.failing), *campaign.survey.passing, *targets[0].passing]
    pool = Pool(launcher_for(needed), workers)
    pool.work(campaign, lambda: time_left() > 0, lambda: on_progress(len(campaign.probes), time_left()))
    if campaign.probes:
        run = run._replace(findings=run.findings._replace(mutation=campaign.findings()))
    return _noted(run, _summary(campaign, pool, budget, time_left()), *_unusable(run, campaign.survey.unusable))


def _noted(run: Run, *notes: str) -> Run:
    return run._replace(notes=[*run.notes, *notes])


def _summary(campaign: Campaign, pool: Pool, budget: float, time_left: float) -> str:
    if count := len(campaign.probes):
        statements = len({probe[:2] for probe in campaign.probes})
        tried = f"{plural(count, 'mutant')} of {plural(statements, 'statement')}"
        verb = "Probing was interrupted after" if pool.interrupted else "Probed with"
        return f"{verb} {tried} in {budget - time_left:.1f} s."
    if pool.interrupted:
        return "Probing was interrupted before the first mutant."
    if time_left <= 0:
        return f"Nothing was probed: {budget:g} s ran out before the first mutant. Raise --fedrak-budget."
    if not pool.started:
        return "Nothing was probed: pytest does not start within the probes' limits on writing and the network."
    return "Nothing was probed: no failing test could be rerun in a way that reaches a suspect."


def _unusable(run: Run, unusable: dict[str, str]) -> list[str]:
    failing, notes = {result.id for result in run.failing}, []
    if refused := sorted((test for test in unusable if unusable[test]), key=lambda test: test not in failing):
        notes.append(
            f"Not probed: {some_tests(refused)}. It tried to {unusable[refused[0]]}, which a probe may not do."
        )
    if unsteady := [test for test in unusable if test in failing and not unusable[test]]:
        notes.append(
            f"Not probed: {some_tests(unsteady)}. It did not fail the same way, or in time, when rerun unmutated."
        )
    return notes
