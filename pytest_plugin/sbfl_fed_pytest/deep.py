"""`--fedrak-deep`: hands a red run to a new process for experiments, and waits for its findings.

This module is imported before any test runs, and binds what it calls then, out of the reach of mocks left behind.
"""

from collections.abc import Mapping
from pathlib import Path
from signal import SIGINT, raise_signal
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory, gettempdir

import pytest

from sbfl_fed import detached
from sbfl_fed.experiments.interruption import noting_signals
from sbfl_fed.experiments.options import Options
from sbfl_fed.project.state import State
from sbfl_fed.runs.archive import load_run, save_run
from sbfl_fed.runs.findings import Findings
from sbfl_fed.runs.run import Run
from sbfl_fed.runtime import core_count
from sbfl_fed_pytest.guard import Guard
from sbfl_fed_pytest.status import StatusLine

MAX_STANDBYS = 4


class Deep:
    def __init__(self, state: State, options: Options, environment: Mapping[str, str]) -> None:
        """`environment` is the one in which pytest was started."""
        self._state, self._options, self._environment = state, options, environment
        self._temporary = gettempdir()
        self._signals: list[int] = []

    def experiment(self, session: pytest.Session | None, status: StatusLine, run: Run) -> Run:
        """Return the run with its findings. If the experiments go wrong, it is still ranked without them."""
        guard = Guard()
        with guard, TemporaryDirectory(prefix="fedrak-run-", dir=self._temporary) as folder:
            save_run(run, run_file := Path(folder, "run.zip"))
            guard.problem = self._await_findings(run_file, session, status)
            if not guard.problem:
                run = run._replace(findings=load_run(run_file).findings)
        status.clear()
        if guard.problem:
            return run._replace(findings=Findings(notes=(f"The tests were not rerun: {guard.problem}",)))
        return run

    def pass_on_signals(self) -> None:
        """Let a signal that came during the reruns have its usual effect, now that the run is saved."""
        for number in self._signals:
            if number != SIGINT:
                raise_signal(number)

    def _await_findings(self, run_file: Path, session: pytest.Session | None, status: StatusLine) -> str | None:
        """Returns what went wrong, if anything."""
        from sbfl_fed.rerun.confinement.processes import OWN_GROUP
        from sbfl_fed.rerun.finished import fork_standbys

        wanted = 0 if self._options.unconfined else min(core_count(), MAX_STANDBYS)
        standbys = fork_standbys(session, wanted) if session else []
        pipes = [(standby.jobs, standby.replies) for standby in standbys]
        try:
            with Popen(
                detached.command(run_file, self._state, self._options, pipes),
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd=self._state.root,
                env=self._environment,
                pass_fds=[descriptor for pair in pipes for descriptor in pair],
                start_new_session=True,
                creationflags=OWN_GROUP,
            ) as process:
                assert process.stdin and process.stdout and process.stderr
                with noting_signals(process.stdin.close) as self._signals:
                    for line in process.stdout:
                        status.show(f"{line.decode(errors='replace').strip()} (Ctrl-C stops)")
                    complaint = process.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        finally:
            for standby in standbys:
                standby.dismiss()
        return (complaint or f"their process ended with status {process.returncode}.") if process.returncode else None
