"""Slow work shows progress on a terminal, and none in a log."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

from defect_samples import sample_table, saved

pty = pytest.importorskip("pty")


def on_a_terminal(folder, *arguments):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    shown = b""
    with subprocess.Popen([sys.executable, "-m", *arguments], cwd=folder, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end is closed
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_a_command_shows_its_stage(fedrak, tmp_path):
    arguments = "evaluate", saved(sample_table(), tmp_path).name, "--splits=2"
    assert "Scoring project0.csv" in on_a_terminal(tmp_path, "sbfl_fed_cli", *arguments)
    assert fedrak(*arguments).stderr == ""


def test_the_plugin_announces_a_large_ranking_only(project):
    command = "pytest", "-p", "fedrak", "--fedrak"
    assert "fedrak: ranking" not in on_a_terminal(project.with_calc().root, *command)
    project.edit("calc.py", "    if n < 0:", "    n += 0\n" * 6000 + "    if n < 0:")
    assert "\rfedrak: ranking 6,002 lines...\r" in on_a_terminal(project.root, *command)
    assert "fedrak: ranking" not in project.run().out
