"""action.yml and the recipes of docs/guide/ci.md, run in real repositories under each event's variables."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from projects import CALC, CALC_TESTS, NOT_INHERITED, Project

pytestmark = pytest.mark.skipif(os.name != "posix", reason="runs the recipes with bash")

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
THIS_ACTION = "OWNER/REPOSITORY@COMMIT"
TOKEN = "madeup12345token"
LEAKY_TEST = "import os, calc\ndef test_leak():\n    assert calc.halve(-2) == -1, os.environ['API_TOKEN']\n"


def recipes(page):
    return re.findall(r"^```yaml\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


SINGLE, SHARDS, SCANNING, GITLAB = map(yaml.safe_load, recipes(ROOT / "docs/guide/ci.md"))


def expand(value, context):
    """Fill in `${{ name }}`, and spell a YAML value as GitHub does."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: context[match[1]], text)


class Job:
    """Plays a runner for one job. Steps that check out or install are left out: the workspace is ready."""

    def __init__(self, workspace, variables):
        self.workspace, self.artifacts = workspace, workspace.parent / "artifacts"
        self.temporary = workspace.parent / f"{workspace.name}-runner"
        self.temporary.mkdir(exist_ok=True)
        self.context, self.log, self.summary, self.failed = {}, "", "", False
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith((*NOT_INHERITED, "CI_"))},
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": "-p fedrak --fedrak-budget=300",
            "API_TOKEN": TOKEN,
            **variables,
        }

    def shell(self, script, folder=".", env=None):
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
            cwd=self.workspace / folder,
            env={**self.env, **(env or {})},
            capture_output=True,
            encoding="utf-8",
        )
        self.log += done.stdout + done.stderr
        self.failed |= done.returncode != 0
        return done.returncode

    def action(self, inputs):
        """Run action.yml. Returns its exit code, and keeps its outputs as those of the step `tests`."""
        given = {name: about["default"] for name, about in ACTION["inputs"].items()} | inputs
        context = {f"inputs.{name}": expand(value, self.context) for name, value in given.items()}
        files = {name: self.temporary / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        [step] = ACTION["runs"]["steps"]
        env = {name: expand(value, context) for name, value in step["env"].items()} | files
        env |= {"GITHUB_ACTION_PATH": ROOT, "GITHUB_WORKSPACE": self.workspace, "RUNNER_TEMP": self.temporary}
        code = self.shell(step["run"], expand(step["working-directory"], context), env)
        self.summary += files["GITHUB_STEP_SUMMARY"].read_text(encoding="utf-8")
        written = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        outputs = {f"steps.{step['id']}.outputs.{name}": written.get(name, "") for name in ACTION["outputs"]}
        for name, about in ACTION["outputs"].items():
            self.context[f"steps.tests.outputs.{name}"] = expand(about["value"], outputs)
        return code

    def run(self, job, context=None):
        self.context = {"always()": True, **(context or {})}
        for step in job["steps"]:
            self.context |= {"success()": not self.failed, "failure()": self.failed}
            if all(self.context[term] for term in step.get("if", "success()").split(" && ")):
                self._use(step.get("uses", ""), step.get("with", {}))
        return self

    def _use(self, action, inputs):
        if action == THIS_ACTION:
            self.action(inputs)
            return
        inputs = {name: expand(value, self.context) for name, value in inputs.items()}
        if "upload-" in action:
            (folder := self.artifacts / inputs.get("name", "code-scanning")).mkdir(parents=True)
            shutil.copy(inputs.get("path") or inputs["sarif_file"], folder)
        elif "download-" in action:
            for folder in self.artifacts.glob(inputs["pattern"]):
                shutil.copytree(folder, self.workspace / inputs["path"] / folder.name)

    def published(self):
        """All that has left the job, apart from its log."""
        contents = [self.summary.encode()]
        for path in self.artifacts.glob("*/*"):
            if path.suffix == ".zip":
                with zipfile.ZipFile(path) as archive:
                    contents += map(archive.read, archive.namelist())
            else:
                contents.append(path.read_bytes())
        return b"".join(contents).decode(errors="replace")


def break_and_push(project, folder="."):
    """Commit green code, a bug, and a harmless file, so that the previous commit is the wrong baseline.

    Returns the green commit.
    """
    project.write({f"{folder}/calc.py": CALC.replace("n * 2", "n / 2"), ".gitignore": "__pycache__\n"}).commit()
    green = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=project.root, text=True).strip()
    project.write({f"{folder}/calc.py": CALC}).commit()
    project.write({"NOTES.txt": "Nothing.\n"}).commit()
    return green


