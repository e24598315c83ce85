"""What the plugin prints and writes about a run that is over."""

import sys
from collections.abc import Sequence

from sbfl_fed.diagnose import diagnose
from sbfl_fed.progress import Status
from sbfl_fed.project.layout import Layout
from sbfl_fed.project.settings import Settings
from sbfl_fed.reports.console import Console
from sbfl_fed.reports.formats import Options, Request, write_reports
from sbfl_fed.reports.viewpoint import Viewpoint
from sbfl_fed.runs.run import Run
from sbfl_fed.wording import plural

MANY_LINES = 5_000  # from about this size on, ranking takes long enough to be announced


class Summary:
    """Ranks a finished run and reports it. What that needs is imported late, so that a green run does not pay."""

    def __init__(self, layout: Layout, settings: Settings, requests: Sequence[Request]) -> None:
        self._layout, self._settings, self._requests = layout, settings, requests

    def report(self, run: Run, console: Console, status: Status) -> str:
        """Write the reports that were asked for, and return the text to print."""
        if not run.failing and not self._requests:
            return _green_line(run, console)
        from sbfl_fed.spectra.importers.loaded import Loaded

        if (lines := sum(map(int.bit_count, run.failing_hits().values()))) > MANY_LINES:
            status(f"ranking {plural(lines, 'line')}...")
        ranking = diagnose(Loaded(run, self._layout.root), self._settings.formula)
        options = Options(self._viewpoint(run), self._settings.top, self._settings.by)
        printed, problems = write_reports(ranking, self._requests, options)
        # pytest would answer one character that the terminal lacks by escaping all of the text, newlines included.
        printed = console.encodable(printed)
        if not run.failing:
            return printed + _green_line(run.noted(*problems), console)
        from sbfl_fed.reports import terminal

        # rich does the colouring, so it is not used where it is the code under test, and may be what is broken.
        console = console._replace(colour=console.colour and not self._is_under_test("rich"))
        ranking = ranking._replace(notes=[*ranking.notes, *problems])
        return printed + terminal.render(ranking, options, console)

    def _viewpoint(self, run: Run) -> Viewpoint:
        root, formula = self._layout.root, self._settings.formula
        start = root / run.invocation.folder if run.invocation else root
        viewpoint = Viewpoint.at(start, root, run.repository_folder, run.invocation)
        return viewpoint if formula == Settings().formula else viewpoint.with_options(f"--formula={formula}")

    def _is_under_test(self, dependency: str) -> bool:
        file = getattr(sys.modules.get(dependency), "__file__", None)
        return bool(file and self._layout.name_of(file))


def _green_line(run: Run, console: Console) -> str:
    """What there is to say about a run without failures, which is usually nothing."""
    remarks = list(run.notes)
    if run.still_failing:
        remarks.append(f"{plural(len(run.still_failing), 'test')} failed earlier and did not run this time.")
    if flaky := sum(result.outcome == "flaky" for result in run.results):
        remarks.append(f"Set aside as flaky: {plural(flaky, 'test')} that passed only on a rerun.")
    return console._replace(colour=False).render([[(f"fedrak: {' '.join(remarks)}", "")]] if remarks else [])
