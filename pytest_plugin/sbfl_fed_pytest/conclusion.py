"""What happens once the tests are over: remember the run, rank it, and say so."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from sbfl_fed.errors import FedrakError, InputError
from sbfl_fed.project.layout import Layout
from sbfl_fed.project.settings import Settings
from sbfl_fed.project.state import State
from sbfl_fed.reports.console import Console
from sbfl_fed.reports.formats import Request, write_report
from sbfl_fed.results import Ranking
from sbfl_fed.runtime import no_garbage_collection, one_blas_thread
from sbfl_fed.spectra.run import Run
from sbfl_fed.spectra.store import load_run, save_run
from sbfl_fed.wording import plural
from sbfl_fed_pytest.status import StatusLine

# From about these sizes on, a step takes long enough to be announced.
MANY_TESTS, MANY_LINES, LARGE_RUN_BYTES = 10_000, 5_000, 1 << 20


class Conclusion:
    """Everything beyond saving is imported late, so that a green run pays for none of it."""

    def __init__(self, layout: Layout, settings: Settings, requests: Sequence[Request]) -> None:
        self._layout, self._settings, self._requests = layout, settings, requests
        self._state = State(layout.root)
        self._remarks: list[str] = []

    def conclude(
        self,
        run: Run,
        was_due: Callable[[str], bool],
        console: Console,
        status: StatusLine,
        deepen: Callable[[Run], Run] | None = None,
    ) -> str:
        """Returns the text to print."""
        with warnings.catch_warnings(action="ignore"):
            if any(result.outcome in ("passed", "failed") for result in run.results):
                if len(run.results) > MANY_TESTS or _size(self._state.last_run) > LARGE_RUN_BYTES:
                    status.show("saving the run...")
                run = self._remember(run, was_due, deepen)
                status.clear()
            if not run.failing and not self._requests:
                return self._green_line(run, console)
            if (lines := sum(map(int.bit_count, run.failing_hits().values()))) > MANY_LINES:
                status.show(f"ranking {plural(lines, 'line')}...")
            ranking = self._rank(run)
            printed = "".join(self._write(ranking, request) for request in self._requests)
            if not run.failing:
                return printed + self._green_line(run, console)
            from sbfl_fed.reports import terminal

            ranking = ranking._replace(notes=[*ranking.notes, *self._remarks])
            console = console._replace(colour=console.colour and not self._is_under_test("rich"))
            return printed + terminal.render(ranking, console, self._settings.top)

    def _remember(self, run: Run, was_due: Callable[[str], bool], deepen: Callable[[Run], Run] | None) -> Run:
        state = self._state
        earlier = _load(state.last_run)
        if earlier:
            from sbfl_fed.spectra.reuse import reuse_earlier

            run = reuse_earlier(run, earlier, state.root, was_due)
        red = earlier if earlier and earlier.failing else earlier and not earlier.is_green and _load(state.red_run)
        if run.failing:
            from sbfl_fed.spectra.recent import mark_recent

            run = mark_recent(run, state.root, self._settings.since, _load(state.green_run))
            if deepen:
                with _few_threads():
                    run = deepen(run)
        try:
            state.create()
            save_run(run, state.last_run, *[state.green_run] * run.is_green, *[state.red_run] * bool(run.failing))
            if red:
                self._learn(red, run)
        except OSError as error:
            self._remarks.append(f"This run was not saved in {state.folder}: {error.strerror}.")
        return run

    def _learn(self, red: Run, run: Run) -> None:
        from sbfl_fed.spectra.fixes import find_fix

        if fix := find_fix(red, run):
            with self._numpy():
                from sbfl_fed.tuning.labelling import learn_from_fix

                if learn_from_fix(self._state, red, fix):
                    file, line = min(fix.statements)
                    self._remarks.append(
                        f"Learned from the fix at {file}:{line}. If the fault was elsewhere, use `fedrak confirm`."
                    )

    def _rank(self, run: Run) -> Ranking:
        with self._numpy():
            from sbfl_fed.localize import rank_run
            from sbfl_fed.ranking.weights import project_weights

            try:
                weights = project_weights(self._state)
            except (InputError, OSError) as error:
                weights = None
                self._remarks.append(f"The default weights were used: {error}")
            return rank_run(run, self._settings.formula, weights=weights)

    @contextmanager
    def _numpy(self) -> Iterator[None]:
        """NumPy as ranking needs it, whatever the tests have done to its settings."""
        with no_garbage_collection():
            with _few_threads():
                import numpy as np
            if not hasattr(np, "ndarray") and self._is_under_test("numpy"):
                raise FedrakError("this project's numpy hides the one that ranking needs. Try `fedrak rank`.")
            with np.errstate(all="ignore"):
                yield

    def _write(self, ranking: Ranking, request: Request) -> str:
        try:
            return write_report(ranking, request, self._layout.root, self._settings.top)
        except (OSError, FedrakError) as error:
            self._remarks.append(f"{request.path} was not written: {getattr(error, 'strerror', error)}.")
            return ""

    def _green_line(self, run: Run, console: Console) -> str:
        remarks = self._remarks
        if run.still_failing:
            remarks = [*remarks, f"{plural(len(run.still_failing), 'test')} failed earlier and did not run this time."]
        if flaky := sum(result.outcome == "flaky" for result in run.results):
            remarks = [*remarks, f"Set aside as flaky: {plural(flaky, 'test')} that passed only on a rerun."]
        return console._replace(colour=False).render([[(f"fedrak: {' '.join(remarks)}", "")]] if remarks else [])

    def _is_under_test(self, dependency: str) -> bool:
        """Then it may be the broken thing."""
        file = getattr(sys.modules.get(dependency), "__file__", None)
        return bool(file and self._layout.name_of(file))


def _load(path: Path) -> Run | None:
    """An earlier run only improves this one, so one that cannot be read is done without."""
    try:
        return load_run(path)
    except (OSError, InputError):
        return None


def _size(path: Path) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _few_threads() -> AbstractContextManager[None]:
    """A program that embeds pytest may go on to use NumPy, so it keeps its threads."""
    program = Path(sys.argv[0] if sys.argv else "")
    return one_blas_thread() if "pytest" in (program.stem, program.parent.name) else nullcontext()
