"""Chooses the faults on which `--ask` is measured, and keeps a tree with a red run for each.

    python -m benchmarks.ask.record REALBUGS WORKSPACE

From each corpus, projects take turns to give a bug, in the order of the ids' SHA-256. Only projects that the page was
not designed on count, and bugs whose suite takes at most four seconds. Seeded faults go into the same projects.
"""

import hashlib
import json
import random
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from benchmarks.ask.workspace import Fault, Workspace, is_for_choosing
from benchmarks.localization.real_bugs import Bug, RealBugs
from benchmarks.script import parser_for
from sbfl_fed.source.statements import parse_source

REAL, SEEDED_PROJECTS, SEEDED_EACH = 40, 10, 3
MAX_SUITE_SECONDS = 4

SEED = """
import json, sys
from pathlib import Path
from sbfl_fed.tuning.seeding import seed_faults

output, count, *arguments = sys.argv[1:]
seeded = seed_faults(Path.cwd(), int(count), 240, arguments, lambda done: None)
Path(output).write_text(json.dumps([(file, line, run.sources[file].decode()) for run, file, line in seeded]))
"""


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def in_turns(bugs: RealBugs) -> list[Bug]:
    by_project: dict[str, list[Bug]] = {}
    for bug in sorted(bugs.select(), key=lambda bug: digest(bug["id"])):
        if not is_for_choosing(bug["project"]) and bug["seconds"] <= MAX_SUITE_SECONDS:
            by_project.setdefault(bug["project"], []).append(bug)
    return [bug for turn in zip_longest(*by_project.values()) for bug in turn if bug]


def record(workspace: Workspace, number: str, bugs: RealBugs, bug: Bug, truth: Fault, source: str = "") -> None:
    """Check out a bug, or its fixed release with `source` in the faulty file, and record the suite."""
    tree = workspace.tree(number)
    shutil.rmtree(tree, ignore_errors=True)
    bugs.check_out(bug, tree, fixed=bool(source))
    files = {function["file"] for function in truth["functions"]}
    fixed = {file: (bugs.corpus.pristine(bug) / file).read_text("utf-8") for file in files}
    workspace.file("fixed", number).write_text(json.dumps(fixed))
    if source:
        (tree / truth["functions"][0]["file"]).write_bytes(source.encode())
    launch = workspace.launch_of(bugs, bug, tree)
    status = workspace.python(launch, tree, *launch["pytest"], "--fedrak", "--tb=line", "--fedrak-top=0").returncode
    workspace.add(number, {**truth, **launch, "project": bug["project"]})
    print(number, truth["id"], "ok" if status == 1 else f"exit status {status}", flush=True)


def truth_about(bug: Bug, name_of_set: str) -> Fault:
    parts = [bug, *bug.get("other_functions", [])]
    functions = [{key: part[key] for key in ("file", "faulty", "function_span")} for part in parts]
    return {"id": bug["id"], "set": name_of_set, "functions": functions}


def seeded_faults(workspace: Workspace, bugs: RealBugs, bug: Bug) -> Iterator[tuple[Fault, str]]:
    """Yield the truth about each mutant that a release's suite catches, with the mutated source."""
    with bugs.tree(bug, fixed=True) as tree, tempfile.NamedTemporaryFile() as output:
        launch = workspace.launch_of(bugs, bug, tree)
        done = workspace.python(launch, tree, "-c", SEED, output.name, SEEDED_EACH, *launch["pytest"][2:])
        if done.returncode:
            raise SystemExit(f"No fault was seeded in {bug['project']}:\n{done.stderr}")
        mutants = json.loads(Path(output.name).read_text())
    for file, line, source in mutants:
        statement = outermost = parse_source(source.encode()).at(line)
        assert statement and outermost
        while outermost.function:
            outermost = outermost.function
        faulty, span = [[statement.line, statement.end_line]], [outermost.line, outermost.last_line]
        function = {"file": file, "faulty": faulty, "function_span": span}
        yield {"id": f"{bug['project']} {file}:{line}", "set": "seeded", "functions": [function]}, source


def to_seed(corpora: Sequence[RealBugs]) -> list[tuple[RealBugs, Bug]]:
    """Take one release of each of the first projects of every corpus. One project name in three is never seeded."""
    chosen = []
    for bugs in corpora:
        first = {bug["project"]: bug for bug in reversed(in_turns(bugs)) if digest(bug["project"])[0] % 3 != 2}
        chosen += [(bugs, first[name]) for name in sorted(first, key=digest)[: SEEDED_PROJECTS // len(corpora)]]
    return chosen


def main() -> None:
    args = parser_for(__doc__, "realbugs", "workspace").parse_args()
    workspace, corpora = (
        Workspace(args.workspace),
        {"small": RealBugs(args.realbugs), "large": RealBugs(args.realbugs, large=True)},
    )
    workspace.install()
    numbers = [f"{number:03}" for number in range(1, 2 * REAL + SEEDED_PROJECTS * SEEDED_EACH + 1)]
    random.Random(0).shuffle(numbers)
    real = [[(name, bugs, bug, numbers.pop()) for bug in in_turns(bugs)[:REAL]] for name, bugs in corpora.items()]
    seeded = [(*each, [numbers.pop() for _ in range(SEEDED_EACH)]) for each in to_seed(list(corpora.values()))]
    # The sets take turns, so that they are in proportion whenever recording is stopped.
    for turn, (bugs, bug, due) in enumerate(seeded):
        if not workspace.faults.keys() >= set(due):
            for number, (truth, source) in zip(due, seeded_faults(workspace, bugs, bug), strict=True):
                record(workspace, number, bugs, bug, truth, source)
        each_turn = REAL // len(seeded)
        for chosen in real:
            for name, bugs, bug, number in chosen[turn * each_turn : (turn + 1) * each_turn]:
                if number not in workspace.faults:
                    record(workspace, number, bugs, bug, truth_about(bug, name))


if __name__ == "__main__":
    main()
