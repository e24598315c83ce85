"""Describes what differs between two states of a project, and through which names each change can reach a test."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from posixpath import basename, dirname, join

from sbfl_fed.project.layout import Layout
from sbfl_fed.project.packages import ANY_MODULE, modules_using
from sbfl_fed.results import Change
from sbfl_fed.runs.baseline import FileKind, file_kind
from sbfl_fed.runs.definitions import is_quoted, is_setting, names_defined
from sbfl_fed.runs.run import EVERY_NAME, Difference, Run
from sbfl_fed.runs.snapshots import AMBIENT_VARIABLES, inputs_of, texts_of
from sbfl_fed.source.edits import Comparison, compare
from sbfl_fed.wording import plural

NEW_TESTS = "new tests"


def differences_between(earlier: Run, later: Run, root: Path) -> list[Difference]:
    """Compare what two runs both hold. It asks neither git nor the disk for old versions."""
    old_texts, new_texts = texts_of(earlier), texts_of(later)
    shared = old_texts.keys() & new_texts.keys()
    if earlier.snapshot:
        # pytest loads a conftest file unasked, so one that came or went is a change.
        shared |= {name for name in old_texts.keys() ^ new_texts.keys() if basename(name) == "conftest.py"}
    layout = Layout(root)
    found = []
    for name in sorted(shared):
        old, new = old_texts.get(name), new_texts.get(name)
        if old != new:
            found.append(file_difference(name, file_kind(name, old, new, [later, earlier], layout), old, new))
    found += [Difference(Change("data", name)) for name in _changed_data(earlier, later)]
    return [*filter(None, found), *outside_differences(earlier, later)]


def _changed_data(earlier: Run, later: Run) -> list[str]:
    """Name the other files that changed, came or went, and that the tests read, listed or name."""
    before, after = earlier.snapshot, later.snapshot
    if before is None or after is None or before.key_id != after.key_id:
        return []
    read_before, read_after = set(inputs_of(earlier).files), set(inputs_of(later).files)
    changed = {name for name, _ in before.files.items() ^ after.files.items()}
    changed -= read_before ^ read_after  # only one of the runs has a digest of its content
    for folder in before.listings.keys() & after.listings.keys():
        entries = set(before.listings[folder]) ^ set(after.listings[folder])
        changed |= {join(folder, entry).removeprefix("./") for entry in entries}
    changed -= {*texts_of(earlier), *texts_of(later)}
    code = b"\n".join(texts_of(later).values()).decode(errors="replace") if changed else ""
    read = read_before | read_after
    return [
        name
        for name in sorted(changed)
        if name in read or (dirname(name) or ".") in read or is_quoted(basename(name), code)
    ]


def file_difference(name: str, kind: FileKind, old: bytes | None, new: bytes | None) -> Difference | None:
    """Describe a changed file. None stands for a missing one. An edit to comments or layout is no difference."""
    if old is None or new is None:
        return whole_file_difference(name, kind, old is not None, new is not None)
    if kind == "data" or not name.endswith(".py"):
        return whole_file_difference(name, kind, True, True)
    edit = compare(old, new)
    if not edit.hunks:
        has_doctests = b">>>" in new and _doctest_lines(old) != _doctest_lines(new)
        return Difference(Change("test", name, "edited"), (EVERY_NAME,)) if has_doctests else None
    names = _edited_names(edit, with_bodies=kind == "test")
    only_added = kind == "test" and not any(hunk.old for hunk in edit.hunks)
    detail = NEW_TESTS if only_added and _adds_tests(edit) else plural(len(edit.hunks), "edit")
    return Difference(Change(kind, name, detail), tuple(sorted(names)))


def whole_file_difference(name: str, kind: FileKind, existed: bool, exists: bool) -> Difference:
    """Describe a file of which nothing finer can be said than that it changed."""
    detail = "added" if not existed else "edited" if exists else "deleted"
    return Difference(Change(kind, name, detail), () if kind == "data" else (EVERY_NAME,))


def outside_differences(earlier: Run, later: Run) -> Iterator[Difference]:
    """Compare Python, the packages and the variables of two runs."""
    before, after = earlier.snapshot, later.snapshot
    if before is None or after is None:
        return
    if before.python != after.python:
        yield Difference(Change("dependency", "python", f"{before.python} to {after.python}"), (EVERY_NAME,))
    yield from package_differences(before.packages, after.packages, later)
    changed = {name for name, _ in before.variables.items() ^ after.variables.items()}
    if before.key_id != after.key_id:
        changed = before.variables.keys() ^ after.variables.keys()
    if not changed:
        return
    read = {*inputs_of(earlier).variables, *inputs_of(later).variables}
    code = [text.decode(errors="replace") for text in texts_of(later).values()]
    for name in sorted(changed):
        detail = "set" if name not in before.variables else "changed" if name in after.variables else "unset"
        if name in AMBIENT_VARIABLES:
            yield Difference(Change("environment", name, detail), (EVERY_NAME,))
        elif name in read or any(is_quoted(name, text) or is_setting(name, text) for text in code):
            yield Difference(Change("environment", name, detail))


def package_differences(before: Mapping[str, str], after: Mapping[str, str], run: Run) -> Iterator[Difference]:
    """Compare two lists of versions. The project's own distribution is left out, since its code is compared."""
    changed = sorted({name for name, _ in before.items() ^ after.items()})
    if not changed:
        return
    modules = modules_using(changed, run.snapshot.package_folders if run.snapshot else ())
    own = {part.removesuffix(".py") for name in run.sources if "-packages/" not in name for part in name.split("/")[:2]}
    for name in changed:
        if name.replace("-", "_") in own and name in before and name in after and _is_packaged(name, run):
            continue
        if name not in after:
            detail = f"{before[name]} removed"
        else:
            detail = f"{before[name]} to {after[name]}" if name in before else f"{after[name]} added"
        names = {EVERY_NAME if module == ANY_MODULE else module for module in modules[name]}
        yield Difference(Change("dependency", name, detail), tuple(sorted(names - (own - {name.replace("-", "_")}))))


def _is_packaged(distribution: str, run: Run) -> bool:
    """Say whether the project's packaging files name a distribution as the project itself."""
    texts = run.snapshot.texts if run.snapshot else {}
    pattern = rb"""(?im)^name *= *["']?%b["']?\s*$""" % re.escape(distribution).replace("\\-", "[-_.]").encode()
    return any(re.search(pattern, texts.get(name, b"")) for name in ("pyproject.toml", "setup.cfg"))


def _edited_names(edit: Comparison, *, with_bodies: bool) -> set[str]:
    """Name the definitions that an edit touches. Recorded lines say better who ran a product function's body."""
    names: set[str] = set()
    for hunk in edit.hunks:
        for file, span in ((edit.old, hunk.old), (edit.new, hunk.new)):
            for statement in file.statements[span.start : span.stop]:
                if with_bodies or statement.function is None:
                    names |= names_defined(file, statement)
    return names


def _adds_tests(edit: Comparison) -> bool:
    added = (statement for hunk in edit.hunks for statement in edit.new.statements[hunk.new.start : hunk.new.stop])
    return any(getattr(statement.node, "name", "").startswith("test") for statement in added)


def _doctest_lines(source: bytes) -> list[bytes]:
    """Pick each example's line, and the line of output after it."""
    return re.findall(rb">>>.*\n.*", source)
