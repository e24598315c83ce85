"""Turns a failure whose cause has become known into a stored fault."""

from pathlib import Path
from typing import NamedTuple

from sbfl_fed.errors import InputError
from sbfl_fed.project.state import State
from sbfl_fed.results import Place
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.findings import Findings
from sbfl_fed.runs.fixes import Fix
from sbfl_fed.runs.hits import line_range
from sbfl_fed.runs.run import Run
from sbfl_fed.source.edits import Comparison, compare
from sbfl_fed.source.statements import Statement, parse_source
from sbfl_fed.spectra.locations import parse_location
from sbfl_fed.tuning.faults import fault_from_run
from sbfl_fed.tuning.store import keep_fault
from sbfl_fed.wording import IF_CACHED


def learn_from_fix(state: State, red: Run, fix: Fix) -> bool:
    """Store a fix as a known fault, and return whether it was new. A confirmed one stays as confirmed."""
    fault = fault_from_run(red._replace(findings=Findings()), lambda place: place[:2] in fix.statements, fix.cured)
    return fault is not None and keep_fault(state, fault, replace=False)


class Confirmed(NamedTuple):
    place: Place  # as it was when the tests failed
    code: str
    edited: bool  # whether its file has changed since


def confirm_fault(state: State, location: str, start: Path) -> Confirmed:
    """Store the statement at `FILE:LINE`, seen from the folder `start`, as the cause of the failures that ran it."""
    if not state.red_run.exists():
        raise InputError(f"{state.folder} holds no failing run. Run `pytest --fedrak` while a test fails.")
    red = load_run(state.red_run)
    file, line = parse_location(location, state.root, start, red.sources)
    then = red.sources[file]
    withheld = file in red.withheld  # the run holds only its outline, so lines are taken as they were numbered then
    now = (state.root / file).read_bytes() if (state.root / file).is_file() and not withheld else then
    source = parse_source(then)
    statement = source.at(line) if now == then else _meant(compare(then, now), line)
    if statement is None:
        raise InputError(f"{file}:{line} held no statement when the tests failed. Give a line number from that run.")
    place, lines = source.place(file, statement), line_range(statement.line, statement.end_line)
    tests = [test.id for test in red.failing if red.hits(test).get(file, 0) & lines]
    fault = fault_from_run(red._replace(findings=Findings()), place.__eq__, tests)
    if fault is None:
        raise InputError(
            f"no failing test ran {file}:{line}. If code was missing, give the statement beside the gap. {IF_CACHED}"
        )
    keep_fault(state, fault)
    code = "(this file's text is withheld)" if withheld else source.lines[place.line - 1].strip()
    return Confirmed(place, code, now != then)


def _meant(edit: Comparison, line: int) -> Statement | None:
    """Find the statement that a line number means after a fix: the changed one, by the report or by the editor."""
    as_reported, in_editor = edit.old.at(line), edit.new.at(line)
    if as_reported in edit.edited_in_old():
        return as_reported
    for hunk in edit.hunks:
        if in_editor in (written := edit.new.statements[hunk.new.start : hunk.new.stop]):
            if replaced := edit.old.statements[hunk.old.start : hunk.old.stop]:
                return replaced[min(written.index(in_editor), len(replaced) - 1)]
            return next(reversed(edit.old.statements[: hunk.old.start + 1]), None)  # beside the gap that was filled
    return as_reported
