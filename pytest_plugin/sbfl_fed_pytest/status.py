"""One line that is redrawn on a terminal while fedrak is busy. A log gets none of it."""

from typing import Any


class StatusLine:
    def __init__(self, reporter: Any = None) -> None:
        self._reporter = reporter if reporter and reporter.isatty else None
        self._width = 0

    def show(self, text: str) -> None:
        self._draw(f"fedrak: {text}")

    def clear(self) -> None:
        if self._width:
            self._draw("")

    def _draw(self, text: str) -> None:
        if self._reporter:
            self._reporter.write(f"\r{text.ljust(self._width)}\r", flush=True)
            self._width = len(text)
