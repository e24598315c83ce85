"""Saved runs: a zip file holding JSON, little-endian arrays and source. See docs/reference/formats.md."""

import io
import json
import sys
import zipfile
import zlib
from array import array
from collections.abc import Mapping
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
from sbfl_fed.runs.run import Difference, Failure, Inputs, Invocation, Result, Run, Snapshot

FORMAT = 2
MAX_UNPACKED_BYTES = 2 << 30
MAX_UNCOMPRESSED_BYTES = 2 << 20
MAX_LINE = 10_000_000
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, AttributeError, RuntimeError)


def save_run(run: Run, *paths: Path) -> None:
    """Write a run to each of the paths, for its owner's eyes only."""
    rows = array("I")
    for result in run.results:
        rows.extend(result.row)
    texts = run.snapshot.texts if run.snapshot else {}
    members: dict[str, bytes | Row] = {
        "run.json": json.dumps(_header(run), separators=(",", ":")).encode(),
        "rows": _little_endian(rows),
        "files": _little_endian(run.patterns.files),
        "blocks": _little_endian(run.patterns.blocks),
        "words": _little_endian(run.patterns.words),
        "sources": b"".join([*run.sources.values(), *run.test_sources.values(), *texts.values()]),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            data = memoryview(content).cast("B")
            # Compressing would be most of what a small green run costs.
            method = zipfile.ZIP_DEFLATED if run.failing or len(data) > MAX_UNCOMPRESSED_BYTES else zipfile.ZIP_STORED
            # A ZipInfo of our own keeps the clock, which tests may have frozen, out of it.
            archive.writestr(zipfile.ZipInfo(name), data, method, 1)
    for path in paths:
        # A run that a power cut spoils is recorded again, so no green run waits for the disk.
        write_atomically(path, buffer.getvalue(), private=True, durable=False)


def _header(run: Run) -> dict[str, Any]:
    """Lay out everything but the arrays and the files' text."""
    findings = run.findings
    positions = {result.id: position for position, result in enumerate(run.results)}
    inputs: dict[Inputs, int] = {}  # many tests have the same, so each is stored once
    tests = []
    for result in run.results:
        number = inputs.setdefault(result.inputs, len(inputs))
        in_format_1 = result.id, result.outcome, len(result.row), result.file, result.line, result.reused
        tests.append([*in_format_1, result.parent, result.unrecorded, number])
    return {
        "format": FORMAT,
        "tests": tests,
        "inputs": list(inputs),
        "failures": {result.id: result.failure.encode() for result in run.results if result.failure},
        "pattern_files": run.patterns.names,
        "sources": _sizes(run.sources),
        "test_sources": _sizes(run.test_sources),
        "imported": encode_hits(run.imported),
        "changed": encode_hits(run.changed),
        "changed_since": run.changed_since,
        "still_failing": list(run.still_failing),
        "unconfirmed": list(run.unconfirmed),
        "probes": findings.mutation.encode() if findings.mutation.mutants else {},
        "conclusions": findings.conclusions,
        "traces": findings.traces,
        "answers": findings.answers,
        "finding_notes": findings.notes,
        "order": [[positions[test] for test in tests if test in positions] for tests in run.order],
        "hunks": run.hunks,
        "invocation": [run.invocation] if run.invocation else [],
        "notes": list(run.notes),
        "import_inputs": run.import_inputs,
        "withheld": list(run.withheld),
        "snapshot": run.snapshot and {**run.snapshot._asdict(), "texts": _sizes(run.snapshot.texts)},
        "differences": run.differences,
        "baseline_commits": run.baseline_commits,
        "passed_before": list(run.passed_before),
        "repository_folder": run.repository_folder,
    }


def _sizes(files: Mapping[str, bytes]) -> dict[str, int]:
    return {name: len(content) for name, content in files.items()}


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


def load_if_readable(path: Path) -> Run | None:
    """Read a saved run, or None. An earlier run only improves a new one, so one that cannot be read is done without."""
    try:
        return load_run(path)
    except (OSError, InputError):
        return None


def _read(archive: zipfile.ZipFile, header: dict[str, Any]) -> Run:
    """Build a run. What format 1 lacks takes its default."""
    results = _read_results(archive, header)
    text = io.BytesIO(archive.read("sources"))

    def next_files(sizes: Mapping[str, int]) -> dict[str, bytes]:
        return {name: text.read(size) for name, size in sizes.items()}

    sources, test_sources = next_files(header["sources"]), next_files(header["test_sources"])
    snapshot = None
    if fields := header.get("snapshot"):
        snapshot = Snapshot(**fields)._replace(texts=next_files(fields["texts"]))
    return Run(
        results,
        _read_patterns(archive, header),
        sources,
        test_sources,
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
        import_inputs=read_records(Inputs, [header.get("import_inputs", [])])[0],
        withheld=header.get("withheld", []),
        snapshot=snapshot,
        differences=read_records(Difference, header.get("differences", ())),
        baseline_commits=header.get("baseline_commits", {}),
        passed_before=header.get("passed_before", []),
        repository_folder=header.get("repository_folder"),
    )


def _read_patterns(archive: zipfile.ZipFile, header: dict[str, Any]) -> Patterns:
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
    return patterns


def _read_results(archive: zipfile.ZipFile, header: dict[str, Any]) -> list[Result]:
    rows = _little_endian(array("I", archive.read("rows")))
    inputs = [Inputs(tuple(files), tuple(variables)) for files, variables in header.get("inputs", [((), ())])]
    results, start = [], 0
    for test, outcome, length, file, line, reused, *since_format_2 in header["tests"]:
        parent, unrecorded, number = since_format_2 or ("", "", 0)
        failure = Failure.decode(header["failures"][test]) if test in header["failures"] else None
        row = rows[start : start + length]
        results.append(Result(test, outcome, row, file, line, failure, reused, parent, unrecorded, inputs[number]))
        start += length
    if start != len(rows):
        raise ValueError("its rows do not match its tests")
    return results


def _read_findings(header: dict[str, Any]) -> Findings:
    """Read what reruns showed. Format 1 holds the mutants only."""
    return Findings(
        conclusions=read_records(Conclusion, header.get("conclusions", ())),
        traces=read_records(Trace, header.get("traces", ())),
        mutation=MutationLog.decode(header["probes"]),
        answers=read_records(Answer, header.get("answers", ())),
        notes=read_records(str, header.get("finding_notes", ())),
    )


def _little_endian(numbers: Row) -> Row:
    if sys.byteorder == "big":
        numbers = numbers[:]
        numbers.byteswap()
    return numbers
