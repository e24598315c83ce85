"""Runs the experiments of `--fedrak-deep` in a new process.

After a suite, pytest's own process may hold a frozen clock, mocks, a fake file system or open databases. None of that
reaches a process that starts anew. The run travels to it and back as a file, and progress comes back line by line.
"""

import json
import os
import shutil
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from sbfl_fed.diagnose import experiment
from sbfl_fed.errors import FedrakError
from sbfl_fed.experiments.interruption import noting_signals
from sbfl_fed.experiments.options import Options
from sbfl_fed.project.state import State
from sbfl_fed.rerun.budget import Budget
from sbfl_fed.runs.archive import load_run, save_run


def command(run_file: Path, state: State, options: Options, standbys: Sequence[tuple[int, int]]) -> list[str]:
    """The command that adds findings to the run in a file, which has a temporary folder to itself.

    Closing its standard input interrupts it.
    """
    return [sys.executable, "-P", "-m", __name__, json.dumps([str(run_file), str(state.root), options, standbys])]


def main() -> None:
    from sbfl_fed.rerun.connection import Connection

    run_file, root, fields, standbys = json.loads(sys.argv[1])
    options = Options(*fields)
    budget, parent = Budget(options.budget), os.getppid()

    # On Windows, a waiting read blocks whatever else looks at that pipe, as NumPy's libraries do when they load.
    from_pytest = os.dup(0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)

    def interrupt_at_end_of_input() -> None:
        os.read(from_pytest, 1)
        budget.interrupt()

    def tell(doing: str) -> None:
        try:
            os.write(1, doing.encode() + b"\n")
        except OSError:  # pytest has been killed
            budget.interrupt()

    threading.Thread(target=interrupt_at_end_of_input, daemon=True).start()
    finished = [Connection(os.fdopen(jobs, "wb"), os.fdopen(replies, "rb")) for jobs, replies in standbys]
    with noting_signals(budget.interrupt):
        try:
            run = experiment(load_run(Path(run_file)), State(Path(root)), options, budget, tell, finished)
            save_run(run, Path(run_file))
        except (FedrakError, OSError) as error:
            sys.exit(str(error))
        finally:
            if os.getppid() != parent:  # pytest has been killed, and cannot remove its folder
                shutil.rmtree(Path(run_file).parent, ignore_errors=True)


if __name__ == "__main__":
    main()
