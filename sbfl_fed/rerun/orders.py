"""What a worker that runs pytest anew is told, and starting one."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sbfl_fed.rerun.pool import Process

FILE_NAME = "orders.json"


class Orders(NamedTuple):
    arguments: Sequence[str]  # for pytest
    start: str  # the working directory
    root: str
    sources: Sequence[str]
    seconds: float
    files: Sequence[str] = ()  # to collect, in place of those that the arguments name
    path: Sequence[str] = ()  # in place of the worker's own `sys.path`
    seeding: bool = False

    @classmethod
    def read(cls, folder: str) -> "Orders":
        return cls(*json.loads(Path(folder, FILE_NAME).read_bytes()))

    def launch(self, folder: str, jobs: int, replies: int) -> Process:
        Path(folder, FILE_NAME).write_text(json.dumps(self), encoding="utf-8")
        command = [sys.executable, "-B", "-P", "-m", "sbfl_fed_pytest.deep.fresh", folder]
        return subprocess.Popen(
            command, stdin=jobs, stdout=replies, stderr=subprocess.DEVNULL, cwd=self.start, start_new_session=True
        )
