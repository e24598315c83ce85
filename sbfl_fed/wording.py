"""Counts and users' text, as messages and reports put them."""

import re
from collections.abc import Sequence

CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
IF_CACHED = "If an earlier test cached its result, `pytest --fedrak --lf` lets the failing tests run it themselves."


def printable(text: str) -> str:
    """Escape control characters, so that `text` is one line that cannot drive a terminal."""
    return CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text.expandtabs(4))


def shorten(text: str, limit: int) -> str:
    """Make `text` printable, and cut it to at most `limit` characters."""
    text = printable(text[: limit + 1])
    return text if len(text) <= limit else text[: limit - 1] + "…"


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_tests(tests: Sequence[str]) -> str:
    """Name the first test, and count the others."""
    return tests[0] + (f" and {plural(len(tests) - 1, 'other test')}" if len(tests) > 1 else "")


def first_few(names: Sequence[str], most: int) -> str:
    """List at most `most` names, and count the others."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
