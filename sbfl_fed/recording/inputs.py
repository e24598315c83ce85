"""Notices which of the project's files, and which environment variables, running code reads."""

from __future__ import annotations

import os

from sbfl_fed.project.product_code import FEDRAK_PACKAGES, INSTALL_FOLDERS, ProductCode
from sbfl_fed.project.unpatched import STANDARD_LIBRARY, System, is_file
from sbfl_fed.recording.imports import ImportEvents
from sbfl_fed.recording.patches import Patches, hide_own_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

FILE, VARIABLE = "file", "variable"
TEST_TOOLS = FEDRAK_PACKAGES | {"_pytest", "pluggy", "py", "xdist", "execnet", "coverage", "pytest_cov", "hypothesis"}
MODULE_READERS = ("importlib", "_frozen_importlib", "zipimport", "runpy", "linecache")
MAX_ARGUMENTS = 50  # of a command, that are checked for being files
_WRITES = os.O_TRUNC | os.O_EXCL | os.O_WRONLY | os.O_APPEND
_OWN_FILE_ACCESS = is_file.__globals__
_LISTENER_DEPTH = 2  # a listener is called by the audit hook, which is called by the reader


class InputTracker:
    def __init__(self, product: ProductCode, report: Callable[[str, str], None]) -> None:
        """`report` gets FILE or VARIABLE, and a name."""
        self.report = report
        self.in_test = False  # outside tests, only reads made on behalf of the project's modules count
        self._product = product
        self._patches = Patches()
        self.reported: set[object] = set()  # variables' keys, and files' names in a tuple; clear it to hear them again
        self._written: set[str] = set()
        self._unread_keys: list[object] = []  # of the latest listing of the environment, last first
        self._first_values: dict[object, object] = {}

    def start(self, imports: ImportEvents) -> None:
        self._patches.listen("open", self._on_open)
        self._patches.listen("os.listdir", self._on_listing)
        self._patches.listen("os.scandir", self._on_listing)
        self._patches.listen("sqlite3.connect", self._on_connect)
        self._patches.listen("subprocess.Popen", self._on_command)
        self._follow_environment(type(System.environ))
        imports.when_imported("pydantic_settings", self._follow_settings)

    def stop(self) -> None:
        self._patches.undo()

    def _on_open(self, arguments: tuple[Any, ...]) -> None:
        path, _, flags = arguments
        reader = System.getframe(_LISTENER_DEPTH)
        if isinstance(path, int) or reader.f_globals is _OWN_FILE_ACCESS:
            return
        path = System.fsdecode(path)
        if ".pyc" in path and "__pycache__" in path:
            return
        if flags & _WRITES:
            if name := self._product.name_of_data(path):
                self._written.add(name)
        else:
            self._note_file(path, reader, may_be_import=path.endswith(".py"))

    def _on_listing(self, arguments: tuple[Any, ...]) -> None:
        reader = System.getframe(_LISTENER_DEPTH)
        if not isinstance(arguments[0], int) and reader.f_globals is not _OWN_FILE_ACCESS:
            self._note_file(System.fsdecode(arguments[0] or "."), reader, may_be_import=True)

    def _on_connect(self, arguments: tuple[Any, ...]) -> None:
        path = System.fsdecode(arguments[0])
        if path.startswith("file:"):
            path, _, options = path.removeprefix("file:").removeprefix("//").partition("?")
            if "mode=memory" in options:
                return
        if path not in ("", ":memory:"):
            self._note_file(path, System.getframe(_LISTENER_DEPTH))

    def _on_command(self, arguments: tuple[Any, ...]) -> None:
        """Take a program to read the files that its command line names."""
        _, command, folder, _ = arguments
        for word in command[:MAX_ARGUMENTS] if isinstance(command, list) else ():
            path = System.path.join(System.fsdecode(folder or "."), System.fsdecode(word))
            if not path.endswith(".py") and is_file(path):
                self._note_file(path, _outside_fedrak(System.getframe(_LISTENER_DEPTH)))

    def _note_file(self, path: str, reader: FrameType | None, *, may_be_import: bool = False) -> None:
        if may_be_import and _is_module_reader(reader):
            return
        name = self._product.name_of_data(path)
        if name and (name,) not in self.reported and name not in self._written and self._counts(reader):
            self.reported.add((name,))
            self.report(FILE, name)

    def _follow_environment(self, environment_class: Any) -> None:
        get_value, list_keys = environment_class.__getitem__, environment_class.__iter__
        self._first_values = dict(vars(System.environ)["_data"])
        reported, unread = self.reported, self._unread_keys

        def get_value_noted(environment: Any, key: Any) -> Any:
            if unread and key is unread[-1]:
                del unread[-1:]  # a copy of the whole environment says nothing about any one variable
            elif type(key) in (str, bytes) and key not in reported:
                self._note_variable(environment, key, System.getframe(1))
            try:
                return get_value(environment, key)
            except BaseException as error:
                hide_own_frame(error)
                raise

        def list_keys_noted(environment: Any) -> Iterator[Any]:
            keys = list(list_keys(environment))
            unread[:] = keys[::-1]
            yield from keys

        self._patches.set(environment_class, "__getitem__", get_value_noted)
        self._patches.set(environment_class, "__iter__", list_keys_noted)

    def _follow_settings(self, pydantic_settings: Any) -> None:
        """Note the variables of each field of a settings class, which picks them from a copy of the environment."""
        source_class = pydantic_settings.EnvSettingsSource
        describe_field = source_class._extract_field_info

        def describe_field_noted(*args: Any, **kwargs: Any) -> Any:
            descriptions = describe_field(*args, **kwargs)
            for _, name, _ in descriptions:
                spelling = name if name in System.environ else name.upper()  # it ignores case by default
                self._note_variable(System.environ, spelling, System.getframe(1))
            return descriptions

        self._patches.set(source_class, "_extract_field_info", describe_field_noted)

    def _note_variable(self, environment: Any, key: str | bytes, reader: FrameType) -> None:
        try:
            encoded = environment.encodekey(key)
        except (TypeError, ValueError):
            return
        is_set_by_tests = environment._data.get(encoded) != self._first_values.get(encoded)
        if not is_set_by_tests and self._counts(reader):
            self.reported.add(key)
            self.report(VARIABLE, System.fsdecode(encoded))

    def _counts(self, frame: FrameType | None) -> bool:
        """Whether a read was made for the project's code or its tests, rather than for pytest and its tools."""
        while frame:
            file = frame.f_globals.get("__file__")
            if type(file) is str and not _is_standard_library(file):
                if _package_of(frame) in TEST_TOOLS and not self._product.name_of(file):
                    return False
                if self.in_test or self._product.name_of(file) or self._product.name_of_data(file):
                    return True
            frame = frame.f_back
        return self.in_test


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_standard_library(file: str) -> bool:
    return file.startswith(STANDARD_LIBRARY) and not any(folder in file for folder in INSTALL_FOLDERS)


def _outside_fedrak(frame: FrameType | None) -> FrameType | None:
    """Step over the wrapper through which fedrak follows a command."""
    while frame and (_package_of(frame) == "subprocess" or _package_of(frame) in FEDRAK_PACKAGES):
        frame = frame.f_back
    return frame


def _is_module_reader(frame: FrameType | None) -> bool:
    """Whether the standard library is looking for a module, or loading or quoting one."""
    if frame and _package_of(frame) == "tokenize":
        frame = frame.f_back
    if frame is None or str(frame.f_globals.get("__name__")).startswith("importlib.resources"):
        return False
    return _package_of(frame).startswith(MODULE_READERS)
