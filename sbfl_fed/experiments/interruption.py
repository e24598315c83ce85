"""Turns the signals that would end a process into a request to stop, so that it can clear up first."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


@contextmanager
def noting_signals(stop: Callable[[], None]) -> Iterator[list[int]]:
    """Call `stop` for Ctrl-C, SIGTERM and SIGHUP, unless they are ignored. Yields the list of those received."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        received.append(number)
        stop()

    numbers = [getattr(signal, name) for name in STOPPING_SIGNALS if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    earlier = {number: signal.signal(number, note) for number in numbers if signal.getsignal(number) != signal.SIG_IGN}
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
