"""Saved runs: a zip file holding JSON, little-endian arrays and source. See docs/reference/formats.md."""

import io
import json
import sys
import zipfile
import zlib
from array import array
from pathlib import Path
from typing import Any

from sbfl_fed.errors import InputError
from sbfl_fed.project.files import check_format, write_atomically
from sbfl_fed.results import Hunk, Trace
from sbfl_fed.runs.findings import Answer, Conclusion, Findings
from sbfl_fed.runs.hits import decode_hits, encode_hits
from sbfl_fed.runs.mutation_log import MutationLog
from sbfl_fed.runs.records import read_records
from sbfl_fed.runs.rows import BLOCK_LINES, Patterns, Row
from sbfl_fed.runs.run import Failure, Invocation, Result, Run

FORMAT = 2
MAX_UNPACKED_BYTES = 2 << 30
MAX_LINE = 10_000_000
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, AttributeError, RuntimeError)


def save_run(run: Run, *paths: Path) -> None:
    findings = run.findings
    positions = {result.id: position for position, result in enumerate(run.results)}
    header = {
        "format": FORMAT,
        "tests": [[r.id, r.outcome, len(r.row), r.file, r.line, r.reused] for r in run.results],
        "failures": {r.id: r.failure.encode() for r in run.results if r.failure},
        "pattern_files": run.patterns.names,
        "sources": {name: len(source) for name, source in run.sources.items()},
        "test_sources": {name: len(source) for name, source in run.test_sources.items()},
        "imported": encode_hits(run.imported),
        "changed": encode_hits(run.changed),
        "changed_since": run.changed_since,
        "still_failing": list(run.still_failing),
        "unconfirmed": list(run.unconfirmed),
        "probes": findings.mutation.encode() if findings.mutation.mutants else {},
        "conclusions": findings.conclusions,
        "traces": findings.traces,
        "answers": findings.answers,
        "order": [[positions[test] for test in tests if test in positions] for tests in run.order],
        "hunks": run.hunks,
        "invocation": [run.invocation] if run.invocation else [],
        "notes": list(run.notes),
    }
    rows = array("I")
    for result in run.results:
        rows.extend(result.row)
    members: dict[str, bytes | Row] = {
        "run.json": json.dumps(header, separators=(",", ":")).encode(),
        "rows": _little_endian(rows),
        "files": _little_endian(run.patterns.files),
        "blocks": _little_endian(run.patterns.blocks),
        "words": _little_endian(run.patterns.words),
        "sources": b"".join([*run.sources.values(), *run.test_sources.values()]),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            # A ZipInfo of our own keeps the clock, which tests may have frozen, out of it.
            archive.writestr(zipfile.ZipInfo(name), memoryview(content).cast("B"), zipfile.ZIP_DEFLATED, 1)
    for path in paths:
        write_atomically(path, buffer.getvalue())


def load_run(path: Path) -> Run:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB. Record fewer tests.")
            return _read(archive, check_format(json.loads(archive.read("run.json")), FORMAT, path))
    except DAMAGE as error:
        raise InputError(
            f"{path} is damaged or is not a saved run ({error}). Run `pytest --fedrak` to record it again."
        ) from error


def _read(archive: zipfile.ZipFile, header: dict[str, Any]) -> Run:
    patterns = Patterns()
    patterns.names = header["pattern_files"]
    patterns.files = _little_endian(array("I", archive.read("files")))
    patterns.blocks = _little_endian(array("I", archive.read("blocks")))
    patterns.words = _little_endian(array("Q", archive.read("words")))
    if not len(patterns.files) == len(patterns.blocks) == len(patterns.words):
        raise ValueError("its arrays differ in length")
    if max(patterns.files, default=-1) >= len(patterns.names):
        raise ValueError("a pattern names an unknown file")
    if max(patterns.blocks, default=0) * BLOCK_LINES > MAX_LINE:
        raise ValueError(f"a line number is above {MAX_LINE:,}")
    rows, start, results = _little_endian(array("I", archive.read("rows"))), 0, []
    for test, outcome, length, file, line, reused in header["tests"]:
        failure = Failure.decode(header["failures"][test]) if test in header["failures"] else None
        results.append(Result(test, outcome, rows[start : start + length], file, line, failure, reused))
        start += length
    if start != len(rows):
        raise ValueError("its rows do not match its tests")
    text = io.BytesIO(archive.read("sources"))
    return Run(
        results,
        patterns,
        sources={name: text.read(size) for name, size in header["sources"].items()},
        test_sources={name: text.read(size) for name, size in header["test_sources"].items()},
        imported=decode_hits(header["imported"]),
        changed=decode_hits(header["changed"]),
        changed_since=header["changed_since"],
        still_failing=header["still_failing"],
        unconfirmed=header["unconfirmed"],
        findings=_read_findings(header),
        notes=header["notes"],
        order=[[results[position].id for position in tests] for tests in header.get("order", ())],
        hunks=read_records(Hunk, header.get("hunks", ())),
        invocation=next(iter(read_records(Invocation, header.get("invocation", ()))), None),
    )


def _read_findings(header: dict[str, Any]) -> Findings:
    """Format 1 holds the mutants only."""
    return Findings(
        conclusions=read_records(Conclusion, header.get("conclusions", ())),
        traces=read_records(Trace, header.get("traces", ())),
        mutation=MutationLog.decode(header["probes"]),
        answers=read_records(Answer, header.get("answers", ())),
    )


def _little_endian(numbers: Row) -> Row:
    if sys.byteorder == "big":
        numbers = numbers[:]
        numbers.byteswap()
    return numbers
