"""Runs FauxPy, floss and `pytest --fedrak` on the same real bugs.

    python -m benchmarks.localization.peers run REALBUGS OUT [BUG...]
    python -m benchmarks.localization.peers score REALBUGS OUT RUNS [MORE_RUNS...]

The bugs are all those of the 20 projects whose first bug has the quickest suite. OUT keeps
each peer's environment and every result; a result that is there is not measured again. RUNS come from
record_bugs.py: fedrak is scored with weights trained on them without the bug's project.
"""

import csv
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.localization.real_bugs import Bug, RealBugs, overlay
from benchmarks.localization.study import Study
from benchmarks.script import parser_for
from benchmarks.speed.meter import meter
from sbfl_fed.localize import rank_run
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.ranking.weights import Weights
from sbfl_fed.runs.archive import load_run

PROJECTS = 20
CPU_LIMIT = 60  # seconds for each process; a limit on wall time would punish a tool for a busy machine
PEERS = {"fauxpy": "fauxpy==0.7.0", "floss": "floss==0.1.0"}
OLDER_PYTEST = "pytest==8.4.2"  # a peer that crashes gets a second try with this


Json = dict[str, Any]
Rankings = dict[str, list[Json]]  # by formula, as the corpus scorer reads them


class Tool(NamedTuple):
    arguments: Callable[[Json, Path], list[str]]  # for Python, given the release and its tree
    rankings: Callable[[Path], Rankings] = lambda tree: {}


def fauxpy_arguments(release: Json, tree: Path) -> list[str]:
    tests = release["test_paths"]
    return ["-m", "pytest", *tests, "--src", release["source_dirs"][0], "--exclude", f"[{','.join(tests)}]"]


def fauxpy_rankings(tree: Path) -> Rankings:
    rankings: Rankings = {}
    for path in tree.parent.glob("FauxPyReport*/Scores_*.csv"):
        _, *rows = csv.reader(path.read_text().splitlines())
        rankings[path.stem.removeprefix("Scores_").lower()] = [
            {"file": os.path.relpath(tree / place.split("::")[0], tree), "line": place.split("::")[1], "score": score}
            for place, score in rows
        ]
    return rankings


def floss_arguments(release: Json, tree: Path) -> list[str]:
    """By default floss leaves out every `__init__.py`, where some of the faults are."""
    source, tests = release["source_dirs"][0].removesuffix(".py"), release["test_paths"][0]
    (tree / "floss.conf").write_text(f"[test]\nsource_dir = {source}\ntest_dir = {tests}\nomit = {tests}/*\nignore =\n")
    return ["-c", "from floss.core.cli.main import main; main()", "run"]


def floss_rankings(tree: Path) -> Rankings:
    rankings: Rankings = {}
    report = tree / "report.json"
    for file, measured in json.loads(report.read_text())["files"].items() if report.exists() else ():
        for line, scores in measured["suspiciousness"].items():
            for formula, score in scores.items():
                rankings.setdefault(formula, []).append({"file": file, "line": line, "score": score})
    return rankings


def fedrak_rankings(saved: Path, formula: str, weights: Weights | None = None) -> Rankings:
    suspects = rank_run(load_run(saved), formula, weights=weights).suspects if saved.exists() else ()
    return {formula: [{"file": each.place.file, "line": each.place.line, "score": each.score} for each in suspects]}


TOOLS = {
    "pytest": Tool(lambda release, tree: ["-m", "pytest", *release["test_paths"]]),
    "fedrak": Tool(
        lambda release, tree: ["-m", "pytest", *release["test_paths"], "--fedrak"],
        lambda tree: fedrak_rankings(tree / ".fedrak" / "last-run.zip", "ochiai"),
    ),
    "fauxpy": Tool(fauxpy_arguments, fauxpy_rankings),
    "floss": Tool(floss_arguments, floss_rankings),
}


def chosen_bugs(bugs: RealBugs) -> list[Bug]:
    firsts = {bug["project"]: bug for bug in reversed(bugs.select())}
    quickest = sorted(firsts.values(), key=lambda bug: (bug["seconds"], bug["id"]))[:PROJECTS]
    return bugs.select([bug["project"] for bug in quickest])


def peer_python(name: str, out: Path) -> Path:
    python = out / name / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", out / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "-qq", PEERS[name]], check=True)
    return python


def files_in(folder: Path) -> set[Path]:
    return {path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts}


