"""Paths and shell commands that work from the folder in which the reader stands."""

import os
import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, Protocol

from sbfl_fed.project.roots import project_root, repository_top
from sbfl_fed.project.state import State
from sbfl_fed.results import Group, Line, Place, RankedTest

MAX_RERUN_TESTS = 10
PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:=-]+")


class Launch(Protocol):
    """How pytest was started."""

    @property
    def python(self) -> str: ...

    @property
    def needs_module(self) -> bool: ...


class Viewpoint(NamedTuple):
    """Where a report is read. The default is pytest's root, with no saved run for `fedrak` commands to find."""

    to_root: str = ""  # the path from the reader's folder to pytest's root
    repository_folder: str = ""  # pytest's root, from the top of its repository
    pytest: tuple[str, ...] = ("pytest",)  # the words that start it
    explain_arguments: tuple[str, ...] | None = None  # that lead `fedrak explain` and `fedrak rank` to this run
    why_arguments: tuple[str, ...] | None = None  # the same for `fedrak why`, which reruns a project's last run only

    @classmethod
    def at(
        cls, start: Path, root: Path, repository_folder: str | None = None, launch: Launch | None = None
    ) -> "Viewpoint":
        """For a reader in `start`, of the last run of the project at `root`."""
        start, root = start.resolve(), root.resolve()
        to_root = os.path.relpath(root, start) if start.drive == root.drive else str(root)
        if repository_folder is None:
            repository_folder = root.relative_to(repository_top(root) or root).as_posix()
        pytest: tuple[str, ...] = ("pytest",)
        if launch and launch.needs_module:
            # A saved run may come from anywhere, so it only chooses between two names.
            python = "python3" if PureWindowsPath(launch.python).name.startswith("python3") else "python"
            pytest = (python, "-m", "pytest")
        project = None
        if State(root).last_run.exists():
            project = () if project_root(start) == root else (_not_an_option(to_root),)
        return cls("" if start == root else to_root, repository_folder, pytest, project, project)

    def with_options(self, *options: str) -> "Viewpoint":
        """Add what `fedrak explain` and `fedrak rank` need to rank the run as this report does."""
        if self.explain_arguments is None:
            return self
        return self._replace(explain_arguments=(*self.explain_arguments, *options))

    def path(self, file: str) -> str:
        """A file as the reader's shell or editor can open it."""
        return os.path.normpath(os.path.join(self.to_root, file)) if self.to_root else file

    def location(self, place: Place | Line) -> str:
        return f"{self.path(place.file)}:{place.line}"

    def repository_path(self, file: str) -> str:
        """A file as code hosts name it: from the top of the repository."""
        return posixpath.normpath(posixpath.join(self.repository_folder, file)) if self.repository_folder else file

    def test_id(self, test: str) -> str:
        """A test's id as pytest prints and accepts it in the reader's folder."""
        if not is_pytest_id(test):
            return test
        file, colons, rest = test.partition("::")
        return self.path(file) + colons + rest

    def placed(self, sentence: str, files: Collection[str]) -> str:
        """A sentence in which each of `files` is named as the reader can open it."""
        if not self.to_root or not files:
            return sentence
        any_file = "|".join(map(re.escape, sorted(files, key=len, reverse=True)))
        return re.sub(rf"(?<![\w./-])(?:{any_file})(?![\w/-])", lambda match: self.path(match[0]), sentence)

    def test_argument(self, test: str) -> str:
        return _not_an_option(self.test_id(test))

    def tests_command(self, tests: Sequence[RankedTest], most: int = MAX_RERUN_TESTS) -> str:
        """The command that runs the first few of `tests`; empty if they are not pytest's."""
        ids = [test for test in pytest_ids(tests) if is_pytest_id(test)][:most]
        return shell_command([*self.pytest, *map(self.test_argument, ids)]) if ids else ""

    def rerun_command(self, group: Group, most: int = MAX_RERUN_TESTS) -> str:
        """The command that shows a group's failure, naming at most `most` of its own tests."""
        if not group.cause.rerun:
            return self.tests_command(group.tests, most)
        arguments, after = group.cause.rerun, group.cause.after
        own = [test for test in pytest_ids(group.tests) if test in arguments and test not in after]
        kept = [argument for argument in arguments if argument not in own[most:]]
        tests = {*own, *after}
        words = [self.test_argument(word) if word in tests or not word.startswith("-") else word for word in kept]
        return shell_command([*self.pytest, *words])

    def apply_command(self, patch_file: str) -> str:
        """The command that applies a saved patch; empty if the file is not on this machine."""
        if not patch_file or self.why_arguments is None:
            return ""
        # git reads a patch's paths from the folder in which it runs, and skips those outside it without a word.
        in_root = ["-C", self.to_root] if self.to_root else []
        return shell_command(["git", *in_root, "apply", patch_file])

    def explain_command(self, place: Place) -> str:
        if self.explain_arguments is None:
            return ""
        return shell_command(["fedrak", "explain", _not_an_option(self.location(place)), *self.explain_arguments])

    def rank_command(self, *options: str) -> str:
        if self.explain_arguments is None:
            return ""
        return shell_command(["fedrak", "rank", *self.explain_arguments, *options])

    def why_command(self) -> str:
        return "" if self.why_arguments is None else shell_command(["fedrak", "why", *self.why_arguments])


def pytest_ids(tests: Iterable[RankedTest]) -> list[str]:
    """The ids by which pytest knows `tests`, once each: subtests count as the test that holds them."""
    return list(dict.fromkeys(test.parent or test.id for test in tests))


def is_pytest_id(test: str) -> bool:
    return "::" in test or test.endswith(".py")


def shell_command(words: Iterable[str]) -> str:
    return " ".join(map(shell_word, words))


def shell_word(word: str) -> str:
    """Quote one argument for this platform's shell."""
    if os.name != "nt":
        return shlex.quote(word)
    return word if PLAIN_ON_WINDOWS.fullmatch(word) else '"{}"'.format(word.replace('"', r"\""))


def _not_an_option(path: str) -> str:
    """Keep a path from being read as an option, or as pytest's `@file` of arguments."""
    return f"./{path}" if path.startswith(("-", "@")) else path
