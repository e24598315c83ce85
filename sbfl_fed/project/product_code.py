"""Decides which files are product code: the project's own Python, and not its tests or what it has installed.

Recorders ask in the middle of tests and in child processes, so this works on strings, through `System`.
"""

from __future__ import annotations

from sbfl_fed.project.unpatched import STANDARD_LIBRARY, System, is_file, is_folder, list_folder, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType

IMPORT_ROOTS = ("", "src", "lib", "python")
INSTALL_FOLDERS = ("site-packages", "dist-packages")
FOREIGN_FOLDERS = (*INSTALL_FOLDERS, "node_modules", "__pypackages__", "__pycache__")
TOOL_FOLDERS = (".git", ".hg", ".fedrak", ".hypothesis", ".tox", ".nox", ".benchmarks", ".cache")
FEDRAK_PACKAGES = frozenset(["sbfl_fed", "sbfl_fed_pytest", "sbfl_fed_cli"])
PICKLED_FILENAME = "<dynamic-code>"
SIGNS_OF_TESTS = (b"def test", b"assert", b"pytest", b"unittest", b"mock", b">>>")

_path = System.path


def has_test_name(name: str) -> bool:
    """Whether a file has a name that pytest or unittest takes for a test's by default."""
    return name.startswith("test_") or name.endswith("_test.py") or name in ("tests.py", "conftest.py")


class ProductCode:
    def __init__(
        self, root: str, boundary: str, sources: list[str], is_test_name: Callable[[str], bool] = has_test_name
    ) -> None:
        """Take real paths: pytest's root, the repository around it, and the `sources` that replace the search."""
        self.root, self.boundary, self.sources = root, boundary, sources
        self.stale_copies: list[str] = []  # files of the checkout that differ from the installed copy that ran
        self._is_test_name = is_test_name
        self._import_roots = [
            _path.join(base, name) for base in dict.fromkeys([root, boundary]) for name in IMPORT_ROOTS
        ]
        for source in sources:
            is_importable = is_file(source) or is_file(_path.join(source, "__init__.py"))
            self._import_roots.append(_path.dirname(source) if is_importable else source)
        self._top_level = {name for folder in self._import_roots for name in list_folder(folder)}
        self._names: dict[object, str | None] = {}
        self._real_folders: dict[str, str] = {}
        self._code_folders: dict[tuple[str, str], bool] = {}
        self._data_folders: dict[str, str | None] = {}

    def name_of(self, filename: object) -> str | None:
        """Return the name in reports of a code object's file or a module's origin; None unless it is product code."""
        if not isinstance(filename, str):
            return None
        try:
            return self._names[filename]
        except KeyError:
            path = self._own_path(filename) if filename.endswith(".py") else None
            name = self._names[filename] = None if path is None else self.relative(path)
            return name

    def name_of_frame(self, frame: FrameType) -> str | None:
        """Return the name of the file whose code a frame runs, even if cloudpickle has erased it from the code."""
        filename = frame.f_code.co_filename
        return self.name_of(frame.f_globals.get("__file__") if filename == PICKLED_FILENAME else filename)

    def note_move(self, old: str, new: str) -> None:
        """Take code that names the file `old` for that of the file `new`."""
        self._names[old] = self.name_of(new)

    def relative(self, path: str) -> str:
        """Return a path as seen from pytest's root, with forward slashes."""
        if path.startswith(self.root + _path.sep) and ".." not in path:
            path = path[len(self.root) + 1 :]
        elif _path.splitdrive(path)[0].lower() == _path.splitdrive(self.root)[0].lower():
            path = _path.relpath(path, self.root)
        return path.replace(_path.sep, "/")

    def is_own(self, path: str) -> bool:
        """Whether the Python file at this absolute path is product code."""
        if path in self.sources:
            return True
        folder, name = _path.split(path)
        if name in ("tests.py", "conftest.py") or path == _path.join(self.root, "test.py"):
            return False
        bases = [base for base in self.sources or [self.boundary] if _is_within(path, base)]
        if not any(self._holds_code(folder, base) for base in bases):
            return False
        return not self._is_test_name(name) or _only_looks_like_a_test(path)

    def name_of_data(self, path: str) -> str | None:
        """Return the name of any file or folder of the project, existing or not; None for what tools keep there."""
        path = _path.abspath(path)
        if path in (self.root, self.boundary):
            return self.relative(path)
        folder, name = _path.split(path)
        if folder not in self._data_folders:
            found = (each for each in (folder, self._real_folder(folder)) if self._holds_data(each))
            self._data_folders[folder] = next(found, None)
        own_folder = self._data_folders[folder]
        if own_folder is None or _is_tool_folder(name):
            return None
        return self.relative(_path.join(own_folder, name))

    def _own_path(self, filename: str) -> str | None:
        try:
            given: str = _path.abspath(filename)
        except (OSError, ValueError):  # a test has deleted its working directory
            return None
        if self._is_library(given) or not is_file(given):
            return None
        real: str = _path.realpath(given)
        if self.is_own(real):
            return real
        # A symlink inside the project may lead out of it, so try resolving less and less of the path.
        folder = given
        while real != given and folder != _path.dirname(folder):
            folder = _path.dirname(folder)
            partly_resolved: str = _path.join(self._real_folder(folder), _path.relpath(given, folder))
            if self.is_own(partly_resolved):
                return partly_resolved
        return self._in_checkout(real)

    def _is_library(self, path: str) -> bool:
        """Rule out most files by their path alone."""
        parts = path.removeprefix(self.root).split(_path.sep)
        if not FEDRAK_PACKAGES.isdisjoint(parts):
            return True
        if any(_is_within(path, source) for source in self.sources):
            return False
        if installed := _installed_part(parts):
            return installed[0] not in self._top_level
        return _is_within(path, STANDARD_LIBRARY) and not _is_within(self.root, STANDARD_LIBRARY)

    def _in_checkout(self, path: str) -> str | None:
        """Map a copy installed without `-e` back to the checkout."""
        installed = _installed_part(path.split(_path.sep))
        for folder in self._import_roots if installed else ():
            original: str = _path.join(folder, *installed)
            if is_file(original) and self.is_own(original):
                if read_bytes(original) == read_bytes(path):
                    return original
                self.stale_copies.append(self.relative(original))
                return path
        return None

    def _holds_code(self, folder: str, base: str) -> bool:
        """Whether no folder from `base` down to `folder` is one of tests or of other people's code."""
        if len(folder) <= len(base):
            return True
        if (folder, base) not in self._code_folders:
            if _is_within(self.root, folder):
                excluded = folder == self.root and _is_test_folder(folder)
            else:
                excluded = _path.basename(folder).startswith(".") or _is_foreign(folder) or _is_test_folder(folder)
            self._code_folders[folder, base] = not excluded and self._holds_code(_path.dirname(folder), base)
        return self._code_folders[folder, base]

    def _holds_data(self, folder: str) -> bool:
        if not _is_within(folder, self.boundary):
            return False
        while not _is_within(self.root, folder):
            if _is_foreign(folder):
                return False
            folder = _path.dirname(folder)
        return True

    def _real_folder(self, folder: str) -> str:
        if folder not in self._real_folders:
            self._real_folders[folder] = _path.realpath(folder)
        return self._real_folders[folder]


