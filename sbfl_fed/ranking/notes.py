"""Plain statements of what a ranking is worth."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sbfl_fed.ranking.contrast import Contrast
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.wording import some_tests


def notes_on_spectrum(contrast: Contrast) -> list[str]:
    """Say which failures have no suspects, and whether there are passing tests to compare with."""
    positions = np.flatnonzero(contrast.without_suspects).tolist()
    has_suspects = len(positions) < contrast.failing.sum()
    if contrast.recording:
        results = [contrast.recording.results[position] for position in positions]
        codeless = [result.id for result in results if _ran_nothing(result)]
        aside = " (imports aside)" if contrast.recording.run.imported else ""
    else:
        codeless, aside = [contrast.spectrum.tests[position].id for position in positions], ""
    notes = []
    if codeless and has_suspects:
        notes.append(f"{some_tests(codeless)} ran no project code{aside}, so no suspect here is for that failure.")
    elif codeless:
        notes.append(
            f"{some_tests(codeless)} ran no project code{aside}, so there is nothing to rank. Look at the test, its "
            "fixtures and its data, or name the code with --fedrak-source."
        )
    if contrast.recording and (uncollected := [result.id for result in results if _is_uncollected(result)]):
        notes.append(f"{some_tests(uncollected)} could not be collected, and the traceback has no project line.")
    if has_suspects and not contrast.total_passed:
        notes.append("There is no passing test to compare with, so this ranking is weak. Run more of the suite.")
    return notes


def notes_on_run(run: Run, results: Sequence[Result]) -> list[str]:
    """The run's own notes, then those on flaky tests and on the failures among `results` that were not recorded."""
    notes = list(run.notes)
    if flaky := [result.id for result in run.results if result.outcome == "flaky"]:
        notes.append(f"{some_tests(flaky)} passed only on a rerun: flaky, and set aside.")
    unrecorded: defaultdict[str, list[str]] = defaultdict(list)
    for result in results:
        if result.unrecorded and result.outcome == "failed":
            unrecorded[result.unrecorded].append(result.id)
    for why, tests in unrecorded.items():
        subject = tests[0] if len(tests) == 1 else f"Each of {some_tests(tests)}"
        notes.append(f"{subject} {why}. The fault may be missing from the list, so no percentage is given.")
    return notes


def _is_uncollected(result: Result) -> bool:
    """Whether this is a collection error that is known in full. Only tests have `::` in their ids, and a line."""
    return "::" not in result.id and not result.line and not result.unrecorded


def _ran_nothing(result: Result) -> bool:
    return not (len(result.row) or result.unrecorded or _is_uncollected(result))
