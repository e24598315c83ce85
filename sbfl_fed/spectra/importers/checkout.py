"""Finds, in this checkout, the files that were measured here or on another machine."""

from collections import Counter
from collections.abc import Collection, Sequence
from os.path import isfile
from pathlib import Path, PurePosixPath

from sbfl_fed.project.layout import IMPORT_ROOTS, INSTALLED, Layout
from sbfl_fed.project.roots import common_folder, find_root
from sbfl_fed.project.settings import load_settings


class Checkout:
    def __init__(self, root: Path, measured: Collection[str]) -> None:
        """`measured` are paths with forward slashes."""
        self.layout = Layout(root, [root / source for source in load_settings(root).source])
        self.root = self.layout.root
        own = [path for path in measured if not INSTALLED.fullmatch(path)]
        votes = Counter(prefix for path in own for prefix in self._prefixes(path))
        self._prefix = max(votes, key=lambda prefix: (votes[prefix], -len(prefix)), default="")
        if not votes and own:
            folder = common_folder(own)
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


def find_checkout(measured: Collection[str], roots: Sequence[Path]) -> Checkout:
    """Of `roots`, the one that holds most of the measured code; failing that, the project where it was measured."""

    def held(checkout: Checkout) -> int:
        return sum(checkout.name_of(path) is not None for path in measured)

    best = max((Checkout(root, measured) for root in dict.fromkeys(roots)), key=held)
    in_place = [path for path in measured if isfile(path) and not INSTALLED.fullmatch(path)]
    if in_place and not held(best):
        return Checkout(find_root(Path(common_folder(in_place))), measured)
    return best
