"""The CI recipe in the docs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

PAGE = Path(__file__).parents[2] / "docs/reference/federation.md"
[RECIPE] = re.findall(r"^```yaml\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_it_is_a_valid_workflow():
    subprocess.run(["actionlint", "-"], input=RECIPE, text=True, check=True)


@pytest.mark.skipif(os.name != "posix", reason="needs bash")
@pytest.mark.parametrize(
    ("invite", "take_over", "arguments"),
    [
        ("", "", None),
        ("line", "", "join --once"),
        ("line", "false", "join --once"),
        ("line", "true", "join --take-over rows"),
    ],
)
def test_it_joins_only_with_an_invite_and_takes_over_only_when_asked(tmp_path, invite, take_over, arguments):
    [script] = [step["run"] for step in yaml.safe_load(RECIPE)["jobs"]["join"]["steps"] if "env" in step]
    program = tmp_path / "fedrak/bin/fedrak"
    program.parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\necho "called with $*"\n')
    program.chmod(0o700)
    variables = {"RUNNER_TEMP": str(tmp_path), "FEDRAK_INVITE": invite, "TAKE_OVER": take_over}
    printed = subprocess.check_output(["bash", "-eo", "pipefail", "-c", script], env=os.environ | variables, text=True)
    assert re.findall("called with (.*)", printed) == ([arguments] if arguments else [])
    assert "--first" not in RECIPE
