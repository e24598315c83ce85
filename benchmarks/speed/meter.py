"""The time and peak memory of a command. POSIX only.

A process inherits its parent's peak memory, so this small script stands between a benchmark and what it measures.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

FEDRAK = (sys.executable, "-m", "sbfl_fed_cli")


class Usage(NamedTuple):
    status: int
    seconds: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:.2f} s, {self.megabytes:,.0f} MB"


def wait_for(pid: int, started: float = 0.0) -> Usage:
    _, status, used = os.wait4(pid, 0)
    megabytes = used.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    return Usage(os.waitstatus_to_exitcode(status), time.monotonic() - started, sum(used[:2]), megabytes)


def meter(command: Sequence[object], expected: Sequence[int] = (0,), cpu_limit: int = 0, **options: Any) -> Usage:
    """Stops the benchmark unless the exit status is `expected`; none means any. `options` go to `subprocess.run`."""
    with tempfile.NamedTemporaryFile("r") as result:
        go_between = [sys.executable, "-IS", __file__, result.name, str(cpu_limit), *map(str, command)]
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
        done = subprocess.run(go_between, check=True, text=True, **options)
        usage = Usage(*json.load(result))
    if expected and usage.status not in expected:
        raise SystemExit(f"{command} exited with {usage.status}\n{done.stderr}")
    return usage


if __name__ == "__main__":
    path, limit, *arguments = sys.argv[1:]
    if int(limit):
        resource.setrlimit(resource.RLIMIT_CPU, (int(limit), int(limit)))
    start = time.monotonic()
    with open(path, "w") as file:
        json.dump(wait_for(os.spawnv(os.P_NOWAIT, arguments[0], arguments), start), file)
