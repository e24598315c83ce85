"""The commands in the docs, run as written. Those of the server run in tests/federation."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from defect_samples import Repo, module_text

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = {"pytest": [sys.executable, "-m", "pytest"], "fedrak": [sys.executable, "-m", "sbfl_fed_cli"]}


def commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    lines = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]
    return [words for words in lines if words and words[0] in PROGRAMS]


def follow(steps, folder):
    assert steps
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "-p fedrak -p pytest_cov"}
    for program, *arguments in steps:
        done = subprocess.run([*PROGRAMS[program], *arguments], cwd=folder, env=env, capture_output=True)
        expected = 1 if program == "pytest" else 0  # the example has a bug
        assert done.returncode == expected, (program, arguments, done.stdout, done.stderr)


@pytest.mark.parametrize("page", ["plugin", "rank", "reports", "deep"])
def test_commands_on_the_example(page, tmp_path):
    shop = shutil.copytree(
        ROOT / "examples/shop", tmp_path / "shop", ignore=shutil.ignore_patterns(".*", "__pycache__")
    )
    follow([["pytest", "--fedrak"], *commands(f"docs/{page}.md")], shop)


def test_commands_on_a_repository(tmp_path):
    repo, names = Repo(tmp_path / "repo"), [f"part{number}" for number in range(60)]
    repo.commit("Start", {f"{name}.py": module_text(name, 5 + size) for size, name in enumerate(names)})
    for month in range(36):
        repo.commit("Fix a crash", {f"{name}.py": f"x = {month}\n" for name in names[month % 6 :: 18]}, days=30)
    follow(commands("docs/predict.md"), tmp_path / "repo")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_scripts_exist(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]
    for script in re.findall(r"\b(?:benchmarks|examples|sbfl_fed|tests)/[\w/]+\.py", text):
        assert (ROOT / script).exists() or (ROOT / "examples/shop" / script).exists(), script
