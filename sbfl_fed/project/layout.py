"""Where a project lies, and what its files are called in reports."""

import os
import re
from collections.abc import Sequence
from fnmatch import translate
from pathlib import Path

from sbfl_fed.errors import InputError
from sbfl_fed.project.product_code import IMPORT_ROOTS as IMPORT_ROOTS
from sbfl_fed.project.product_code import ProductCode, has_test_name
from sbfl_fed.project.roots import repository_top

TEST_FILES = ("test_*.py", "*_test.py", "tests.py", "conftest.py")
INSTALLED = re.compile(r".*[\\/](?:site|dist)-packages[\\/](.+)")


class Layout:
    """`ProductCode` for callers that hold paths."""

    def __init__(self, root: Path, sources: Sequence[Path] = (), test_files: Sequence[str] = ()) -> None:
        """`sources` replaces the search for the project's code; `test_files` is pytest's `python_files`."""
        self.root = Path(os.path.realpath(root))
        self.boundary = _boundary(self.root)
        self.sources = [Path(os.path.realpath(source)) for source in sources]
        for source in self.sources:
            if not source.exists():
                raise InputError(f"the source {source} does not exist. Give the path of a folder or Python file.")
        patterns = [re.compile(translate(pattern)) for pattern in test_files if pattern not in TEST_FILES]
        # A pattern such as *.py says where pytest looks, not which files are tests.
        self._test_patterns = [pattern for pattern in patterns if not pattern.match("module.py")]
        self.product = ProductCode(str(self.root), str(self.boundary), list(map(str, self.sources)), self._is_test_name)

    def name_of(self, filename: str) -> str | None:
        """Return the name in reports of a running file, or None if it is not product code."""
        return self.product.name_of(filename)

    def relative(self, path: Path | str) -> str:
        return self.product.relative(str(path))

    def is_own(self, path: Path) -> bool:
        return self.product.is_own(str(path))

    def _is_test_name(self, name: str) -> bool:
        return has_test_name(name) or any(pattern.match(name) for pattern in self._test_patterns)


def _boundary(root: Path) -> Path:
    """Return the repository around pytest's root, which may be a test folder or one package of several."""
    return repository_top(root) or (root.parent if root.name in ("tests", "test", "testing") else root)
