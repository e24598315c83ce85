"""What `fedrak rank`, `why` and `explain` do with a loaded run: apply the project's settings, rank it, and report."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sbfl_fed import api
from sbfl_fed.project.files import refuse_overwriting
from sbfl_fed.project.settings import load_settings
from sbfl_fed.project.state import State
from sbfl_fed.reports import explanation, terminal
from sbfl_fed.reports.console import Console
from sbfl_fed.reports.formats import Options, parse_requests, write_reports
from sbfl_fed.reports.phrases import GREEN
from sbfl_fed.reports.viewpoint import Viewpoint
from sbfl_fed.results import Place, RankedTest, Ranking
from sbfl_fed.runs.hits import line_range
from sbfl_fed.runs.run import Run
from sbfl_fed.source.statements import split_lines
from sbfl_fed.spectra.importers.loaded import Loaded
from sbfl_fed.spectra.locations import parse_location
from sbfl_fed.spectra.selection import passing_tests_at, statement_at
from sbfl_fed.wording import first_few

SUSPECTS_CHECKED = 10  # of each cause, for edits to their files since the run


class Output(NamedTuple):
    text: str
    is_document: bool = False  # a report that was asked for with the path `-`
    problems: Sequence[str] = ()  # the reports that were not written


class Review:
    """A ranking, as seen from the working directory."""

    def __init__(
        self,
        loaded: Loaded,
        console: Console,
        tests: Sequence[str] = (),
        inputs: Sequence[Path] = (),
        junit: Sequence[Path] = (),
        **flags: Any,
    ) -> None:
        """Rank `loaded`, which came from `inputs` and `junit` or else is its project's last run.

        `tests` limits the failing tests that count. `flags` that are not None override `[tool.fedrak]`.
        """
        self._loaded, self._console, self._start = loaded, console, Path.cwd().resolve()
        self._settings = load_settings(loaded.root, **flags)
        self._requests = parse_requests(self._settings.report, self._start if flags.get("report") else loaded.root)
        for output in filter(None, (request.path for request in self._requests)):
            refuse_overwriting(output, [*inputs, *junit, State(loaded.root).last_run])
        self._ranking = api.rank(loaded, self._settings.formula, tests=[self._from_root(test) for test in tests])
        options = [f"--junit={path}" for path in junit] + [f"--test={test}" for test in tests]
        if flags.get("formula"):
            options.append(f"--formula={self._settings.formula}")
        self._viewpoint = self._viewpoint_of(inputs, junit).with_options(*options)

    def report(self, *, after_reruns: bool = False) -> Output:
        """Write the reports that were asked for, and return what is to be printed.

        With `after_reruns`, the terminal does not suggest them, even if they found nothing.
        """
        options = Options(self._viewpoint, self._settings.top, self._settings.by)
        printed, problems = write_reports(self._ranking, self._requests, options)
        if any(request.alone for request in self._requests):
            return Output(printed, is_document=True, problems=problems)
        return Output(self._console.encodable(printed) + self._summary(options, after_reruns), problems=problems)

    def explain(self, location: str, *, in_full: bool = False, as_json: bool = False) -> str:
        data = self._loaded.data
        files = data.sources.keys() if isinstance(data, Run) else {place.file for place in data.places}
        file, line = parse_location(location, self._loaded.root, self._start, files)
        ranking = self._with_edit_note([file])
        if suspect := ranking.suspects.find(file, line):
            subject = explanation.subject_of(ranking, suspect)
        elif isinstance(data, Run):
            place = statement_at(data, file, line)
            subject = explanation.Subject(place, [*self._failing_tests_at(data, place), *passing_tests_at(data, place)])
        else:
            subject = explanation.Subject(Place(file, line, line), [])
        if as_json:
            return explanation.render_json(ranking, subject, self._viewpoint)
        return explanation.render(ranking, subject, self._viewpoint, self._console, in_full=in_full)

    def _summary(self, options: Options, after_reruns: bool) -> str:
        ranking = self._ranking
        if options.top == 0:
            return ""
        if not ranking.tally.failed:
            return self._console.render([(f"fedrak: {remark}", "")] for remark in [GREEN, *ranking.notes])
        best = [each for group in ranking.groups for each in group.suspects.top(options.top or SUSPECTS_CHECKED)]
        ranking = self._with_edit_note([each.place.file for each in best])
        return terminal.render(ranking._replace(reran=ranking.reran or after_reruns), options, self._console)

    def _viewpoint_of(self, inputs: Sequence[Path], junit: Sequence[Path]) -> Viewpoint:
        run, root = self._loaded.data, self._loaded.root
        if isinstance(run, Run):
            viewpoint = Viewpoint.at(self._start, root, run.repository_folder, run.invocation)
        else:
            viewpoint = Viewpoint.at(self._start, root)
        if junit or (inputs and api.project_folder(inputs) != root):
            return viewpoint._replace(explain_arguments=tuple(map(str, inputs)), why_arguments=None)
        return viewpoint

    def _failing_tests_at(self, run: Run, place: Place) -> list[RankedTest]:
        """The failing tests that ran an unranked statement, as a flaky test's are."""
        counted = {test.id: test for test in self._ranking.tests if test.failed}
        results = [result for result in run.failing if result.id in counted]
        lines = line_range(place.line, place.end_line)
        return [counted[result.id] for result in results if run.hits(result).get(place.file, 0) & lines]

    def _from_root(self, test: str) -> str:
        """Turn an id as pytest prints it, from the working directory, into one as it is recorded, from the root."""
        file, colons, rest = test.partition("::")
        path = Path(os.path.realpath(self._start / file))
        if file and os.path.exists(path) and self._loaded.root in path.parents:
            return path.relative_to(self._loaded.root).as_posix() + colons + rest
        return test

    def _with_edit_note(self, files: Sequence[str]) -> Ranking:
        """Add a note if some of `files` were edited after the run, since their line numbers may have moved."""
        ranking, root = self._ranking, self._loaded.root
        edited = [
            self._viewpoint.path(file)
            for file in dict.fromkeys(files)
            if os.path.isfile(root / file)
            and ranking.source_lines(file) not in ([], split_lines((root / file).read_bytes()))
        ]
        note = f"Edited since this run, and shown as it ran: {first_few(edited, 3)}"
        return ranking._replace(notes=[*ranking.notes, note]) if edited else ranking
