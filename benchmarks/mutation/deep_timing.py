"""Runs `--fedrak-deep` as users do, on all cores and by the clock, and prints how far it overran its budget.

python -m benchmarks.mutation.deep_timing REALBUGS BUG... [--budget SECONDS]
"""

from benchmarks.localization.real_bugs import RealBugs, overlay
from benchmarks.script import parser_for
from sbfl_fed.project.state import State
from sbfl_fed.runs.archive import load_run

# Times the whole of probing, with its imports and its cleaning up.
TIMER = """
import time
from sbfl_fed_pytest.deep import deepen as module
untimed = module.deepen
def timed(*arguments):
    start = time.monotonic()
    run = untimed(*arguments)
    return run._replace(notes=[*run.notes, str(time.monotonic() - start)])
module.deepen = timed
"""


def main() -> None:
    parser = parser_for(__doc__, "realbugs")
    parser.add_argument("names", nargs="+")
    parser.add_argument("--budget", type=float, default=10)
    args = parser.parse_args()
    bugs = RealBugs(args.realbugs)
    with overlay() as packages:
        (packages / "deep_timer.py").write_text(TIMER)
        for bug in bugs.select(args.names):
            with bugs.tree(bug) as tree:
                flags = ["-p", "deep_timer", "--tb=line", "--fedrak-deep", f"--fedrak-budget={args.budget}"]
                bugs.pytest(bug, tree, flags, packages)
                *notes, seconds = load_run(State(tree).last_run).notes
                print(f"{bug['id']:22} overrun {float(seconds) - args.budget:+5.2f} s  {notes[0]}", flush=True)


if __name__ == "__main__":
    main()
