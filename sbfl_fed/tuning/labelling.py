"""Turns a failure whose cause has become known into a stored fault."""

from sbfl_fed.errors import InputError
from sbfl_fed.project.state import State
from sbfl_fed.results import Place
from sbfl_fed.source.statements import parse_source
from sbfl_fed.spectra.fixes import Fix
from sbfl_fed.spectra.hits import line_range
from sbfl_fed.spectra.run import Run
from sbfl_fed.tuning.faults import fault_from_run, keep_fault


def learn_from_fix(state: State, red: Run, fix: Fix) -> bool:
    """Returns whether a fault was stored. One that the user has confirmed stays as confirmed."""
    fault = fault_from_run(red._replace(probes={}), lambda place: place[:2] in fix.statements, fix.cured)
    return fault is not None and keep_fault(state, fault, replace=False)


def confirm_fault(state: State, red: Run, file: str, line: int) -> Place:
    """Store the statement at `line` as the cause of the failures that ran it."""
    source = parse_source(red.sources[file])
    statement = source.at(line)
    if statement is None:
        raise InputError(f"{file}:{line} held no statement when the tests failed. Give a line number from that run.")
    place, lines = source.place(file, statement), line_range(statement.line, statement.end_line)
    tests = [test.id for test in red.failing if red.hits(test).get(file, 0) & lines]
    fault = fault_from_run(red._replace(probes={}), place.__eq__, tests)
    if fault is None:
        raise InputError(f"no failing test ran {file}:{line}. If code was missing, give the statement beside the gap.")
    keep_fault(state, fault)
    return place
