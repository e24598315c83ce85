import os
import subprocess
import sys

import pytest

from projects import NATIVE_RECORDER, Project


@pytest.fixture
def fedrak(tmp_path):
    """Runs the real `fedrak` command, by default in the test's temporary folder."""

    def run(*args, cwd=tmp_path, env=None):
        return subprocess.run(
            [sys.executable, "-m", "sbfl_fed_cli", *map(str, args)],
            cwd=cwd,
            env={**os.environ, "COLUMNS": "80", "PYTHONUTF8": "1", **(env or {})},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )

    return run


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(params=[NATIVE_RECORDER, "tracer"])
def recorded(request, tmp_path):
    """A project, once for each recorder that this Python has."""
    return Project(tmp_path / "project", request.param)
