"""Reports the progress of the experiments a few times a second."""

import threading

from sbfl_fed.progress import Status
from sbfl_fed.rerun.engine import Engine
from sbfl_fed.wording import plural

TICK_SECONDS = 0.2


class Ticker:
    """A context manager."""

    def __init__(self, engine: Engine, status: Status) -> None:
        self.doing = "starting"
        self._engine, self._status = engine, status
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._tick)

    def __enter__(self) -> "Ticker":
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._thread.join()

    def _tick(self) -> None:
        while not self._done.wait(TICK_SECONDS):
            self._status(f"{self.doing}, {plural(self._engine.trials, 'rerun')}, {self._engine.budget.left:.0f} s left")
