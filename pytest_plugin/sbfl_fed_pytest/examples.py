"""Tells the example on which a Hypothesis test fails from the many others that it tried.

Hypothesis ends by running the smallest failing example once more. The lines of that run are the evidence: together,
all the examples run nearly everything.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from sbfl_fed.recording.collector import Collector
from sbfl_fed.recording.patches import Patches, hide_own_frame
from sbfl_fed_pytest.attempts import Attempt


def follow_examples(collector: Collector, patches: Patches, running: Callable[[], Attempt | None], core: Any) -> None:
    """Take `hypothesis.core`, and note on the running attempt which steps each failing final example took."""
    execute = core.StateForActualGivenExecution.execute_once

    @wraps(execute)
    def execute_noted(*args: Any, **kwargs: Any) -> Any:
        attempt = running() if kwargs.get("is_final") else None
        if attempt:
            collector.flush()
            collector.follow_loops_afresh()
            first_step = len(attempt.test.context.steps)
        try:
            return execute(*args, **kwargs)
        except BaseException as error:
            hide_own_frame(error)
            if attempt:
                collector.flush()
                attempt.failing_examples.append((error, attempt.test.context.steps[first_step:]))
            raise

    patches.set(core.StateForActualGivenExecution, "execute_once", execute_noted)
