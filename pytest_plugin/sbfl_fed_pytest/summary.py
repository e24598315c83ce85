"""What the plugin prints and writes about a run that is over."""

import sys
from collections.abc import Sequence

from sbfl_fed.diagnose import diagnose
from sbfl_fed.errors import FedrakError
from sbfl_fed.progress import Status
from sbfl_fed.project.layout import Layout
from sbfl_fed.project.settings import Settings
from sbfl_fed.reports.console import Console
from sbfl_fed.reports.formats import Request, write_report
from sbfl_fed.results import Ranking
from sbfl_fed.runs.run import Run
from sbfl_fed.wording import plural

MANY_LINES = 5_000  # from about this size on, ranking takes long enough to be announced


class Summary:
    """Ranking and the reports are imported late, so that a green run pays for neither."""

    def __init__(self, layout: Layout, settings: Settings, requests: Sequence[Request]) -> None:
        self._layout, self._settings, self._requests = layout, settings, requests
        self._problems: list[str] = []

    def report(self, run: Run, console: Console, status: Status) -> str:
        """Write the reports that were asked for, and return the text to print."""
        if not run.failing and not self._requests:
            return self._green_line(run, console)
        from sbfl_fed.spectra.importers.loaded import Loaded

        if (lines := sum(map(int.bit_count, run.failing_hits().values()))) > MANY_LINES:
            status(f"ranking {plural(lines, 'line')}...")
        ranking = diagnose(Loaded(run, self._layout.root), self._settings.formula)
        printed = "".join(self._write(ranking, request) for request in self._requests)
        if not run.failing:
            return printed + self._green_line(run, console)
        from sbfl_fed.reports import terminal

        ranking = ranking._replace(notes=[*ranking.notes, *self._problems])
        # A library that is under test may be the broken thing.
        console = console._replace(colour=console.colour and not self._is_under_test("rich"))
        return printed + terminal.render(ranking, console, self._settings.top)

    def _write(self, ranking: Ranking, request: Request) -> str:
        try:
            return write_report(ranking, request, self._layout.root, self._settings.top)
        except (OSError, FedrakError) as error:
            self._problems.append(f"{request.path} was not written: {getattr(error, 'strerror', error)}.")
            return ""

    def _green_line(self, run: Run, console: Console) -> str:
        remarks = [*run.notes, *self._problems]
        if run.still_failing:
            remarks.append(f"{plural(len(run.still_failing), 'test')} failed earlier and did not run this time.")
        if flaky := sum(result.outcome == "flaky" for result in run.results):
            remarks.append(f"Set aside as flaky: {plural(flaky, 'test')} that passed only on a rerun.")
        return console._replace(colour=False).render([[(f"fedrak: {' '.join(remarks)}", "")]] if remarks else [])

    def _is_under_test(self, dependency: str) -> bool:
        file = getattr(sys.modules.get(dependency), "__file__", None)
        return bool(file and self._layout.name_of(file))
