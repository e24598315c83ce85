"""The recent edits of a project, and the files that result from undoing some of them."""

import io
import keyword
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from sbfl_fed.experiments.undo.hot_patching import Definition
from sbfl_fed.experiments.undo.splitting import Span, split_python, split_text
from sbfl_fed.results import Hunk
from sbfl_fed.runs.baseline import FileChange

WORD = re.compile(rb"[A-Za-z_]\w*")
KEYWORDS = frozenset(word.encode() for word in keyword.kwlist)
MAX_LINES_COMPARED = 20_000  # a longer data file is undone whole
DEFINED = re.compile(
    rb"\b(?:def|class|as|import)\s+(\w+)|^\s*(\w+)\s*(?::[^=\n]+)?=(?!=)|\.(\w+)\s*=(?!=)", re.MULTILINE
)
IMPORT = re.compile(rb"\s*(?:from|import)\s")


@dataclass(eq=False)
class Edit:
    """The smallest thing that is undone: a statement, some lines of data, or a whole file."""

    file: FileChange
    span: Span | None  # None for the whole file
    new: Sequence[bytes] = ()  # the lines of the span

    @cached_property
    def scope(self) -> tuple[str, object]:
        """Edits of one function, or of one data file, are first tried together."""
        if self.span is None or not self.file.name.endswith(".py"):
            return self.file.name, None
        return self.file.name, self.span.function or self.span.context.member or self

    @cached_property
    def old_text(self) -> bytes:
        return b"".join(self.span.old) if self.span else self.file.old or b""

    @cached_property
    def new_text(self) -> bytes:
        return b"".join(self.new) if self.span else self.file.new or b""

    @cached_property
    def names(self) -> set[bytes]:
        """What it defines, in either version."""
        names = _defined(self.old_text, self) | _defined(self.new_text, self)
        return names | {self.span.header_of} if self.span and self.span.header_of else names

    def hunk(self) -> Hunk | None:
        if self.span is None or not self.file.quotable:
            return None
        added, removed = _shown(self.new), _shown(self.span.old)
        line = self.span.lines.stop - len(added)
        if not added and self.span.function:  # name the statement after the gap, not a blank line
            present = _ended_lines(self.file.new or b"")
            line = next((at for at in range(line, self.span.function.stop) if present[at].strip()), line)
        return Hunk(self.file.name, line + 1, removed, added)


Undone = frozenset[Edit]


class Edits:
    def __init__(self, files: Iterable[FileChange]) -> None:
        self.files = list(files)
        self._by_file = {file.name: list(_edits_of(file)) for file in self.files}
        self.all = [edit for edits in self._by_file.values() for edit in edits]
        self._needs: dict[Edit, set[Edit]] = {}

    def overlay(self, undone: Collection[Edit]) -> dict[str, bytes | None]:
        """The files that these edits are in, as they are with the edits undone."""
        touched = {edit.file.name: edit.file for edit in undone}
        return {
            name: _undo(file, [edit for edit in self._by_file[name] if edit in undone])
            for name, file in touched.items()
        }

    def definitions(self, undone: Collection[Edit]) -> list[Definition]:
        """The statements of modules and classes that these edits are in, as they are with the edits undone."""
        members: dict[tuple[str, range | Edit], list[Edit]] = {}
        for edit in self.all:
            if edit in undone and edit.span and edit.file.name.endswith(".py"):
                members.setdefault((edit.file.name, edit.span.context.member or edit), []).append(edit)
        definitions = []
        for (name, member), edits in members.items():
            text = _undo(edits[0].file, edits, member) if isinstance(member, range) else member.old_text
            if text and (span := edits[0].span):
                definitions.append(Definition(name, span.context.classes, text.decode(errors="replace")))
        return definitions

    def with_needs(self, chosen: Iterable[Edit]) -> Undone:
        """Add the edits that bring back a name which these use once undone, such as an import or a helper."""
        undone, waiting = set(), list(chosen)
        while waiting:
            if (edit := waiting.pop()) not in undone:
                undone.add(edit)
                waiting += self._needs_of(edit)
        return frozenset(undone)

    def _needs_of(self, edit: Edit) -> set[Edit]:
        if edit not in self._needs:
            absent = set(WORD.findall(edit.old_text)) - _words(edit.file.new or b"")
            is_python = edit.file.name.endswith(".py")
            restorers = (other for name in absent for other in self._restorers.get(name, ())) if is_python else ()
            self._needs[edit] = {other for other in restorers if _is_visible(other, edit)}
        return self._needs[edit]

    @cached_property
    def _restorers(self) -> dict[bytes, list[Edit]]:
        """For each name that a Python file has lost, the edits that took it away."""
        restorers = defaultdict(list)
        for edit in self.all:
            if edit.file.name.endswith(".py"):
                for name in _defined(edit.old_text, edit) - _words(edit.file.new or b""):
                    restorers[name].append(edit)
        return restorers


