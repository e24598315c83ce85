"""Runs `fedrak why` in the current folder on one worker, with the budget counted in processor time. Linux only.

python why_in_processor_time.py SECONDS

The experiments on chance and order are left out, since no bug of the corpus is of those kinds.
"""

import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from sbfl_fed.diagnose import why
from sbfl_fed.experiments import starting, table
from sbfl_fed.experiments.options import Options
from sbfl_fed.project.state import State
from sbfl_fed.rerun import budget, engine, trial

LEFT_OUT = ("repeating", "looking for polluters", "looking for needed tests")
REFRESH_SECONDS = 0.1
WAITING_COST = 0.02  # of a second by the clock, so that a rerun that only waits still ends


class ProcessorClock:
    """Counts the processor time of this process and all that it has started."""

    def __init__(self) -> None:
        self._read_at = self._seconds = 0.0

    def __call__(self) -> float:
        now = time.monotonic()
        if now - self._read_at > REFRESH_SECONDS:
            self._read_at = now
            self._seconds = max(self._seconds, _ticks(str(os.getpid())) / os.sysconf("SC_CLK_TCK"))
        return self._seconds + WAITING_COST * now


def _ticks(pid: str) -> int:
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        children = [child for task in Path(f"/proc/{pid}/task").iterdir() for child in _children(task)]
    except OSError:
        return 0
    return sum(map(int, fields[11:15])) + sum(map(_ticks, children))


def _children(task: Path) -> list[str]:
    return (task / "children").read_text().split()


def main() -> None:
    clock = SimpleNamespace(monotonic=ProcessorClock())
    for module in (budget, engine, trial):
        vars(module)["time"] = clock
    starting.MAX_WORKERS = 1
    vars(table)["EXPERIMENTS"] = [each for each in table.EXPERIMENTS if each.doing not in LEFT_OUT]
    seconds = float(sys.argv[1])
    run = why(State(Path.cwd()), Options(seconds), budget.Budget(seconds))
    print(f"{len(run.findings.traces)} traces.", *run.findings.notes, end=" ")


if __name__ == "__main__":
    main()
