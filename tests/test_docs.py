"""The commands in the docs, run by a shell as they are written. `.ci/run` itself runs those of the README."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from defect_samples import Repo, module_text

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
ON_THE_EXAMPLE = ["getting-started", "plugin", "why", "mutants", "history", "rank", "reports"]
# The tests serve this machine only, on a port that is free.
ON_LOOPBACK = {"0.0.0.0": "127.0.0.1", "fedrak.example.org": "localhost", "fedrak serve": "fedrak serve --port 0"}
BENCHMARK = re.compile(r"python -m ((?:benchmarks|training)\.[a-z][\w.]+)([^`\n]*)")

needs_a_shell = pytest.mark.skipif(os.name != "posix", reason="the docs' commands are for a POSIX shell")


def blocks(page, language="sh"):
    [path] = [path for path in PAGES if path.stem == page and path.parent.name in ("guide", "reference")]
    text = path.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def on_loopback(text):
    for written, used in ON_LOOPBACK.items():
        text = text.replace(written, used)
    return text


class Shell:
    def __init__(self, folder):
        self.folder = folder
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")},
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder.parent),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": "-p fedrak -p pytest_cov",
        }

    def run(self, block):
        """Every command must succeed, except that pytest must find the example's bug."""
        script = f'set -e; pytest() {{ command pytest "$@" && return 1; test $? -eq 1; }}\n{block}'
        done = subprocess.run(["bash", "-c", script], cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, (block, done.stdout, done.stderr)
        return done.stdout

    @contextmanager
    def serving(self, command):
        """Yields the server's port."""
        options = {"cwd": self.folder, "env": self.env, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(["bash", "-c", f"exec {command}"], **options) as server:
            try:
                yield re.search(r"serving at https://.*:(\d+)", server.stderr.readline())[1]
            finally:
                server.terminate()


@pytest.fixture
def repository(tmp_path):
    repo, names = Repo(tmp_path / "repo"), [f"part{number}" for number in range(60)]
    repo.commit("Start", {f"{name}.py": module_text(name, 5 + size) for size, name in enumerate(names)})
    for month in range(36):
        repo.commit("Fix a crash", {f"{name}.py": f"x = {month}\n" for name in names[month % 6 :: 18]}, days=30)
    return Shell(repo.folder)


@needs_a_shell
@pytest.mark.parametrize("page", ON_THE_EXAMPLE)
def test_commands_on_the_example(page, tmp_path):
    ignored = shutil.ignore_patterns(".*", "__pycache__")
    shell = Shell(shutil.copytree(ROOT / "examples/shop", tmp_path / "shop", ignore=ignored))
    assert blocks(page)
    for block in ["pytest --fedrak", *blocks(page)]:
        shell.run(block)


@needs_a_shell
def test_commands_and_code_on_a_repository(repository):
    [code] = blocks("predict", "python")
    for block in [*blocks("predict"), f"python -c {shlex.quote(code + 'assert len(risks) == 60')}"]:
        repository.run(block)


@needs_a_shell
def test_starting_a_team(repository):
    demo, serve, invite, join, *later = map(on_loopback, blocks("federation"))
    assert demo == "python examples/federation/demo.py\n"  # tests/federation/test_demo.py runs it
    with repository.serving(serve):
        repository.env["FEDRAK_INVITE"] = repository.run(invite).strip()
        assert "defect: sent one sum" in repository.run(join)
        for block in later:
            repository.run(block)


@needs_a_shell
def test_deploying_on_a_host(repository):
    serve, _, status = map(on_loopback, blocks("deployment"))
    with repository.serving(serve) as port:
        assert json.loads(repository.run(status.replace("8642", port)))["quorum"] == 3


@needs_a_shell
def test_the_commands_inside_the_container(repository):
    def inside(text):
        return on_loopback(text).replace("/state", str(repository.folder / "state"))

    dockerfile = (ROOT / "Dockerfile").read_text()
    check, entry = (shlex.join(json.loads(words)) for words in re.findall(r"(?:CMD|ENTRYPOINT) (\[.*)", dockerfile))
    _, run, invite = blocks("deployment")[1].splitlines()
    arguments = run.partition(":/state fedrak")[2]
    with repository.serving(inside(entry + arguments).replace("8642", "0")) as port:
        repository.run(inside(check).replace("8642", port))
        assert f"@localhost:{port}#" in repository.run(inside(invite.removeprefix("docker exec fedrak ")))


def test_no_other_page_has_commands_to_run():
    """Those of the benchmarks need data from outside, and are fenced as text."""
    pages = {page.stem for page in PAGES[2:] if "```sh\n" in page.read_text(encoding="utf-8")}
    assert pages == {*ON_THE_EXAMPLE, "predict", "federation", "deployment"}


def test_each_benchmark_in_the_docs_starts_and_has_the_options_given_to_it():
    options = {}
    for script, arguments in BENCHMARK.findall("".join(page.read_text(encoding="utf-8") for page in PAGES)):
        options.setdefault(script, set()).update(re.findall(r"--[\w-]+", arguments.partition(" -- ")[0]))
    assert len(options) > 20
    for script, given in options.items():
        usage = subprocess.check_output([sys.executable, "-m", script, "--help"], cwd=ROOT, text=True)
        assert given <= set(re.findall(r"--[\w-]+", usage)), script


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_scripts_exist(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]
    for script in re.findall(r"\b(?:benchmarks|training|examples|sbfl_fed|tests)/[\w/]+\.py", text):
        assert (ROOT / script).exists() or (ROOT / "examples/shop" / script).exists(), script
