"""Checks the statements that each recorder gives each test against pytest-cov's per-test contexts, on this Python.

    python -m benchmarks.recording.oracle_coverage REALBUGS [BUG...] [--recorder NAME]...

The exit status is 1 if a difference has no known cause.
"""

import json
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from coverage import CoverageData

from benchmarks.localization.real_bugs import Bug, RealBugs, overlay
from benchmarks.recording.differences import (
    UNEXPLAINED,
    Difference,
    Statements,
    conclude,
    show,
    statement_reader,
    statements_at,
)
from benchmarks.script import parser_for
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.run import Result

SUITES = ("boltons-07", "prettytable-01", "pyflakes-01")


class Reference(NamedTuple):
    """What coverage.py recorded."""

    by_test: dict[str, dict[str, Statements]]  # then by why they ran
    by_fixture: dict[str, Statements]
    fixtures: dict[str, list[str]]  # that each test used
    parents: set[str]  # tests that started a process


def run_coverage(bugs: RealBugs, bug: Bug, tree: Path, packages: Path) -> Reference:
    release, facts_path, data = bugs.corpus.release(bug), tree.parent / "facts.json", tree.parent / "coverage"
    shutil.copy(Path(__file__).with_name("oracle_witness.py"), packages)
    flags = ["-p", "oracle_witness", "--cov=.", "--cov-context=test", "--cov-report=", f"--cov-config={os.devnull}"]
    env = {"COVERAGE_CORE": "ctrace", "COVERAGE_FILE": str(data), "WITNESS_FACTS": str(facts_path)}
    if bugs.pytest(bug, tree, flags, packages, env=env) not in (0, 1):
        raise SystemExit(f"{bug['id']}: the suite did not finish under pytest-cov")
    facts, measured = json.loads(facts_path.read_text()), CoverageData(str(data))
    measured.read()
    reference = Reference(
        defaultdict(lambda: defaultdict(set)), defaultdict(set), facts["fixtures"], {*facts["parents"]}
    )
    for path in map(Path, measured.measured_files()):
        within = {
            key: any(path.is_relative_to(tree / entry) for entry in release[key])
            for key in ("source_dirs", "test_paths")
        }
        if within["source_dirs"] and not within["test_paths"]:
            file, source = path.relative_to(tree).as_posix(), path.read_bytes()
            for line, contexts in measured.contexts_by_lineno(str(path)).items():
                _add_contexts(reference, statements_at(file, source, [line]), contexts)
    return reference


def _add_contexts(reference: Reference, statements: Statements, contexts: Iterable[str]) -> None:
    for test, _, cause in (context.rpartition("|") for context in contexts if context):
        if cause.startswith("fixture "):
            cause, name = cause.split(" ", 1)
            reference.by_fixture[name] |= statements
        reference.by_test[test]["test" if cause in ("setup", "run", "teardown") else cause] |= statements


def against_coverage(result: Result, recorded: Statements, reference: Reference) -> Iterator[Difference]:
    seen = reference.by_test[result.id]
    shared = set().union(*(reference.by_fixture[name] for name in reference.fixtures.get(result.id, ())))
    theirs = set().union(*seen.values())
    for statement in theirs - recorded:
        if result.outcome in ("ignored", "flaky"):
            cause = "ignored test"
        elif statement in seen["test"] or statement in shared:
            cause = UNEXPLAINED
        else:
            cause = next(cause for cause, statements in seen.items() if statement in statements)
        yield Difference(cause, result.id, "only coverage.py has {}:{}".format(*statement))
    for statement in recorded - theirs:
        cause = "fixture" if statement in shared else "child" if result.id in reference.parents else UNEXPLAINED
        yield Difference(cause, result.id, "only fedrak has {}:{}".format(*statement))


def check_coverage(realbugs: Path, names: Sequence[str], recorders: Sequence[str]) -> Iterator[Difference]:
    bugs = RealBugs(realbugs)
    with overlay("pytest-cov") as packages:
        for bug in bugs.select(names):
            with bugs.tree(bug) as tree:
                reference = run_coverage(bugs, bug, tree, packages)
            for recorder in recorders:
                with bugs.tree(bug) as tree:
                    bugs.pytest(bug, tree, ["--fedrak", f"--fedrak-recorder={recorder}"], packages)
                    run = load_run(tree / ".fedrak" / "last-run.zip")
                read, pairs = statement_reader(run), 0
                absent = reference.by_test.keys() - {result.id for result in run.results}
                differences = [Difference(UNEXPLAINED, test, "fedrak lacks this test") for test in absent]
                for result in run.results:
                    recorded = read(run.hits(result))
                    pairs += len(recorded)
                    differences += against_coverage(result, recorded, reference)
                show(f"{bug['id']} {recorder}: {len(run.results)} tests, {pairs} pairs", differences)
                yield from differences


def main() -> None:
    parser = parser_for(__doc__, "realbugs")
    parser.add_argument("names", nargs="*", default=SUITES)
    parser.add_argument("--recorder", action="append")
    args = parser.parse_args()
    usual = ["monitoring"] if sys.version_info >= (3, 12) else ["probes", "tracer"]
    conclude(check_coverage(args.realbugs, args.names, args.recorder or usual))


if __name__ == "__main__":
    main()
