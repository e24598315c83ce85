"""Compares two folders from record_bugs.py, such as those of two recorders.

    python -m benchmarks.recording.oracle_runs RUNS OTHER_RUNS [--again RUNS_AGAIN]

RUNS_AGAIN, made as RUNS was, shows what varies by itself. The exit status is 1 if a difference has no known cause.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.recording.differences import UNEXPLAINED, Difference, Statements, conclude, show, statement_reader
from benchmarks.script import parser_for
from sbfl_fed.runs.archive import load_run

TEMPORARY_TREE = re.compile(r"tmp\w+/tree/")  # some test ids hold a path, which is new for every run


def spectrum_of(path: Path) -> dict[str, tuple[str, Statements]]:
    run = load_run(path)
    read = statement_reader(run)
    return {TEMPORARY_TREE.sub("", result.id): (result.outcome, read(run.hits(result))) for result in run.results}


def differing(one: Path, other: Path) -> Iterator[tuple[str, str, str]]:
    """A test, what differs about it, and the folder whose run has that."""
    spectra = {path: spectrum_of(path) for path in (one, other)}
    for path, rival in ((one, other), (other, one)):
        for test, (outcome, statements) in spectra[path].items():
            if test not in spectra[rival]:
                yield test, "this test id", path.parent.name
                continue
            rival_outcome, rival_statements = spectra[rival][test]
            if outcome != rival_outcome:
                yield test, f"the outcome {outcome}", path.parent.name
            for file, line in statements - rival_statements:
                yield test, f"{file}:{line}", path.parent.name


def check_runs(runs: Path, other_runs: Path, again: Path | None) -> Iterator[Difference]:
    names = sorted({path.name for folder in (runs, other_runs) for path in folder.glob("*.zip")})
    equal = 0
    for name in names:
        if not ((runs / name).exists() and (other_runs / name).exists()):
            differences = [Difference(UNEXPLAINED, name, "only one folder has this run")]
        else:
            repeated = again and (again / name).exists()
            unstable = {what for _, what, _ in differing(runs / name, again / name)} if again and repeated else set()
            differences = [
                Difference("varies by itself" if what in unstable else UNEXPLAINED, test, f"only {folder} has {what}")
                for test, what, folder in differing(runs / name, other_runs / name)
            ]
        equal += not differences
        if differences:
            show(name, differences)
        yield from differences
    print(f"{equal} of {len(names)} runs have equal outcomes and spectra")


if __name__ == "__main__":
    parser = parser_for(__doc__, "runs", "other_runs")
    parser.add_argument("--again", type=Path)
    args = parser.parse_args()
    conclude(check_runs(args.runs, args.other_runs, args.again))
