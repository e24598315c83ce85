"""Reads GZoltar's text output, in the current layout and in the older one that Defects4J studies publish."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sbfl_fed.errors import InputError
from sbfl_fed.results import Place, RankedTest
from sbfl_fed.runs.run import MAX_MESSAGE
from sbfl_fed.spectra.building import spectrum_from_rows
from sbfl_fed.spectra.importers.loaded import Loaded, check_size
from sbfl_fed.spectra.spectrum import Mask


class Names(NamedTuple):
    statements: str
    matrix: str
    tests: str


CURRENT, OLDER = Names("spectra.csv", "matrix.txt", "tests.csv"), Names("spectra", "matrix", "tests")
# org.shop$Cart$Line#total(int):42, where the first $ ends the package
CURRENT_STATEMENT = re.compile(r"(?:([^$#]*)\$)?([^#]+)#([^(]*\(.*\)):(\d{1,9})(?:[;,].*)?")
# org.shop.Cart$Line#42, perhaps with a score after it
OLDER_STATEMENT = re.compile(r"(?:([^$#]*)\.)?([^.#]+)#()(\d{1,9})(?:[;,].*)?")
# name,outcome,runtime,stacktrace. GZoltar leaves the commas in names and traces unquoted, so this is not CSV.
TEST = re.compile(r'"?(.*?)"? ?([,;\t])[ "]{0,3}(PASS|FAIL)[ "]{0,3}(?:\2.*?(?:\2 ?"?(.*?)"?)?)?', re.IGNORECASE)
HEADER = re.compile(r'"?(name|component)"?([,;\t]|$)', re.IGNORECASE)
STACK_FRAME = re.compile(r"\sat [\w.$/<>]+\(")
SOURCE_FOLDERS = ("src/main/java", "src/java", "src", "source", "src/test/java", "")
MAX_LIST_BYTES = 512 << 20
AGAIN = "Run GZoltar again, and keep the files of one run together."


def is_part(name: str) -> bool:
    return name in (CURRENT.statements, CURRENT.matrix, OLDER.statements, OLDER.matrix)


def read_folder(folder: Path, root: Path) -> Loaded:
    names = CURRENT if (folder / CURRENT.statements).exists() or (folder / CURRENT.matrix).exists() else OLDER
    statements, matrix, tests = (folder / name for name in names)
    for path in (statements, matrix):
        if not path.is_file():
            raise InputError(f"{path} is missing from this GZoltar folder. {AGAIN}")
    check_size(matrix)
    places = _places(statements)
    failed, rows = [], []
    suspected = np.zeros(len(places), bool)
    for failing, ran in _rows(matrix, len(places), statements):
        failed.append(failing)
        rows.append(np.packbits(ran))
        if failing:
            suspected |= ran
    if not rows:
        raise InputError(f"{matrix} is empty. {AGAIN}")
    verdicts = _verdicts(tests, failed, matrix)
    # Only what a failing test ran is ranked, and the rest is most of a large matrix.
    kept = np.flatnonzero(suspected)
    located = {name: _locate(name, root) for name in {places[column].file for column in kept}}
    suspects = [places[column]._replace(file=located[places[column].file]) for column in kept]
    spectrum = spectrum_from_rows(verdicts, suspects, (np.flatnonzero(np.unpackbits(row)[kept]) for row in rows))
    sources = {name: (root / name).read_bytes() for name in located.values() if (root / name).is_file()}
    return Loaded(spectrum, root, sources=sources)


def _lines(path: Path) -> list[tuple[int, str]]:
    """Read a file's lines with their numbers, without blank ones or a header."""
    check_size(path, MAX_LIST_BYTES)
    texts = path.read_text("utf-8-sig", "replace").split("\n")
    lines = [(number, text.strip()) for number, text in enumerate(texts, 1) if text.strip()]
    return lines[1:] if lines and HEADER.match(lines[0][1]) else lines


def _places(path: Path) -> list[Place]:
    found = []
    for number, text in _lines(path):
        match = CURRENT_STATEMENT.fullmatch(text) or OLDER_STATEMENT.fullmatch(text)
        if not match:
            raise InputError(
                f"{path}, line {number}: {text[:80]!r} does not name a line of Java. The file may be cut short; "
                "if not, run GZoltar with line granularity."
            )
        package, owner, method, line = match.groups("")
        parts = re.split(r"[./\\:]", f"{package}.{owner.partition('$')[0] or owner}")
        function = owner.replace("$", ".") + (f".{method}" if method else "")
        found.append(("/".join(filter(None, parts)) + ".java", max(int(line), 1), function))
    starts = {(file, function): line for file, line, function in sorted(found, reverse=True)}
    return [Place(file, line, line, function, starts[file, function]) for file, line, function in found]


def _rows(path: Path, width: int, statements: Path) -> Iterator[tuple[bool, Mask]]:
    """Whether each test failed, and what it ran."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        # The limit keeps a file without line ends from being read whole.
        for number, line in enumerate(iter(lambda: file.readline(4 * width + 4096), ""), 1):
            cells = line.encode().translate(None, b" \t\n")
            if not cells:
                continue
            where = f"{path}, line {number}"
            if cells[-1:] not in b"+-":
                raise InputError(f"{where} does not end in + or -, so it is cut short or is no matrix row. {AGAIN}")
            digits = np.frombuffer(cells, np.uint8)[:-1] - ord("0")
            if digits.max(initial=0) > 1:
                raise InputError(f"{where} holds something other than 0 and 1. {AGAIN}")
            if len(digits) != width:
                raise InputError(f"{where} has {len(digits):,} columns, but {statements} lists {width:,}. {AGAIN}")
            yield cells.endswith(b"-"), digits.view(bool)


def _verdicts(path: Path, failed: Sequence[bool], matrix: Path) -> list[RankedTest]:
    lines = _lines(path) if path.is_file() else []
    listed = [(number, match) for number, text in lines if (match := TEST.fullmatch(text))]
    if not listed and not (path.name == CURRENT.tests and path.is_file()):
        # The older layout may list test classes, which are not the matrix's rows.
        return [RankedTest(f"test {number}", failing) for number, failing in enumerate(failed, 1)]
    if len(listed) != len(failed):
        for number, text in lines:
            if not TEST.fullmatch(text):
                raise InputError(f"{path}, line {number}: {text[:80]!r} is not a name and then PASS or FAIL. {AGAIN}")
        raise InputError(f"{path} lists {len(listed):,} tests, but {matrix} has {len(failed):,} rows. {AGAIN}")
    verdicts = []
    for (number, match), failing in zip(listed, failed, strict=True):
        if (match[3].upper() == "FAIL") != failing:
            raise InputError(f"{path}, line {number} says {match[3]}, but its row in {matrix} does not. {AGAIN}")
        verdicts.append(RankedTest(match[1], failing, STACK_FRAME.split((match[4] or "")[:MAX_MESSAGE], maxsplit=1)[0]))
    return verdicts


def _locate(name: str, root: Path) -> str:
    """A class's file from the project root, if it lies where Java projects usually keep it."""
    paths = (Path(folder, name) for folder in SOURCE_FOLDERS)
    return next((path.as_posix() for path in paths if (root / path).is_file()), name)
