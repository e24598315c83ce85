"""Checks the recorded statements of every test, against coverage.py or against another recorder.

    python benchmarks/oracle.py coverage REALBUGS [BUG...] [--recorder NAME]...
    python benchmarks/oracle.py runs RUNS OTHER_RUNS [--again RUNS_AGAIN]

`coverage` runs suites on this Python under pytest-cov's per-test contexts, then under each recorder.
`runs` compares folders from record_bugs.py. RUNS_AGAIN, made as RUNS was, shows what varies by itself.
The exit status is 1 if a difference has no known cause.
"""

import argparse
import json
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from coverage import CoverageData

from real_bugs import Bug, RealBugs, overlay
from sbfl_fed.source.statements import parse_source
from sbfl_fed.spectra.hits import Hits, lines_in
from sbfl_fed.spectra.run import Result, Run
from sbfl_fed.spectra.store import load_run

SUITES = ("boltons-07", "prettytable-01", "pyflakes-01")
UNEXPLAINED = "UNEXPLAINED"
EXAMPLES = 5
TEMPORARY_TREE = re.compile(r"tmp\w+/tree/")  # some test ids hold a path, which is new for every run

# Runs beside pytest-cov, without fedrak. It only splits a test's context by why the lines ran, so that
# each difference is explained by what coverage.py saw and never by the recorder that is being checked.
WITNESS = """\
import contextlib, importlib._bootstrap, json, os, sys, unittest.case
import _pytest.assertion.rewrite as rewrite, coverage, pytest

causes, now, facts = ["test"], [""], {"fixtures": {}, "parents": []}

def switch():
    if now[0] and coverage.Coverage.current():
        coverage.Coverage.current().switch_context(f"{now[0]}|{causes[-1]}")

def enter(cause):
    causes.append(cause)
    switch()

def leave():
    causes.pop()
    switch()

@contextlib.contextmanager
def because(cause):
    enter(cause)
    try:
        yield
    finally:
        leave()

for module, name, cause in [
    (importlib._bootstrap, "_load_unlocked", "import"),
    (rewrite, "_saferepr", "explanation"),
    (rewrite, "_call_reprcompare", "explanation"),
    (rewrite, "_format_assertmsg", "explanation"),
    (unittest.case, "safe_repr", "explanation"),
    (unittest.case, "_common_shorten_repr", "explanation"),
]:
    setattr(module, name, because(cause)(getattr(module, name)))

@sys.addaudithook
def notice_children(event, args):
    if event in ("subprocess.Popen", "os.fork", "os.posix_spawn"):
        facts["parents"].append(now[0])

@pytest.fixture(autouse=True)
def witness_fixtures(request):
    yield
    facts["fixtures"][request.node.nodeid] = request.fixturenames

@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef, request):
    if request.scope == "function":
        return (yield)
    cause = f"fixture {fixturedef.argname}"
    fixturedef.addfinalizer(leave)
    try:
        with because(cause):
            return (yield)
    finally:
        fixturedef.addfinalizer(lambda: enter(cause))

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    now[0] = item.nodeid
    with because("explanation") if call.excinfo else contextlib.nullcontext():
        return (yield)

def pytest_runtest_logstart(nodeid):
    now[0] = nodeid

def pytest_sessionfinish():
    with open(os.environ["WITNESS_FACTS"], "w") as file:
        json.dump(facts, file)
"""

Statements = set[tuple[str, int]]


class Difference(NamedTuple):
    cause: str
    test: str
    detail: str


class Reference(NamedTuple):
    """What coverage.py recorded."""

    by_test: dict[str, dict[str, Statements]]  # then by why they ran
    by_fixture: dict[str, Statements]
    fixtures: dict[str, list[str]]  # that each test used
    parents: set[str]  # tests that started a process


def statements_at(file: str, source: bytes, lines: Iterable[int]) -> Statements:
    return {(file, found.line) for found in map(parse_source(source).at, lines) if found}


def statement_reader(run: Run) -> Callable[[Hits], Statements]:
    in_file = cache(lambda file, lines: statements_at(file, run.sources[file], lines_in(lines)))
    return lambda hits: set().union(*(in_file(file, lines) for file, lines in hits.items()))


def run_coverage(bugs: RealBugs, bug: Bug, tree: Path, packages: Path) -> Reference:
    release, facts_path, data = bugs.corpus.release(bug), tree.parent / "facts.json", tree.parent / "coverage"
    (packages / "oracle_witness.py").write_text(WITNESS)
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


def show(title: str, differences: Sequence[Difference]) -> None:
    print(title, flush=True)
    for cause, count in sorted(Counter(difference.cause for difference in differences).items()):
        tests = {difference.test for difference in differences if difference.cause == cause}
        print(f"  {cause}: {count} pairs in {len(tests)} tests", flush=True)
    unexplained = {difference.detail: difference.test for difference in differences if difference.cause == UNEXPLAINED}
    for detail, test in sorted(unexplained.items())[:EXAMPLES]:
        print(f"    {detail} ({test[:100]})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(dest="mode", required=True)
    coverage, runs = modes.add_parser("coverage"), modes.add_parser("runs")
    coverage.add_argument("realbugs", type=Path)
    coverage.add_argument("names", nargs="*", default=SUITES)
    coverage.add_argument("--recorder", action="append")
    runs.add_argument("folders", type=Path, nargs=2)
    runs.add_argument("--again", type=Path)
    args = parser.parse_args()
    if args.mode == "coverage":
        usual = ["monitoring"] if sys.version_info >= (3, 12) else ["probes", "tracer"]
        differences = check_coverage(args.realbugs, args.names, args.recorder or usual)
    else:
        differences = check_runs(args.folders[0], args.folders[1], args.again)
    unexplained = sum(difference.cause == UNEXPLAINED for difference in differences)
    print(f"{unexplained} unexplained differences")
    sys.exit(bool(unexplained))


if __name__ == "__main__":
    main()
