"""A project's saved runs: relating a new run to them, and adding it."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property

from sbfl_fed.project.checkout import Checkout, name_from
from sbfl_fed.project.digests import DigestKey
from sbfl_fed.project.secrets import Secrets, secret_values
from sbfl_fed.project.state import State
from sbfl_fed.runs.archive import load_if_readable, save_run
from sbfl_fed.runs.concealing import mask_names, mask_texts, withhold_files
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.runs.snapshots import inputs_of, read_support_files, take_snapshot, texts_of

MANY_TESTS, LARGE_RUN_BYTES = 10_000, 4 << 20

WasDue = Callable[[str], bool]
"""Says whether a run would have included a test, so that one which is missing no longer exists."""

# The plugin imports this module before any conftest file, which may change the environment.
FIRST_ENVIRONMENT = dict(os.environ)


class History:
    def __init__(self, state: State, environment: Mapping[str, str] = FIRST_ENVIRONMENT) -> None:
        """`environment` is the one in which pytest was started."""
        self._state, self._environment = state, environment

    def is_slow_for(self, run: Run) -> bool:
        """Say whether relating and saving this run takes long enough to be announced."""
        last = self._state.last_run
        return len(run.results) > MANY_TESTS or (last.is_file() and last.stat().st_size > LARGE_RUN_BYTES)

    def relate(self, run: Run, was_due: WasDue, since: str | None) -> Run:
        """Make a fresh run fit to be stored and reported.

        It gains the passing tests that it left out, a snapshot of its surroundings and, if it is red, what has
        changed since its baseline. It loses its secrets.
        """
        root, last = self._state.root, self._last
        secrets = Secrets(secret_values(self._variables))
        run = mask_names(run, secrets)
        left_out, unrun_failures = (
            _left_out(run, last, lambda test: was_due(secrets.unmask(test))) if last else ([], [])
        )
        if last and (left_out or unrun_failures):
            from sbfl_fed.runs.reuse import with_earlier_files

            run = with_earlier_files(run, last, root)
        key, support, inputs = DigestKey(self._state), read_support_files(run, root), inputs_of(run, left_out)
        checkout = Checkout(root, {*run.sources, *run.test_sources, *support, *inputs.files})
        run = run._replace(snapshot=take_snapshot(run, support, inputs, checkout, key, self._environment))
        run = withhold_files(run, checkout, key, secrets, last)
        if checkout.main is not None:
            folder = name_from(root / checkout.main, root)
            run = run._replace(repository_folder="" if folder == "." else folder)
        if last and (left_out or last.failing or last.still_failing):
            from sbfl_fed.runs.reuse import reuse_earlier

            run = reuse_earlier(run, last, left_out, unrun_failures, root)
        if not run.failing:
            return run
        from sbfl_fed.runs.recent import Recent

        run = Recent(run, load_if_readable(self._state.green_run), checkout, key).mark(since, self._environment)
        return mask_texts(run, checkout, self._variables)

    def conceal(self, red: Run) -> Run:
        """Mask the secrets in a red run's findings. Report only what this returns."""
        checkout = Checkout(self._state.root, {*texts_of(red), *inputs_of(red).files})
        return mask_texts(red, checkout, self._variables)

    def unfixed_run(self) -> Run | None:
        """Give the last red run, unless a green one has followed it. Ask before saving a new run."""
        if self._last is None or self._last.is_green:
            return None
        return self._last if self._last.failing else load_if_readable(self._state.red_run)

    def save(self, run: Run) -> None:
        """Store a fresh run as the last one, and as the last green or red one."""
        paths = [self._state.last_run]
        if run.is_green:
            paths.append(self._state.green_run)
        if run.failing:
            paths.append(self._state.red_run)
        self._state.create()
        save_run(run, *paths)

    def save_findings(self, red: Run) -> None:
        """Store the last red run again, now that it holds findings."""
        paths = [self._state.red_run]
        if self._last and self._last.failing:
            paths.append(self._state.last_run)
        save_run(self.conceal(red), *paths)

    @cached_property
    def _last(self) -> Run | None:
        return load_if_readable(self._state.last_run)

    @property
    def _variables(self) -> dict[str, str]:
        """The variables from the start, with those that conftest files and tests have added or replaced."""
        replaced = {
            f"{name}_NOW": value for name, value in os.environ.items() if self._environment.get(name, value) != value
        }
        return {**os.environ, **self._environment, **replaced}


def _left_out(run: Run, earlier: Run, was_due: WasDue) -> tuple[list[Result], list[str]]:
    """Find the earlier run's tests that still exist and did not run: its passing results, and the ids of failures."""
    ran = {result.node_id for result in run.results}
    absent = [result for result in earlier.results if result.node_id not in ran and not was_due(result.node_id)]
    failures = [test for test in earlier.still_failing if test not in ran and not was_due(test)]
    failures += [result.node_id for result in absent if result.outcome == "failed"]
    return [result for result in absent if result.outcome == "passed"], list(dict.fromkeys(failures))
