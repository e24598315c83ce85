"""What action.yml runs. It starts before FEDRak is installed, so it imports only the standard library."""

import os
import shlex
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
REPORT_FILES = {"markdown": "fedrak.md", "html": "fedrak.html", "sarif": "fedrak.sarif"}


def main() -> int:
    """Run the tests or rank the shards' runs, publish the reports, and return that command's exit code."""
    arguments, runs = pytest_arguments(), take_input("runs")
    reruns, post = take_switch("reruns"), take_switch("post")
    install()
    folder = Path(tempfile.mkdtemp(prefix="fedrak-", dir=os.environ["RUNNER_TEMP"]))
    files = {kind: folder / name for kind, name in REPORT_FILES.items()}
    reports = [f"{kind}={path}" for kind, path in files.items()]
    if post:
        reports.append("github")
    if runs:
        status = python("-m", "sbfl_fed_cli", "rank", *(f"--report={report}" for report in reports), "--", runs)
    else:
        mode = "--fedrak-deep" if reruns else "--fedrak"
        status = python("-m", "pytest", mode, *(f"--fedrak-report={report}" for report in reports), *arguments)
    if not files["markdown"].exists():  # nothing was ranked, so a saved run would be an earlier one
        return status
    if post and (runs or status):
        append("GITHUB_STEP_SUMMARY", files["markdown"].read_bytes())
    outputs = {"html": files["html"], "sarif": files["sarif"]}
    if not runs:
        outputs["run"] = saved_run()
    for name, path in outputs.items():
        if path.exists():
            append("GITHUB_OUTPUT", f"{name}={path}\n".encode())
    return status


def take_input(name: str) -> str:
    """Read one of the action's inputs, and keep it out of the tests' environment."""
    return os.environ.pop(f"FEDRAK_ACTION_{name.upper()}", "")


def take_switch(name: str) -> bool:
    value = take_input(name).lower()
    if value not in ("true", "false"):
        sys.exit(f"error: the input `{name}` is {value!r}. Give true or false.")
    return value == "true"


def pytest_arguments() -> list[str]:
    try:
        return shlex.split(take_input("arguments"))
    except ValueError as error:
        sys.exit(f"error: the input `arguments` cannot be split ({error}). Quote it as in a POSIX shell.")


def install() -> None:
    """Install the FEDRak that this action came with, unless the environment has one."""
    if not find_spec("sbfl_fed") and python("-m", "pip", "install", "--quiet", str(REPOSITORY)):
        sys.exit(f"error: pip could not install FEDRak for {sys.executable}. Install it in an earlier step.")


def saved_run() -> Path:
    """Find the run that pytest has just saved, in its root, which may lie above or below the working directory."""
    here = Path.cwd()
    workspace = Path(os.environ["GITHUB_WORKSPACE"])
    name = ".fedrak/last-run.zip"
    above = [folder / name for folder in (here, *here.parents) if folder.is_relative_to(workspace)]
    found = [path for path in (*above, *here.glob(f"*/**/{name}")) if path.exists()]
    return max(found, key=os.path.getmtime, default=here / name)


def python(*arguments: str) -> int:
    return subprocess.call([sys.executable, *arguments])


def append(variable: str, content: bytes) -> None:
    """Add to one of the files through which a step speaks to GitHub."""
    with open(os.environ[variable], "ab") as file:
        file.write(content)


if __name__ == "__main__":
    sys.exit(main())