def measure(bugs: RealBugs, bug: Bug, name: str, packages: Sequence[Path], out: Path) -> Json:
    """Every tool gets a fresh tree, the suite's own pinned packages, and no coverage settings of the project."""
    release, stem = bugs.corpus.release(bug), out / f"{bug['id']}.{name}"
    own_python = bugs.runner.ensure_venv(release["requirements"])
    python = peer_python(name, out) if name in PEERS else own_python
    pinned = list(own_python.parent.parent.glob("lib/*/site-packages")) if name in PEERS else []
    options = [*release["pytest_args"], *(f"--deselect={test}" for test in release["deselect"])]
    failed = Path(f"{stem}.failed")
    with bugs.tree(bug) as tree, Path(f"{stem}.log").open("w") as log:
        path = [tree / entry for entry in [*release["pythonpath"], bugs.runner.SUPPORT]]
        env = {
            "PATH": f"{python.parent}{os.pathsep}{os.defpath}",
            "PYTHONPATH": os.pathsep.join(map(str, [*path, *packages, *pinned])),
            "PYTEST_ADDOPTS": shlex.join([*options, "-p", "realbugs_outcomes"]),
            "REALBUGS_FAILED": str(failed),
            "COVERAGE_RCFILE": os.devnull,
            "HOME": str(Path.home()),
            "PYTHONHASHSEED": "0",
            "TZ": "UTC",
            "LC_ALL": "C.UTF-8",
        }
        command = [python, *TOOLS[name].arguments(release, tree)]
        before = files_in(tree.parent)
        status, _, seconds, megabytes = meter(command, (), CPU_LIMIT, cwd=tree, env=env, stdout=log, stderr=log)
        left = {os.path.relpath(path, tree): path.stat().st_size for path in files_in(tree.parent) - before}
        rankings = TOOLS[name].rankings(tree)
        if (tree / ".fedrak" / "last-run.zip").exists():
            shutil.copy(tree / ".fedrak" / "last-run.zip", f"{stem}.zip")
    ranked = any(float(row["score"]) > 0 for ranking in rankings.values() for row in ranking)
    ending = "ranked" if ranked else "timed out" if seconds >= CPU_LIMIT - 1 else "empty" if rankings else "crashed"
    return {
        "ending": ending,
        "status": status,
        "seconds": seconds,
        "megabytes": megabytes,
        "left": left,
        "same_failures": failed.exists() and set(json.loads(failed.read_text())) == set(bug["failing"]),
        "ranks": {formula: bugs.runner.rank_bug(bugs.corpus, bug, rows) for formula, rows in rankings.items()},
    }


def run(bugs: RealBugs, out: Path, names: Sequence[str]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with overlay() as fedrak, overlay(OLDER_PYTEST, fedrak=False) as older:
        for bug in bugs.select(names) if names else chosen_bugs(bugs):
            for name in TOOLS:
                if not (path := out / f"{bug['id']}.{name}.json").exists():
                    result = measure(bugs, bug, name, [fedrak] if name == "fedrak" else [], out)
                    if name in PEERS and result["ending"] == "crashed":
                        result = measure(bugs, bug, name, [older], out) | {"retried": True}
                    path.write_text(json.dumps(result))
                    ending = "" if name == "pytest" else result["ending"]
                    print(f"{bug['id']:20}{name:8}{result['seconds']:6.1f} s  {ending}", flush=True)


def show_costs(name: str, results: Sequence[Json], plain: Sequence[Json]) -> None:
    """Of the runs that finished."""
    pairs = [pair for pair in zip(results, plain, strict=True) if pair[0]["ending"] in ("ranked", "empty")]
    figures = {
        "× plain CPU time": [result["seconds"] / base["seconds"] for result, base in pairs],
        "MB more memory": [result["megabytes"] - base["megabytes"] for result, base in pairs],
        "files left": [len(result["left"].keys() - base["left"].keys()) for result, base in pairs],
        "kB left": [(sum(result["left"].values()) - sum(base["left"].values())) / 1000 for result, base in pairs],
    }
    changed = sum(not result["same_failures"] for result, _ in pairs)
    print(f"{name}: {dict(Counter(result['ending'] for result in results))}, {changed} with other failing tests")
    print(f"  {sum('retried' in result for result in results)} crashed at first and were tried with {OLDER_PYTEST}")
    for unit, values in figures.items():
        print(f"  median {statistics.median(values):.2f}, worst {max(values):.2f} {unit}")


def score(bugs: RealBugs, out: Path, study: Study) -> None:
    chosen = chosen_bugs(bugs)
    results = {name: [json.loads((out / f"{bug['id']}.{name}.json").read_text()) for bug in chosen] for name in TOOLS}
    plain, vectors = results.pop("pytest"), study.held_out()
    for bug, result in zip(chosen, results["fedrak"], strict=True):
        weights = Weights().with_vector(NAMES, vectors[bug["project"]])
        rankings = fedrak_rankings(out / f"{bug['id']}.fedrak.zip", "fedrak", weights)
        result["ranks"]["fedrak"] = bugs.runner.rank_bug(bugs.corpus, bug, rankings["fedrak"])
    for name, rows in results.items():
        show_costs(name, rows, plain)
    everywhere = [
        index for index in range(len(chosen)) if all(r[index]["ending"] == "ranked" for r in results.values())
    ]
    miss = bugs.runner.rank_bug(bugs.corpus, chosen[0], [])
    for title, indices in {"All bugs": range(len(chosen)), "Bugs that every tool ranked": everywhere}.items():
        print(f"\n{title}\n{bugs.runner.format_header()}")
        for name, rows in results.items():
            for formula in sorted({formula for row in rows for formula in row["ranks"]}):
                summary = bugs.runner.summarize([rows[index]["ranks"].get(formula, miss) for index in indices])
                print(bugs.runner.format_row(f"{name} {formula}", summary))


def main() -> None:
    parser = parser_for(__doc__)
    modes = parser.add_subparsers(dest="mode", required=True)
    running, scoring = modes.add_parser("run"), modes.add_parser("score")
    for mode in (running, scoring):
        mode.add_argument("realbugs", type=Path)
        mode.add_argument("out", type=Path)
    running.add_argument("names", nargs="*")
    scoring.add_argument("runs", type=Path, nargs="+")
    scoring.add_argument("--cache", type=Path, help="as for training.ranker")
    args = parser.parse_args()
    if args.mode == "run":
        run(RealBugs(args.realbugs), args.out.absolute(), args.names)
    else:
        score(RealBugs(args.realbugs), args.out, Study(args.runs, args.cache))


if __name__ == "__main__":
    main()
