"""Seeds small mistakes in the corpus's quick suites, and records each as record_bugs.py does a real bug.

    python -m training.record_mutants REALBUGS RUNS [--count N]

Released bugs are the ones that a suite once missed. Mutants stand for the everyday slips that it catches.
"""

import os
import subprocess

from benchmarks.localization.real_bugs import RealBugs, overlay
from benchmarks.script import parser_for

MAX_SUITE_SECONDS = 1.5

SEED = """
import json, sys
from pathlib import Path
from sbfl_fed.runs.archive import save_run
from sbfl_fed.tuning.seeding import seed_faults

runs, project, count, *arguments = sys.argv[1:]
for number, (run, file, line) in enumerate(seed_faults(Path.cwd(), int(count), 90, arguments, lambda done: None)):
    name, span = f"{project}-mutant-{number}", [line, line]
    save_run(run, Path(runs, name + ".zip"))
    truth = dict(id=name, project=project, file=file, faulty=[span], function_span=span, kind="mutant")
    Path(runs, name + ".json").write_text(json.dumps(truth))
"""


def main() -> None:
    parser = parser_for(__doc__, "realbugs", "runs")
    parser.add_argument("--count", type=int, default=5, help="mutants for each project")
    args = parser.parse_args()
    bugs = RealBugs(args.realbugs)
    args.runs.mkdir(parents=True, exist_ok=True)
    newest = {bug["project"]: bug for bug in reversed(bugs.select()) if bug["seconds"] <= MAX_SUITE_SECONDS}
    with overlay() as packages:
        for project, bug in sorted(newest.items()):
            release = bugs.corpus.release(bug)
            python = bugs.runner.ensure_venv(release["requirements"])
            arguments = bugs.runner.pytest_command(release)[2:]
            with bugs.tree(bug, fixed=True) as tree:
                env = {**os.environ, "PYTHONPATH": bugs.import_path(bug, tree, packages), "PYTHONHASHSEED": "0"}
                command = [python, "-c", SEED, args.runs.resolve(), project, str(args.count), *arguments]
                print(project, "failed" if subprocess.run(command, cwd=tree, env=env).returncode else "ok", flush=True)


if __name__ == "__main__":
    main()
