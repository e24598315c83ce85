"""The time that reruns may take."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfBudget(Exception):  # noqa: N818
    """Time is up, or the user has interrupted."""


class Budget:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._start = time.monotonic()
        self._end = self._start + seconds
        self._interruption = threading.Event()

    @property
    def left(self) -> float:
        return 0.0 if self.interrupted else max(self._end - time.monotonic(), 0.0)

    @property
    def spent(self) -> float:
        return time.monotonic() - self._start

    @property
    def interrupted(self) -> bool:
        return self._interruption.is_set()

    def interrupt(self) -> None:
        """End the budget now. Any thread or signal handler may call this."""
        self._interruption.set()

    def check(self) -> None:
        if not self.left:
            raise OutOfBudget

    @contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Allow a block only this part of the time that is left, and go on after it when that runs out."""
        end, self._end = self._end, time.monotonic() + self.left * fraction
        try:
            yield
        except OutOfBudget:
            pass
        finally:
            self._end = end

    @contextmanager
    def allowance(self, seconds: float) -> Iterator[None]:
        """Give a block this much time of its own, whatever is left, and do not count what it takes."""
        start, end, usual = time.monotonic(), self._end, self.seconds
        self._end, self.seconds = start + seconds, seconds
        try:
            yield
        finally:
            taken = time.monotonic() - start
            self._start, self._end, self.seconds = self._start + taken, end + taken, usual
