"""A pytest plugin for deep_record.py: one worker, and a budget in processor time, which load cannot distort."""

import time
from types import SimpleNamespace
from typing import Any

from sbfl_fed.experiments.mutation import campaign, probing
from sbfl_fed_pytest.deep import deepen


class Metered(campaign.Campaign):
    running: "Metered | None" = None
    start: float | None = None

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        Metered.running = self

    def _probed(self, *arguments: Any) -> None:
        """Each probe's `seconds` become the time used so far, so that smaller budgets can be replayed."""
        count = len(self.probes)
        super()._probed(*arguments)
        if len(self.probes) > count:
            self.probes[-1] = self.probes[-1]._replace(seconds=round(clock(), 4))


def clock() -> float:
    """The processor time of pytest and its worker since probing began."""
    if Metered.start is None:
        Metered.start = time.process_time()
    return time.process_time() - Metered.start + (Metered.running.spent if Metered.running else 0)


campaign.PATIENCE = 3.0  # this is by the clock, and the machine may be busy
probing.Campaign, probing.core_count = Metered, lambda: 1
probing.time = deepen.time = SimpleNamespace(monotonic=clock)
