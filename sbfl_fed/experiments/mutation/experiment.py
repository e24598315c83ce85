"""The mutation experiment, for failures that no change explains."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress

from sbfl_fed.experiments.investigation import Investigation
from sbfl_fed.experiments.mutation.campaign import Campaign, Job
from sbfl_fed.experiments.mutation.observer import MutationObserver
from sbfl_fed.experiments.mutation.targets import Target, choose_targets
from sbfl_fed.experiments.subtests import parents_of, subtest_positions
from sbfl_fed.rerun.budget import OutOfBudget
from sbfl_fed.rerun.messages import Message, Request
from sbfl_fed.runs.run import Run
from sbfl_fed.wording import plural, some_tests

MAX_FILES = 30  # that a trial collects
SLOW_START_SHARE = 0.05  # of the budget, from which on a fork of the finished pytest is worth its risks
WAIT_SECONDS = 0.05


def try_mutants(investigation: Investigation) -> None:
    """Change the suspects one small edit at a time, and keep what each edit does to the tests."""
    cases = [case for case in investigation.cases if case.cause and case.cause.kind == "code" and not case.prelude]
    if not (cases := [case for case in cases if not case.is_collection]):
        return
    if not investigation.engine.setup.confined:
        investigation.notes.append("No mutants were tried, because they never run unconfined.")
        return
    run = investigation.run_of(cases)
    if not (targets := choose_targets(run, investigation.ranking(cases))):
        return
    engine, budget = investigation.engine, investigation.budget
    campaign = Campaign(run, targets, budget.left, engine.workers, lambda: budget.left)
    dispatcher = _Dispatcher(investigation, campaign, run, targets)
    with suppress(OutOfBudget):
        engine.in_parallel(lambda _: dispatcher.serve(), range(engine.workers))
    if campaign.results:
        investigation.findings = investigation.findings._replace(mutation=campaign.log())
    investigation.notes += _notes(campaign, run)


class _Dispatcher:
    """Hands the campaign's jobs to trials, one thread for each."""

    def __init__(self, investigation: Investigation, campaign: Campaign, run: Run, targets: Sequence[Target]) -> None:
        self._engine, self._budget, self._campaign = investigation.engine, investigation.budget, campaign
        positions = subtest_positions(investigation.run)
        wanted = [*(result.id for result in run.failing), *campaign.survey.passing]
        wanted += [test for target in targets for test in target.passing]
        tests = parents_of(wanted, positions)
        files = list(dict.fromkeys(test.partition("::")[0] for test in tests))[:MAX_FILES]
        self._request = Request([test for test in tests if test.partition("::")[0] in files])
        collected = set(self._request.tests)
        self._positions = {test: at for test, at in positions.items() if at[0] in collected}
        self._from_finished = self._engine.start_seconds > SLOW_START_SHARE * self._budget.seconds
        self._change = threading.Condition()
        self._running = 0

    def serve(self) -> None:
        """Do jobs until there are none, replacing the trial whenever a mutant kills or taints it."""
        jobs, is_spoiled = self._jobs(), True
        while is_spoiled:
            is_spoiled = False
            with self._engine.open(self._request, MutationObserver, from_finished=self._from_finished) as trial:
                seconds = self._budget.seconds
                if not trial.ask("prepare", seconds, positions=self._positions, limit=seconds):
                    return
                for job in jobs:
                    reply = trial.ask(job.name, job.patience, **job.arguments)
                    self._finish(job, reply)
                    if is_spoiled := not reply or bool(reply.get("tainted")):
                        break

    def _jobs(self) -> Iterator[Job]:
        while True:
            with self._change:
                # A job that is running elsewhere may give the campaign more to do.
                while (job := self._campaign.next_job()) is None:
                    if not self._running:
                        return
                    self._change.wait(WAIT_SECONDS)
                    self._budget.check()
                self._running += 1
            yield job

    def _finish(self, job: Job, reply: Message | None) -> None:
        with self._change:
            job.on_reply(reply)
            self._running -= 1
            self._change.notify_all()


def _notes(campaign: Campaign, run: Run) -> Iterator[str]:
    unusable, failing = campaign.survey.unusable, {result.id for result in run.failing}
    if results := campaign.results:
        statements = len({(result.file, result.line) for result in results})
        yield f"Tried {plural(len(results), 'mutant')} of {plural(statements, 'statement')}."
    elif failing.intersection(campaign.survey.seconds) and campaign.is_exhausted:
        yield "No mutants were tried: the failing tests run the suspects only at import or in another process."
    elif not campaign.is_exhausted:
        yield "No mutants were tried: time ran out first. To allow more, raise `--budget`."
    if refused := sorted(test for test in unusable if unusable[test]):
        yield f"Mutants were not tried on {some_tests(refused)}: a rerun may not {unusable[refused[0]]}."
    if unsteady := [test for test in unusable if test in failing and not unusable[test]]:
        yield f"Mutants were not tried on {some_tests(unsteady)}, which did not fail in the same way once more."