def _is_within(path: str, folder: str) -> bool:
    inner: str = _path.normcase(path) + _path.sep
    return inner.startswith(_path.normcase(folder).rstrip(_path.sep) + _path.sep)


def _installed_part(parts: list[str]) -> list[str]:
    """Return the parts of a path after its last site-packages folder, if it has one."""
    for position in range(len(parts) - 1, 0, -1):
        if parts[position - 1] in INSTALL_FOLDERS:
            return parts[position:]
    return []


def _only_looks_like_a_test(path: str) -> bool:
    """Whether a file such as shop/test_runner.py lies in a package and shows no sign of testing."""
    if not is_file(_path.join(_path.dirname(path), "__init__.py")):
        return False
    source = read_bytes(path)
    return source is not None and not any(sign in source for sign in SIGNS_OF_TESTS)


def _is_test_folder(folder: str) -> bool:
    """Packages such as numpy.testing are product code, so those names count only where they hold tests."""
    name = _path.basename(folder)
    return name == "tests" or (name in ("test", "testing", "testsuite") and _holds_tests(folder))


def _holds_tests(folder: str) -> bool:
    names = list_folder(folder)
    if any(name.startswith("test_") and name.endswith(".py") for name in names):
        return True
    paths = [_path.join(folder, name) for name in names]
    return any(is_folder(path) and _path.realpath(path) == path and _holds_tests(path) for path in paths)


def _is_tool_folder(name: str) -> bool:
    is_cache = name.startswith(".") and name.endswith("_cache")
    return is_cache or name in FOREIGN_FOLDERS or name in TOOL_FOLDERS or name.startswith("pytest-of-")


def _is_foreign(folder: str) -> bool:
    if _is_tool_folder(_path.basename(folder)):
        return True
    return is_file(_path.join(folder, "pyvenv.cfg")) or is_folder(_path.join(folder, "conda-meta"))