def github_variables(project, event, green):
    payload = {"repository": {"default_branch": "main"}}
    variables = {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": event, "GITHUB_BASE_REF": ""}
    project.git("update-ref", "refs/remotes/origin/main", "HEAD" if event == "push" else green)
    if event == "push":
        payload["before"] = green
    elif event == "pull_request":  # a fork's has the same variables
        payload["pull_request"] = {"base": {"ref": "main", "sha": green}}
        variables |= {"GITHUB_BASE_REF": "main", "GITHUB_REF": "refs/pull/1/merge"}
    elif event == "merge_group":
        payload["merge_group"] = {"base_sha": green}
    (file := project.root.parent / "event.json").write_text(json.dumps(payload))
    return variables | {"GITHUB_EVENT_PATH": str(file)}


def verifies_the_edit(text, file="calc.py"):
    return re.search(rf"verified\W+an edit to \W*{file}:6", " ".join(text.split()), re.IGNORECASE)


@pytest.mark.parametrize("event", ["push", "pull_request", "merge_group", "workflow_dispatch"])
def test_a_red_job_posts_the_verified_edit_and_no_secret(project, event):
    green = break_and_push(project.write({"test_calc.py": CALC_TESTS, "test_leak.py": LEAKY_TEST}))
    job = Job(project.root, github_variables(project, event, green)).run(SINGLE["jobs"]["test"])
    assert job.failed and verifies_the_edit(job.summary), job.summary + job.log
    assert re.search(r"^::warning file=calc.py,line=6", job.log, re.MULTILINE)
    assert (job.artifacts / "fedrak/fedrak.html").exists()
    assert TOKEN in job.log and TOKEN not in job.published()


def test_a_green_job_posts_nothing_and_closes_the_alerts(project):
    project.with_calc().edit("calc.py", "n * 2", "n / 2")
    job = Job(project.root, {}).run(SCANNING["jobs"]["test"])
    assert (job.failed, job.summary) == (False, ""), job.log
    assert json.loads((job.artifacts / "code-scanning/fedrak.sarif").read_text())["runs"][0]["results"] == []


def test_the_shards_of_a_monorepo_get_one_verdict_with_paths_from_the_top(project, tmp_path):
    (project.root / "pytest.ini").unlink()
    Project(project.root / "backend").write(
        {"tests/unit/test_calc.py": CALC_TESTS, "tests/integration/test_leak.py": LEAKY_TEST}
    )
    variables = github_variables(project, "pull_request", break_and_push(project, "backend"))
    for index, shard in enumerate(SHARDS["jobs"]["test"]["strategy"]["matrix"]["shard"]):
        job = Job(shutil.copytree(project.root, tmp_path / f"shard{index}"), variables)
        job.run(SHARDS["jobs"]["test"], {"matrix.shard": shard, "strategy.job-index": str(index)})
        assert job.failed and not job.summary and "::warning" not in job.log
    (workspace := tmp_path / "verdict").mkdir()
    job = Job(workspace, variables).run(SHARDS["jobs"]["verdict"])
    assert not job.failed and verifies_the_edit(job.summary, "(backend/)?calc.py"), job.summary + job.log
    assert "test_leak" in job.summary and "test_negative" in job.summary
    assert re.search(r"^::warning file=backend/calc.py,line=6", job.log, re.MULTILINE)
    assert TOKEN not in job.published()


@pytest.mark.parametrize(
    ("inputs", "code", "words"),
    [
        ({"arguments": "-k 'add and not $(exit)'", "reruns": False}, 4, "Wrong expression"),
        ({"arguments": "-k 'add"}, 1, "`arguments` cannot be split"),
        ({"reruns": "yes"}, 1, "Give true or false"),
    ],
)
def test_bad_inputs_fail_the_step_with_their_cause(project, inputs, code, words):
    job = Job(project.with_calc().root, {})
    assert job.action(inputs) == code
    assert words in job.log and "Traceback" not in job.log


def test_the_run_is_found_where_pytests_root_lies_below_the_working_directory(project):
    Project(project.root / "backend").with_calc()
    job = Job(project.root, {})
    assert job.action({"arguments": "backend -o pythonpath=.", "reruns": False}) == 1
    assert job.context["steps.tests.outputs.run"] == str(project.root / "backend/.fedrak/last-run.zip")


@pytest.mark.parametrize("variable", ["CI_MERGE_REQUEST_DIFF_BASE_SHA", "CI_COMMIT_BEFORE_SHA"])
def test_gitlab_verifies_the_edit(project, variable):
    green = break_and_push(project.write({"test_calc.py": CALC_TESTS, "test_leak.py": LEAKY_TEST}))
    job = Job(project.root, {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "main", variable: green})
    assert job.shell("\n".join(GITLAB["test"]["script"])) == 1
    assert verifies_the_edit(job.log), job.log
    [artifact] = GITLAB["test"]["artifacts"]["paths"]
    assert TOKEN not in (project.root / artifact).read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint: `bash .ci/run workflows`")
def test_actionlint_accepts_the_action_and_every_workflow_in_the_docs(project):
    workflows = [text for page in (ROOT / "docs").rglob("*.md") for text in recipes(page) if "\njobs:" in text]
    assert len(workflows) >= 3
    # Only of a local action does actionlint check the metadata, and the inputs and outputs that workflows use.
    local = [text.replace(THIS_ACTION, "./action") for text in workflows]
    # It checks an action's steps only inside a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    local.append(yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}))
    project.write({f".github/workflows/{number}.yml": text for number, text in enumerate(local)})
    project.write({"action/action.yml": (ROOT / "action.yml").read_bytes()}).commit()
    done = subprocess.run(["actionlint"], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
