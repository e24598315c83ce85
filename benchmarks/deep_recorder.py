"""A pytest plugin for deep_record.py: one worker, and a budget in processor time, which others' load cannot distort."""

import time
from types import SimpleNamespace

from sbfl_fed.mutation import campaign, probing


class Metered(campaign.Campaign):
    running: "Metered | None" = None

    def __init__(self, *arguments):
        super().__init__(*arguments)
        Metered.running = self

    def _probed(self, *arguments):
        """Each probe's `seconds` become the time used so far, so that smaller budgets can be replayed."""
        count = len(self.probes)
        super()._probed(*arguments)
        if len(self.probes) > count:
            self.probes[-1] = self.probes[-1]._replace(seconds=round(clock() - started[0], 4))


started: list[float] = []


def clock() -> float:
    now = time.process_time() + (Metered.running.spent if Metered.running else 0)
    started.append(now) if not started else None
    return now


campaign.PATIENCE = 3.0
probing.Campaign, probing.core_count, probing.time = Metered, lambda: 1, SimpleNamespace(monotonic=clock)
