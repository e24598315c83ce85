"""Applies a model's edits in memory, and refuses those that are not plain edits to product code."""

import ast
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from sbfl_fed.errors import FedrakError
from sbfl_fed.experiments.ask.reply import Edit
from sbfl_fed.project.files import read_if_possible
from sbfl_fed.runs.run import Run
from sbfl_fed.wording import plural, shorten

MAX_EDITS = 20
MAX_NAME = 100  # characters
CONFIGURATION_SCRIPTS = ("setup.py", "noxfile.py", "conftest.py", "sitecustomize.py", "usercustomize.py")


class Refused(FedrakError):  # noqa: N818
    """The edits will not be run. The message says why, to the user and to the model."""


def apply_edits(edits: Sequence[Edit], run: Run, root: Path, may_quote: Callable[[str], bool]) -> dict[str, bytes]:
    """Return the new content of each file that the edits change. One edit that is refused spoils them all."""
    if len(edits) > MAX_EDITS:
        raise Refused(f"there are more than {MAX_EDITS}")
    files: dict[str, bytes] = {}
    for edit in edits:
        if not edit.old:
            raise Refused("one lacks its `old` or `new` text")
        if obstacle := _obstacle(edit.file, run, root, may_quote):
            raise Refused(f"{shorten(edit.file, MAX_NAME)} {obstacle}")
        files[edit.file] = _replace(files.get(edit.file, run.sources[edit.file]), edit)
    files = {name: content for name, content in files.items() if content != run.sources[name]}
    if not files:
        raise Refused("they change nothing")
    for name, content in files.items():
        try:
            after = parse(content)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise Refused(f"{name} would not be valid Python: {shorten(str(error), MAX_NAME)}") from error
        if _tests_in(after, name, run) != _tests_before(name, run):
            raise Refused(f"they change a test, a doctest or a fixture in {name}")
    return files


def parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def _obstacle(name: str, run: Run, root: Path, may_quote: Callable[[str], bool]) -> str:
    """Say why a file may not be edited, if there is a reason. Only what the run knows as product code may."""
    if os.path.isabs(name) or name.split("/")[0] == "..":
        return "is not a path inside the project"
    if name not in run.sources or name.rpartition("/")[2] in CONFIGURATION_SCRIPTS:
        return "is not product code that ran, and tests, fixtures and configuration may not be edited"
    if not may_quote(name):
        return "is ignored by git, or holds a secret"
    if (root / name).resolve() != root.resolve() / name:
        return "is reached through a symbolic link"
    if read_if_possible(root / name) != run.sources[name]:
        return "has changed since the run"
    return ""


def _replace(content: bytes, edit: Edit) -> bytes:
    old, new = (text.encode().replace(b"\r\n", b"\n") for text in (edit.old, edit.new))
    if b"\r\n" in content:  # the page shows every line end as \n
        old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
    if (count := content.count(old)) != 1:
        quoted = shorten(edit.old.strip(), MAX_NAME)
        raise Refused(f"the text `{quoted}` occurs {plural(count, 'time')} in {edit.file}, and must occur once")
    return content.replace(old, new)


def _tests_before(name: str, run: Run) -> list[str]:
    try:
        return _tests_in(parse(run.sources[name]), name, run)
    except (SyntaxError, ValueError):  # which may be the very fault, and hides any tests in the file
        return []


def _tests_in(module: ast.Module, name: str, run: Run) -> list[str]:
    """Spell out the tests, doctests, fixtures and pytest hooks that a file of product code holds."""
    ids = [result.node_id.partition("[")[0] for result in run.results if result.node_id.startswith(f"{name}::")]
    tests = {test.rpartition("::")[2] for test in ids}
    found = []
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            is_fixture = any("fixture" in ast.unparse(decorator) for decorator in node.decorator_list)
            if is_fixture or node.name in tests or node.name.startswith("pytest_"):
                found.append(ast.dump(node))
        elif ids and isinstance(node, ast.Constant) and isinstance(node.value, str) and ">>>" in node.value:
            found.append(node.value)
    return sorted(found)
