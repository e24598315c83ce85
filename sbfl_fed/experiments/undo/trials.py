"""Two ways to run tests with edits undone: from a clean state, or by hot patches in a trial that stays open."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from sbfl_fed.experiments.investigation import Case, tests_to_run
from sbfl_fed.experiments.undo.edits import Edits, Undone
from sbfl_fed.experiments.undo.hot_patching import HotPatchObserver
from sbfl_fed.rerun.engine import LEAST_LIMIT, SLOWDOWN, Engine
from sbfl_fed.rerun.messages import Observation, Request

Rerun = Callable[[Undone, Sequence[Case]], dict[str, Observation]]
Trials = Callable[[], AbstractContextManager[Rerun]]
"""Gives one thread its way to rerun."""


@contextmanager
def clean_trials(engine: Engine, edits: Edits) -> Iterator[Rerun]:
    def rerun(undone: Undone, cases: Sequence[Case]) -> dict[str, Observation]:
        witnesses = [test for case in cases for test in case.witnesses]
        seen = engine.run(Request([*tests_to_run(cases), *witnesses], edits.overlay(undone)))
        for case in cases:
            if case.id in seen and seen[case.id].passed:
                failures = (seen[test] for test in case.witnesses if test in seen and not seen[test].passed)
                seen[case.id] = next(failures, seen[case.id])
        return seen

    yield rerun


@contextmanager
def hot_trials(engine: Engine, edits: Edits, every_case: Sequence[Case]) -> Iterator[Rerun]:
    # A deleted module does nothing until something imports it, so it can be there from the start.
    deleted = {file.name: file.old for file in edits.files if file.new is None and file.kind == "edit"}
    with engine.open(Request(tests_to_run(every_case), deleted), HotPatchObserver) as trial:

        def rerun(undone: Undone, cases: Sequence[Case]) -> dict[str, Observation]:
            tests = tests_to_run(cases)
            limit = max(SLOWDOWN * max(map(engine.usual_seconds, tests)), LEAST_LIMIT / 4)
            definitions = edits.definitions(undone)
            seen = trial.ask("run_patched", limit + LEAST_LIMIT, definitions=definitions, tests=tests, limit=limit)
            return {test: Observation(*fields) for test, fields in (seen or {}).items() if fields}

        yield rerun
