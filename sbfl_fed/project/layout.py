"""Which files are the project's own code, and what they are called in reports."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from sbfl_fed.errors import InputError
from sbfl_fed.project.lookalikes import only_looks_like_a_test
from sbfl_fed.project.roots import repository_top

TEST_FILES = ("test_*.py", "*_test.py", "tests.py", "conftest.py")
IMPORT_ROOTS = ("", "src", "lib", "python")
INSTALLED = re.compile(r".*[\\/](?:site|dist)-packages[\\/](.+)")
FOREIGN_FOLDERS = re.compile(r"\..*|node_modules|__pypackages__|pytest-of-.*")


class Layout:
    def __init__(self, root: Path, sources: Sequence[Path] = (), test_files: Sequence[str] = ()) -> None:
        """`sources` replaces the search for the project's code; `test_files` is pytest's `python_files`."""
        self.root = Path(os.path.realpath(root))
        self.boundary = _boundary(self.root)
        self.sources = [Path(os.path.realpath(source)) for source in sources]
        for source in self.sources:
            if not source.exists():
                raise InputError(f"the source {source} does not exist. Give the path of a folder or Python file.")
        # A pattern such as *.py says where pytest looks, not which files are tests.
        self._test_files = [*TEST_FILES, *(pattern for pattern in test_files if not fnmatch("module.py", pattern))]
        self._import_roots = [
            base / name for base in dict.fromkeys([self.root, self.boundary]) for name in IMPORT_ROOTS
        ]
        self._import_roots += [s.parent if s.is_file() or (s / "__init__.py").exists() else s for s in self.sources]
        self._names: dict[str, str | None] = {}
        self.stale_copies: list[str] = []

    def importable_names(self) -> list[str]:
        """Top-level packages and modules of the checkout, any of which may also be installed."""
        names = [entry.name for folder in self._import_roots if folder.is_dir() for entry in folder.iterdir()]
        return [name for name in names if name.removesuffix(".py").isidentifier()]

    def name_of(self, filename: str) -> str | None:
        """The report name of a running file, or None if it is not the project's code."""
        if filename not in self._names:
            path = self._own_path(filename)
            self._names[filename] = None if path is None else self.relative(path)
        return self._names[filename]

    def relative(self, path: Path | str) -> str:
        same_drive = Path(path).drive.lower() == self.root.drive.lower()
        return Path(os.path.relpath(path, self.root) if same_drive else path).as_posix()

    def _own_path(self, filename: str) -> Path | None:
        real = Path(os.path.realpath(filename))
        if real.suffix != ".py" or not real.is_file():
            return None
        # A symlink inside the project may lead out of it.
        given = Path(os.path.abspath(filename))
        partly_resolved = (Path(os.path.realpath(folder), given.relative_to(folder)) for folder in given.parents)
        for path in (real, *partly_resolved) if real != given else (real,):
            if self.is_own(path):
                return path
        return self._in_checkout(real)

    def _in_checkout(self, installed: Path) -> Path | None:
        """Map a copy installed without `-e` back to the checkout."""
        match = INSTALLED.fullmatch(str(installed))
        for original in (folder / match[1] for folder in self._import_roots if match):
            if original.is_file() and self.is_own(original):
                if original.read_bytes() == installed.read_bytes():
                    return original
                self.stale_copies.append(self.relative(original))
                return installed
        return None

    def is_own(self, path: Path) -> bool:
        if path in self.sources:
            return True
        if path.name in TEST_FILES or path == self.root / "test.py":
            return False
        bases = [base for base in self.sources or [self.boundary] if path.is_relative_to(base)]
        if not any(self._holds_own_code(path.parent, base) for base in bases):
            return False
        named_as_test = any(fnmatch(path.name, pattern) for pattern in self._test_files)
        return not named_as_test or only_looks_like_a_test(path.as_posix())

    def _holds_own_code(self, folder: Path, base: Path) -> bool:
        while folder != base:
            above_root = self.root.is_relative_to(folder) and folder != self.root
            if not above_root and (_is_test_folder(folder) or (folder != self.root and _is_foreign(folder))):
                return False
            folder = folder.parent
        return True


def _boundary(root: Path) -> Path:
    """The repository around pytest's root, which may be a test folder or one package of several."""
    return repository_top(root) or (root.parent if root.name in ("tests", "test", "testing") else root)


def _is_test_folder(folder: Path) -> bool:
    """Packages such as numpy.testing are product code, so those names count only where they hold tests."""
    if folder.name == "tests":
        return True
    return folder.name in ("test", "testing", "testsuite") and any(folder.rglob("test_*.py"))


def _is_foreign(folder: Path) -> bool:
    if FOREIGN_FOLDERS.fullmatch(folder.name) or folder.name in ("site-packages", "dist-packages"):
        return True
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
