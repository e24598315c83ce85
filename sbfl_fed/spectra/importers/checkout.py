"""Finds, in this checkout, the files that were measured here or on another machine."""

import posixpath
from collections import Counter
from collections.abc import Collection
from os.path import isfile
from pathlib import Path, PurePosixPath

from sbfl_fed.project.layout import IMPORT_ROOTS, INSTALLED, Layout


class Checkout:
    def __init__(self, root: Path, measured: Collection[str], sources: Collection[Path] = ()) -> None:
        """`measured` are paths with forward slashes; `sources` is the `source` setting."""
        self.layout = Layout(root, list(sources))
        self.root = self.layout.root
        own = [path for path in measured if not INSTALLED.fullmatch(path)]
        votes = Counter(prefix for path in own for prefix in self._prefixes(path))
        self._prefix = max(votes, key=lambda prefix: (votes[prefix], -len(prefix)), default="")
        if not votes and own:
            folder = posixpath.commonprefix(own).rpartition("/")[0]
            self._prefix = folder[: folder.rfind("/") + 1] if PurePosixPath(own[0]).is_absolute() else ""

    def local(self, path: str) -> Path | None:
        """The file here that `path` stands for."""
        installed = INSTALLED.fullmatch(path)
        candidates = [self.root / folder / installed[1] for folder in IMPORT_ROOTS] if installed else []
        candidates += [self.root / path.removeprefix(self._prefix), self.root / path]
        return next((candidate for candidate in candidates if isfile(candidate)), None)

    def name_of(self, path: str) -> str | None:
        """The report name of a measured file, or None if it is missing or is not the project's code."""
        local = self.local(path)
        return self.layout.name_of(str(local)) if local else None

    def missing_name(self, path: str) -> str | None:
        """The report name of a file that seems to be the project's code, but is not here."""
        name = path.removeprefix(self._prefix)
        if self.local(path) or not path.startswith(self._prefix) or PurePosixPath(name).is_absolute():
            return None
        return name if self.layout.is_own(self.root / name) else None

    def _prefixes(self, path: str) -> list[str]:
        """The starts of `path` that could have been the project root where it was measured."""
        parts = path.split("/")
        tails = ["/".join(parts[start:]) for start in range(len(parts))]
        return [path.removesuffix(tail) for tail in tails if not Path(tail).anchor and isfile(self.root / tail)]
