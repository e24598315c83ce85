"""Reads saved runs, and merges those of CI shards into one."""

from array import array
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from pathlib import Path

import numpy as np

from sbfl_fed.errors import InputError
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.findings import Findings
from sbfl_fed.runs.hits import union
from sbfl_fed.runs.mutation_log import MutationLog
from sbfl_fed.runs.rows import Patterns
from sbfl_fed.runs.run import EVERY_NAME, Difference, Inputs, Result, Run
from sbfl_fed.source.statements import split_lines

PRECEDENCE = ("ignored", "passed", "flaky", "failed")  # of a test that several runs hold


def read_saved_runs(paths: Sequence[Path]) -> Run:
    runs = {path: _checked(load_run(path), path) for path in paths}
    return merge_runs(runs) if len(runs) > 1 else runs[paths[0]]


def _checked(run: Run, path: Path) -> Run:
    """Refuse a run that contradicts itself, as one from elsewhere may in ways that a checksum does not show."""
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
    """Merge the runs of one commit. A test that ran in several counts once, and has failed if it failed in one."""
    shards = list(runs.values())
    folder = _same_folder(runs)
    withheld = sorted({name for run in shards for name in run.withheld})
    patterns = Patterns()
    patterns.names = sorted({name for run in shards for name in run.patterns.names})
    every = [result for run in shards for result in _renumbered(run, patterns)]
    # Later entries win, and a result carried over from an earlier run loses to any fresh one.
    every.sort(key=lambda result: (not result.reused, PRECEDENCE.index(result.outcome), len(result.row)))
    results = {result.id: result for result in every}
    failing = {test for test, result in results.items() if result.outcome == "failed"}
    notes = [note for run in shards for note in run.notes]
    if mixed := sorted(failing & {r.id for r in every if r.outcome == "passed" and not r.reused}):
        notes.append(f"Counted as failing, though they passed in one of the runs: {len(mixed)}, such as {mixed[0]}.")
    findings = _merge_findings(shards, failing)
    if not findings.mutation.mutants and any(run.findings.mutation.mutants for run in shards):
        notes.append("Mutants are left out, because no single run tried them on all of these failures.")
    # Only a red run is compared with a baseline, and its surroundings are those of the failures.
    first = next((run for run in shards if run.failing), shards[0])
    support = {name: text for run in shards if run.snapshot for name, text in run.snapshot.texts.items()}
    reused = {test for test, result in results.items() if result.reused}
    return Run(
        [results[test] for test in sorted(results)],
        patterns,
        _same_code({path: run.sources for path, run in runs.items()}, withheld),
        _same_code({path: run.test_sources for path, run in runs.items()}, withheld),
        imported=union(run.imported for run in shards),
        changed=union(run.changed for run in shards),
        changed_since=" or ".join(sorted({run.changed_since for run in shards} - {""})),
        still_failing=sorted({test for run in shards for test in run.still_failing} - results.keys()),
        unconfirmed=sorted({test for run in shards for test in run.unconfirmed} & reused),
        findings=findings,
        notes=list(dict.fromkeys(notes)),
        order=[tests for run in shards for tests in run.order],
        hunks=sorted({hunk for run in shards for hunk in run.hunks}),
        invocation=first.invocation,
        import_inputs=reduce(Inputs.joined, (run.import_inputs for run in shards)),
        withheld=withheld,
        snapshot=first.snapshot and first.snapshot._replace(texts=support),
        differences=_merge_differences(shards),
        baseline_commits=first.baseline_commits,
        passed_before=sorted({test for run in shards for test in run.passed_before}),
        repository_folder=folder,
    )


def _merge_findings(runs: Sequence[Run], failing: set[str]) -> Findings:
    """Join what reruns showed. What mutants showed holds only if they were tried on all of the failures."""
    complete = [run for run in runs if run.findings.mutation.mutants and {r.id for r in run.failing} == failing]
    return Findings(
        conclusions=tuple(each for run in runs for each in run.findings.conclusions),
        traces=tuple(each for run in runs for each in run.findings.traces),
        mutation=complete[0].findings.mutation if complete else MutationLog(),
        answers=tuple(each for run in runs for each in run.findings.answers),
        notes=tuple(dict.fromkeys(each for run in runs for each in run.findings.notes)),
    )


def _merge_differences(runs: Sequence[Run]) -> list[Difference]:
    """List each change once. A shard that did not load a file describes it as a whole, so the others know better."""
    merged: dict[tuple[bool, str], Difference] = {}
    for difference in (each for run in runs for each in run.differences):
        kind, name, _ = difference.change
        key = kind == "dependency", name
        if key not in merged or EVERY_NAME in merged[key].names:
            merged[key] = difference
    return list(merged.values())


def _same_folder(runs: Mapping[Path, Run]) -> str | None:
    """Give the folder of the repository in which all of the runs were made, since their file names start there."""
    known = {run.repository_folder: path for path, run in runs.items() if run.repository_folder is not None}
    if len(known) > 1:
        (one, one_path), (other, other_path), *_ = known.items()
        raise InputError(
            f"{one_path} was made in {one or '.'}, and {other_path} in {other or '.'}. Rank each folder's runs apart."
        )
    return next(iter(known), None)


def _same_code(sources: Mapping[Path, Mapping[str, bytes]], withheld: Collection[str]) -> dict[str, bytes]:
    """Gather every run's files. Line ends may differ, and so may outlines, which each machine digests in its way."""
    seen: dict[str, tuple[Path, bytes]] = {}
    for path, files in sources.items():
        for name, source in files.items():
            other, known = seen.setdefault(name, (path, source))
            if source != known and name not in withheld and split_lines(source) != split_lines(known):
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
