"""A first guess at whether a file is worth recording, mostly from its name.

It calls nothing that can be mocked, so it is safe in the middle of a test. `Layout` has the last word afterwards.
"""

import os
import sys
from os import getcwd

from sbfl_fed.project.lookalikes import only_looks_like_a_test

_PACKAGES = ("sbfl_fed", "sbfl_fed_pytest", "sbfl_fed_cli")


def _plain(path: str) -> str:
    """Without `..`, as in the tests/../shop that a conftest file puts on `sys.path`."""
    parts: list[str] = []
    for part in (path.replace("\\", "/").lower() if sys.platform == "win32" else path).split("/"):
        if part == "..":
            del parts[-1:]
        elif part != ".":
            parts.append(part)
    return "/".join(parts)


def _from_here(filename: str) -> str | None:
    try:
        return f"{getcwd()}/{filename}"
    except OSError:  # a test has deleted its working directory
        return None


class Scope:
    def __init__(self, root: str, sources: list[str], importable: list[str]) -> None:
        self.arguments = root, sources, importable
        self._root = _plain(root).rstrip("/") + "/"
        self._sources = tuple(map(_plain, sources))
        self._importable = frozenset(map(_plain, importable))
        self._standard_library = _plain(os.path.dirname(os.__file__)) + "/"
        self._verdicts: dict[str, str | None] = {}

    def locate(self, filename: object) -> str | None:
        """The absolute form of a code object's file name or a module's origin; None if it cannot be the project's."""
        if not isinstance(filename, str):
            return None
        try:
            return self._verdicts[filename]
        except KeyError:
            path = None
            if filename.endswith(".py"):
                relative = filename[0] not in "/\\" and filename[1] != ":"
                path = _from_here(filename) if relative else filename
            verdict = self._verdicts[filename] = path if path and self._may_own(_plain(path)) else None
            return verdict

    def _may_own(self, path: str) -> bool:
        inner = "/" + path.removeprefix(self._root)
        if any(f"/{package}/" in inner for package in _PACKAGES):
            return False
        if path.startswith(self._sources):
            return True
        for marker in ("/site-packages/", "/dist-packages/"):
            if marker in inner:
                return inner.rpartition(marker)[2].partition("/")[0] in self._importable
        if path.startswith(self._standard_library):
            return False
        name = path.rpartition("/")[2]
        if name == "conftest.py" or inner.startswith("/tests/"):
            return False
        return not name.startswith("test_") or only_looks_like_a_test(path)
