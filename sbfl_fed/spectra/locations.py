"""Reads `FILE:LINE` as people type and paste it."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from sbfl_fed.errors import InputError

LOCATION = re.compile(r"(.+?):(\d{1,9})(?::\d+)?:?", re.DOTALL)  # editors add a column


def parse_location(text: str, root: Path, start: Path, files: Collection[str]) -> tuple[str, int]:
    """The one of `files` that is meant, and the line. A path may begin at `start` or at `root`, or be an ending."""
    match = LOCATION.fullmatch(text.strip())
    if not match or int(match[2]) < 1:
        raise InputError(f"{text!r} is not a place in the code. Give FILE:LINE, such as shop/pricing.py:42.")
    given, line = match[1].replace("\\", "/"), int(match[2])
    by_path = {os.path.realpath(root / file): file for file in files if file.endswith(Path(given).name)}
    for base in (start, root):
        if file := by_path.get(os.path.realpath(base / given)):
            return file, line
    ending = [] if os.path.isfile(start / given) else sorted(file for file in files if file.endswith(f"/{given}"))
    if len(ending) > 1:
        raise InputError(f"{given} could be {' or '.join(ending[:5])}. Give more of the path.")
    if not ending:
        raise InputError(f"{given} is not among the files that this run ranks. `fedrak rank --by file` lists them.")
    return ending[0], line
