"""Runs `fedrak why` on the trees that seed.py kept, and checks each verified cause with plain pytest.

    python -m benchmarks.why.score WORK [SEED_OR_PROJECT...] [--budget SECONDS] [--show]

Each verdict is kept in WORK/verdicts, and a seed that has one is skipped unless it is named. With --show, the output of
`why` is printed, and the last tree is left in place with the command that reruns it.
"""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.script import parser_for, print_table
from benchmarks.why.workspace import Finished, Workspace, install_tools

Json = dict[str, Any]
PROVABLE = ("edit", "test", "data", "order", "flaky")
MAX_CHECKED = 40  # tests of one cause


class Seed(NamedTuple):
    truth: Json
    kept: Path

    @property
    def id(self) -> str:
        return self.kept.name

    @property
    def space(self) -> Workspace:
        return Workspace(**self.truth["workspace"] | {"folder": Path(self.truth["workspace"]["folder"])})

    def restored(self) -> Workspace:
        self.space.restore(self.kept)
        return self.space


def seeds_in(work: Path, names: Sequence[str] = ()) -> Iterator[Seed]:
    for path in sorted((work / "seeds").glob("*.json")):
        truth = json.loads(path.read_text())
        if not names or {truth["id"], truth["project"]} & set(names):
            yield Seed(truth, path.with_suffix(""))


def ask_why(space: Workspace, budget: float, test: str = "") -> tuple[Finished, list[Json]]:
    """Run `fedrak why`, and give the groups of its report."""
    report = space.folder / "why.json"
    options = [f"--budget={budget}", f"--report=json={report}", *([f"--test={test}"] if test else [])]
    finished = space.run("sbfl_fed_cli", "why", *options, timeout=2 * budget + 30)
    return finished, json.loads(report.read_text())["groups"] if report.exists() else []


def verdict_on(seed: Seed, budget: float, *, test: str = "", show: bool = False) -> Json:
    finished, groups = ask_why(seed.restored(), budget, test)
    causes = [group["cause"] for group in groups]
    refuted = [reason for group in groups if group["cause"]["verified"] and (reason := refute(seed, group))]
    if show:
        space = seed.restored()
        variables = [f"{name}={shlex.quote(value)}" for name, value in space.environment().items()]
        print(finished.output, f"cd {space.tree} && env -i {' '.join(variables)} {space.python} -m sbfl_fed_cli why")
    return {
        "id": seed.id,
        "kind": seed.truth["kind"],
        "recipe": seed.truth["recipe"],
        "is_right": bool(causes) and all(cause["kind"] == seed.truth["kind"] for cause in causes),
        "is_verified": bool(causes) and all(cause["verified"] for cause in causes) and not refuted,
        "refuted": refuted,
        "causes": causes,
        "seconds": finished.seconds,
        "cpu_seconds": finished.cpu_seconds,
        "output": finished.output,
    }


def refute(seed: Seed, group: Json) -> str:
    """Why a verified cause is wrong; empty if it stands."""
    cause, tests = group["cause"], group["tests"][:MAX_CHECKED]
    if cause["kind"] != seed.truth["kind"]:
        return f"verified as {cause['kind']}"
    if cause["kind"] == "flaky":
        return ""
    space = seed.restored()
    if cause["kind"] == "order":
        alone = space.pytest(*tests[:1]).status
        after = space.pytest(*cause["after"], *tests[:1]).status
        return "" if {alone, after} == {0, 1} else f"pytest exits with {alone} alone, and {after} after the others"
    if cause["kind"] == "environment":
        variables = {name: value for name, value in space.variables.items() if name not in cause["names"]}
        variables |= {name: value for name, value in seed.truth["old_variables"].items() if name in cause["names"]}
        status = _status_of(tests, space._replace(variables=variables), seed)
        return f"pytest exits with {status} with the old variables" if status else ""
    if not cause["patch"] or not space.git("apply", text=cause["patch"]):
        return "the patch is missing or does not apply"
    status = _status_of(tests, space, seed)
    return f"pytest exits with {status} after the patch" if status else ""


def _status_of(tests: Sequence[str], space: Workspace, seed: Seed) -> int:
    """pytest's exit status on these tests.

    Some real tests get other ids in each process, or need earlier ones. Those are judged by all the cases of their
    functions, or else by the whole suite.
    """
    # A collection error hides the failures in its file, and curing the error need not cure those.
    options = ["--collect-only"] if all("::" not in test for test in tests) else []
    functions = dict.fromkeys(test.partition("[")[0] for test in tests)
    for arguments in ([*tests, *options], [*functions, *options], seed.truth["paths"]):
        if not (status := space.pytest(*arguments).status):
            break
    return status


def summarize(verdicts: Iterable[Json]) -> None:
    by_kind = defaultdict(list)
    for verdict in verdicts:
        by_kind[verdict["kind"]].append(verdict)
    by_kind = {**by_kind, "all": [verdict for each in by_kind.values() for verdict in each]}
    header = ["Kind", "Seeds", "Right kind", "Verified", "Wrongly verified", "Median CPU s", "Median s"]
    print_table("Times are those of the verified causes", header, (_row(*each) for each in by_kind.items()))


def _row(kind: str, verdicts: list[Json]) -> list[object]:
    verified = [verdict for verdict in verdicts if verdict["is_verified"]]
    times = [f"{median(v[key] for v in verified):.1f}" if verified else "" for key in ("cpu_seconds", "seconds")]
    right, wrong = sum(v["is_right"] for v in verdicts), sum(bool(v["refuted"]) for v in verdicts)
    return [kind, len(verdicts), right, len(verified), wrong, *times]


def main() -> None:
    parser = parser_for(__doc__, "work")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--budget", type=float, default=30)
    parser.add_argument("--show", action="store_true")
    args = parser.parse_args()
    work = args.work.resolve()
    install_tools(work)
    (work / "verdicts").mkdir(exist_ok=True)
    verdicts = []
    for seed in seeds_in(work, args.names):
        path = work / "verdicts" / f"{seed.id}.json"
        if not path.exists() or seed.id in args.names:
            path.write_text(json.dumps(verdict_on(seed, args.budget, show=args.show), indent=1))
        verdicts.append(verdict := json.loads(path.read_text()))
        is_settled = verdict["is_right"] and (verdict["is_verified"] or verdict["kind"] not in PROVABLE)
        found = [(cause["kind"], cause["verified"]) for cause in verdict["causes"]]
        line = f"{seed.id} {verdict['recipe']}, {verdict['cpu_seconds']:.1f} CPU s"
        print(line if is_settled else f"{line}: MISSED {found} {verdict['refuted']}", flush=True)
    summarize(verdicts)


if __name__ == "__main__":
    main()
