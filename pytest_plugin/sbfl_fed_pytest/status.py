"""One line that is redrawn on a terminal while fedrak is busy. A log gets none of it."""

from time import monotonic
from typing import Any

REDRAW_SECONDS = 0.1


class StatusLine:
    def __init__(self, reporter: Any = None) -> None:
        self._reporter = reporter if reporter and reporter.isatty else None
        self._due, self._width = 0.0, 0

    def show(self, text: str) -> None:
        if monotonic() >= self._due:
            self._due = monotonic() + REDRAW_SECONDS
            self._draw(f"fedrak: {text}")

    def clear(self) -> None:
        if self._width:
            self._draw("")
        self._due = 0.0

    def _draw(self, text: str) -> None:
        if self._reporter:
            self._reporter.write(f"\r{text.ljust(self._width)}\r", flush=True)
            self._width = len(text)
