"""Recognizes checks that typeguard has compiled into a function, which bear the line number of its header."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

NO_LINE = 0  # where such a line is marked instead


def injected_line(code: CodeType) -> int | None:
    """Return the line that only injected code runs in this function, if there is one."""
    if "TypeCheckMemo" not in code.co_names or code.co_name == "<module>":
        return None
    lines = sorted({line for _, _, line in code.co_lines() if line})
    return lines[0] if len(lines) > 1 else None
