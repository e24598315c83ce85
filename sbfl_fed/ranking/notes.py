"""Plain statements of what a ranking is worth."""

from collections.abc import Sequence

from sbfl_fed.results import Tally
from sbfl_fed.runs.run import Run
from sbfl_fed.wording import some_tests


def notes_on_spectrum(tally: Tally, codeless: Sequence[str]) -> list[str]:
    """`codeless` are the failing tests that ran no statement."""
    notes = []
    if codeless and len(codeless) == tally.failed:
        notes.append(
            f"{some_tests(codeless)} ran no project code, so there is nothing to rank. Look at the test, its fixtures "
            "and its data, or name the code with --fedrak-source."
        )
    elif codeless:
        notes.append(f"{some_tests(codeless)} ran no project code, so this ranking says nothing about that failure.")
    if tally.failed > len(codeless) and not tally.passed:
        notes.append("There is no passing test to compare with, so this ranking is weak. Run more of the suite.")
    return notes


def notes_on_run(run: Run) -> list[str]:
    notes = list(run.notes)
    if flaky := [result.id for result in run.results if result.outcome == "flaky"]:
        notes.append(f"{some_tests(flaky)} passed only on a rerun: flaky, and set aside.")
    return notes
