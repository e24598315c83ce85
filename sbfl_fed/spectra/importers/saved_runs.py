"""Reads saved runs, and merges those of CI shards into one."""

from array import array
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from sbfl_fed.errors import InputError
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.findings import Findings
from sbfl_fed.runs.hits import union
from sbfl_fed.runs.mutation_log import MutationLog
from sbfl_fed.runs.rows import Patterns
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.source.statements import split_lines

PRECEDENCE = ("ignored", "passed", "flaky", "failed")  # of a test that several runs hold


def read_saved_runs(paths: Sequence[Path]) -> Run:
    runs = {path: _checked(load_run(path), path) for path in paths}
    return merge_runs(runs) if len(runs) > 1 else runs[paths[0]]


def _checked(run: Run, path: Path) -> Run:
    """A run from elsewhere may contradict itself in ways that a checksum does not show."""
    numbers = np.frombuffer(b"".join(result.row for result in run.results), np.uint32)
    if numbers.size and numbers.max() >= len(run.patterns.words):
        cause = "a test ran lines that it does not hold"
    elif not all(isinstance(name, str) and name in run.sources for name in run.patterns.names):
        cause = "the source of a file is missing"
    elif not all(isinstance(result.id, str) and result.outcome in PRECEDENCE for result in run.results):
        cause = "a test has no name or no outcome"
    else:
        return run
    raise InputError(f"{path} is damaged ({cause}). Run `pytest --fedrak` to record it again.")


def merge_runs(runs: Mapping[Path, Run]) -> Run:
    """A test that ran in several counts once, and has failed if it failed in one."""
    sources = _same_code({path: run.sources for path, run in runs.items()})
    test_sources = _same_code({path: run.test_sources for path, run in runs.items()})
    patterns = Patterns()
    patterns.names = sorted({name for run in runs.values() for name in run.patterns.names})
    every = [result for run in runs.values() for result in _renumbered(run, patterns)]
    # Later entries win, and a result carried over from an earlier run loses to any fresh one.
    every.sort(key=lambda result: (not result.reused, PRECEDENCE.index(result.outcome), len(result.row)))
    results = {result.id: result for result in every}
    failing = {test for test, result in results.items() if result.outcome == "failed"}
    notes = [note for run in runs.values() for note in run.notes]
    if mixed := sorted(failing & {r.id for r in every if r.outcome == "passed" and not r.reused}):
        notes.append(f"Counted as failing, though they passed in one of the runs: {len(mixed)}, such as {mixed[0]}.")
    # What mutants showed holds only for the failures that they were tried on.
    mutated = [run for run in runs.values() if run.findings.mutation.mutants]
    complete = [run for run in mutated if {result.id for result in run.failing} == failing]
    if mutated and not complete:
        notes.append("Mutants are left out, because no single run tried them on all of these failures.")
    findings = Findings(
        conclusions=tuple(each for run in runs.values() for each in run.findings.conclusions),
        traces=tuple(each for run in runs.values() for each in run.findings.traces),
        mutation=complete[0].findings.mutation if complete else MutationLog(),
        answers=tuple(each for run in runs.values() for each in run.findings.answers),
    )
    return Run(
        [results[test] for test in sorted(results)],
        patterns,
        sources,
        test_sources,
        imported=union(run.imported for run in runs.values()),
        changed=union(run.changed for run in runs.values()),
        changed_since=" or ".join(sorted({run.changed_since for run in runs.values()} - {""})),
        still_failing=sorted({test for run in runs.values() for test in run.still_failing} - results.keys()),
        findings=findings,
        hunks=sorted({hunk for run in runs.values() for hunk in run.hunks}),
        notes=list(dict.fromkeys(notes)),
    )


def _same_code(sources: Mapping[Path, Mapping[str, bytes]]) -> dict[str, bytes]:
    """Every run's files. Line ends may differ, as they do between Windows and Linux checkouts."""
    seen: dict[str, tuple[Path, bytes]] = {}
    for path, files in sources.items():
        for name, source in files.items():
            other, known = seen.setdefault(name, (path, source))
            if source != known and split_lines(source) != split_lines(known):
                raise InputError(
                    f"{other} and {path} ran different code: {name} differs. Merge only runs of the same commit."
                )
    return {name: source for name, (_, source) in seen.items()}


def _renumbered(run: Run, patterns: Patterns) -> list[Result]:
    """Append a run's patterns to `patterns`, and return its results with rows that point there."""
    offset = np.uint32(len(patterns.words))
    numbers = {name: number for number, name in enumerate(patterns.names)}
    patterns.files.extend(numbers[run.patterns.names[file]] for file in run.patterns.files)
    patterns.blocks.extend(run.patterns.blocks)
    patterns.words.extend(run.patterns.words)
    return [r._replace(row=array("I", (np.frombuffer(r.row, np.uint32) + offset).tobytes())) for r in run.results]
