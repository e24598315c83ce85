"""Saves the run when SIGTERM or SIGHUP would end pytest, without the tests being able to tell."""

import os
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any

_signal: Any = import_module("_signal")  # what `signal` calls, however its functions were imported

NUMBERS = [getattr(_signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(_signal, name)]

_set_handler, _get_handler, _raise_signal = _signal.signal, _signal.getsignal, _signal.raise_signal


class Termination:
    """Stands in for the default action of those signals.

    Libraries install their own handler only where they find the default, so `signal` is made to report that.
    """

    def __init__(self, last_act: Callable[[], None]) -> None:
        self._last_act, self._pid = last_act, os.getpid()
        self._active = False

    def install(self) -> None:
        is_main_thread = threading.current_thread() is threading.main_thread()
        if sys.platform == "win32" or not is_main_thread or _signal.signal is not _set_handler:
            return
        self._active = True
        _signal.signal, _signal.getsignal = self._set, self._get
        os.register_at_fork(after_in_child=self.remove)
        for number in NUMBERS:
            if _get_handler(number) == _signal.SIG_DFL:
                _set_handler(number, self._handle)

    def remove(self) -> None:
        if not self._active:
            return
        self._active = False
        _signal.signal, _signal.getsignal = _set_handler, _get_handler
        for number in NUMBERS:
            if _get_handler(number) == self._handle:
                _set_handler(number, _signal.SIG_DFL)

    def _set(self, number: int, handler: Any) -> Any:
        stands_in = self._active and number in NUMBERS and handler == _signal.SIG_DFL
        return self._disguised(_set_handler(number, self._handle if stands_in else handler))

    def _get(self, number: int) -> Any:
        return self._disguised(_get_handler(number))

    def _disguised(self, handler: Any) -> Any:
        return _signal.SIG_DFL if handler == self._handle else handler

    def _handle(self, number: int, frame: object) -> None:
        self.remove()  # a second signal ends the process at once
        try:
            self._last_act()
        finally:
            _raise_signal(number)