def lines_of(content: bytes) -> list[bytes]:
    """Split as git does, at line feeds only."""
    return io.BytesIO(content).readlines()


def _edits_of(file: FileChange) -> Iterator[Edit]:
    old, new = lines_of(file.old or b""), lines_of(file.new or b"")
    is_python = file.name.endswith(".py")
    is_long = not is_python and max(len(old), len(new)) > MAX_LINES_COMPARED
    if file.old is None or file.new is None or not file.quotable or is_long:
        yield Edit(file, None)
        return
    for span in split_python(old, new) if is_python else split_text(old, new):
        yield Edit(file, span, new[span.lines.start : span.lines.stop])


def _undo(file: FileChange, edits: Sequence[Edit], part: range | None = None) -> bytes | None:
    """A file, or a part of it, with these edits undone."""
    present = _ended_lines(file.new or b"")
    lines: list[bytes] = []
    position = part.start if part else 0
    for edit in edits:
        if edit.span is None:
            return file.old
        lines += present[position : edit.span.lines.start]
        lines += _ended_lines(edit.old_text)
        position = edit.span.lines.stop
    lines += present[position : part.stop if part else None]
    text = b"".join(lines)
    # The end that was given to a last line without one goes again.
    last_version = file.old if position == len(present) else file.new
    return text if part or (last_version or b"\n").endswith(b"\n") else text.removesuffix(b"\n")


@lru_cache(maxsize=4096)
def _ended_lines(content: bytes) -> list[bytes]:
    """Lines that all have an end, since a version's last line may no longer be the last."""
    return lines_of(content if content.endswith(b"\n") or not content else content + b"\n")


def _defined(text: bytes, edit: Edit) -> set[bytes]:
    if edit.span is None:
        path = PurePosixPath(edit.file.name)
        return {(path.parent.name if path.stem == "__init__" else path.stem).encode(errors="replace")}
    is_listing = not edit.span.function and re.fullmatch(rb"[\w\s,]*", text)  # part of a bracketed import
    if IMPORT.match(text) or is_listing or edit.span.header_of:
        return set(WORD.findall(text)) - KEYWORDS
    return {name for names in DEFINED.findall(text) for name in names if name}


def _is_visible(restorer: Edit, user: Edit) -> bool:
    """Whether what one edit brings back could be what another uses."""
    if restorer.span is None:
        return bool(re.search(rb"\bimport\b", user.old_text))
    if restorer.span.header_of:  # a parameter, which the body and the callers use
        return restorer.scope == user.scope or restorer.span.header_of in _words(user.file.new or b"")
    if restorer.span.function:
        return restorer.scope == user.scope or b"self." in restorer.old_text
    is_import = IMPORT.match(restorer.old_text) or not DEFINED.search(restorer.old_text)
    return restorer.file is user.file or not is_import


def _shown(lines: Sequence[bytes]) -> tuple[str, ...]:
    """Lines as text, without the blank ones at their start."""
    texts = [line.decode("utf-8", "replace").rstrip("\r\n") for line in lines]
    first = next((at for at, text in enumerate(texts) if text.strip()), len(texts))
    return tuple(texts[first:])


@lru_cache(maxsize=1024)
def _words(content: bytes) -> frozenset[bytes]:
    return frozenset(WORD.findall(content))
