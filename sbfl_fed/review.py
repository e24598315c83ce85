"""What `fedrak rank` and `fedrak explain` do: load the inputs, apply the project's settings, and report."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from sbfl_fed import api
from sbfl_fed.project.files import refuse_overwriting
from sbfl_fed.project.roots import project_root
from sbfl_fed.project.settings import load_settings
from sbfl_fed.project.state import State
from sbfl_fed.reports import explanation, terminal
from sbfl_fed.reports.console import Console
from sbfl_fed.reports.formats import parse_requests, write_report
from sbfl_fed.reports.phrases import GREEN
from sbfl_fed.results import Place, Ranking
from sbfl_fed.runs.run import Run
from sbfl_fed.source.statements import split_lines
from sbfl_fed.spectra.locations import parse_location
from sbfl_fed.spectra.selection import passing_tests_at, statement_at
from sbfl_fed.wording import first_few

Level = Literal["statement", "function", "file"]


class Review:
    def __init__(
        self,
        inputs: Sequence[Path],
        junit: Sequence[Path],
        tests: Sequence[str],
        console: Console,
        *,
        formula: str | None = None,
        top: int | None = None,
        reports: list[str] | None = None,
    ) -> None:
        """Options that are None come from `[tool.fedrak]`."""
        self._start = Path.cwd().resolve()
        root = project_root(self._start)
        self._settings = load_settings(root, formula=formula, top=top, report=reports)
        self._requests = parse_requests(self._settings.report, root if reports is None else self._start)
        for output in filter(None, (request.path for request in self._requests)):
            refuse_overwriting(output, [*inputs, *junit, State(root).last_run])
        self._loaded = loaded = api.load(*inputs, junit=junit, root=root)
        self._ranking = api.rank(loaded, self._settings.formula, tests=[self._from_root(test) for test in tests])
        self._is_last_run = not (inputs or junit or tests or formula)
        self._console = console.seen_from(self._start, loaded.root)

    def write_reports(self) -> str:
        """Returns the reports that are printed."""
        root, top = self._loaded.root, self._settings.top
        return self._console.encodable("".join(write_report(self._ranking, each, root, top) for each in self._requests))

    def summary(self, by: Level) -> str:
        ranking, console, top = self._ranking, self._console, self._settings.top
        if not top:
            return ""
        if not ranking.tally.failed:
            return console.render([[(f"fedrak: {GREEN}", "")]])
        lists = [ranking.suspects, *(group.suspects for group in ranking.groups)]
        ranking = self._with_edit_note([suspect.place.file for each in lists for suspect in each.top(top)])
        if by == "statement" or not ranking.suspects:
            return terminal.render(ranking, console, top, hint=self._is_last_run)
        regions = ranking.suspects.functions() if by == "function" else ranking.suspects.files()
        return terminal.render_regions(ranking, regions, console, top)

    def explain(self, location: str, in_full: bool) -> str:
        data = self._loaded.data
        files = data.sources.keys() if isinstance(data, Run) else {place.file for place in data.places}
        file, line = parse_location(location, self._loaded.root, self._start, files)
        ranking = self._with_edit_note([file])
        if suspect := ranking.suspects.find(file, line):
            return explanation.render(ranking, suspect, self._console, in_full=in_full)
        place = statement_at(data, file, line) if isinstance(data, Run) else Place(file, line, line)
        passing = passing_tests_at(data, place) if isinstance(data, Run) else []
        return explanation.render_unranked(ranking, place, passing, self._console, in_full=in_full)

    def _from_root(self, test: str) -> str:
        """pytest prints ids relative to the working directory, and records them relative to its root."""
        file, colons, rest = test.partition("::")
        path = Path(os.path.realpath(self._start / file))
        if file and os.path.exists(path) and self._loaded.root in path.parents:
            return path.relative_to(self._loaded.root).as_posix() + colons + rest
        return test

    def _with_edit_note(self, files: Sequence[str]) -> Ranking:
        """The report shows files as they ran, so its line numbers may no longer be the editor's."""
        ranking, root = self._ranking, self._loaded.root
        edited = [
            file
            for file in dict.fromkeys(files)
            if os.path.isfile(root / file)
            and ranking.source_lines(file) not in ([], split_lines((root / file).read_bytes()))
        ]
        note = f"Edited since this run, and shown as it ran: {first_few(edited, 3)}"
        return ranking._replace(notes=[*ranking.notes, note]) if edited else ranking
