"""Seeds causes of every kind into the corpus's projects, each beside harmless changes, and records the red runs.

    python -m benchmarks.why.seed REALBUGS WORK [BUG...] [--seed N] [--runs FOLDER]

A bug's id stands for its release, without the bug. Each seeded tree is kept in WORK/seeds, with the truth about it.
With --runs, the saved runs are also copied to FOLDER as they were before any rerun.
"""

import json
import random
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmarks.localization.real_bugs import Bug, RealBugs
from benchmarks.script import parser_for
from benchmarks.why import causes
from benchmarks.why.causes import CONFIGURATION, RECIPES
from benchmarks.why.plans import Change, Plan, Project, UnfitError
from benchmarks.why.rewrites import Rewrite, applied, harmless_edits, insertion, moved
from benchmarks.why.sites import survey
from benchmarks.why.workspace import Workspace, install_tools
from sbfl_fed.project.state import State
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.hits import line_range
from sbfl_fed.source.alignment import align

QUICK = "parse-01 h11-06 isodate-01 voluptuous-01 pathspec-09 schema-01 pyjwt-12 funcy-01 prettytable-10"
HARMLESS = range(4, 13)  # edits beside each cause
POOL = 80
BYSTANDER = "shared_notes"  # a package and a variable that change and that nothing uses
ATTEMPTS = {"flaky": 8}  # to get a red run


class Seeder:
    def __init__(self, bugs: RealBugs, bug: Bug, work: Path, tools: Path, seed: int) -> None:
        self.bugs, self.bug, self.work = bugs, bug, work
        self.release = release = bugs.corpus.release(bug)
        self.chance = random.Random(f"{bug['id']} {seed}")
        folder = work / "in-use" / bug["project"]
        path = [*bugs.import_path(bug, folder / "tree", tools).split(":"), str(folder / "site-packages")]
        options = [CONFIGURATION if word.endswith("empty.ini") else word for word in release["pytest_args"]]
        options += [f"--deselect={test}" for test in release["deselect"]]
        self.space = Workspace(folder, str(bugs.runner.ensure_venv(release["requirements"])), path, options)
        self.green = work / "green" / bug["project"]

    def seeds(self) -> Iterator[dict[str, Any]]:
        """Record each seed in the workspace, and give the truth about it."""
        self.project = project = self._survey()
        plans = {}
        for recipe, make in RECIPES.items():
            try:
                plans[recipe] = make(project)
            except UnfitError:
                continue
        self._record_green()
        for number, (recipe, plan) in enumerate(plans.items()):
            if truth := self._record_red(plan):
                yield {"id": f"{self.bug['project']}-{number:02}", "recipe": recipe, **truth}

    def _check_out(self) -> None:
        shutil.rmtree(self.space.folder, ignore_errors=True)
        self.bugs.corpus.checkout(self.bug, self.space.tree, fixed=True)
        self.space.write({CONFIGURATION: "[pytest]\n", ".gitignore": "__pycache__/\n"})

    def _survey(self) -> Project:
        self._check_out()
        tree = self.space.tree
        tests, sources = (_python_files(tree, self.release[key]) for key in ("test_paths", "source_dirs"))
        root = tree / self.release["pythonpath"][0]
        modules = {
            file: ".".join((tree / file).relative_to(root).with_suffix("").parts).removesuffix(".__init__")
            for file in sources
            if file not in tests
        }
        texts = {file: (tree / file).read_text() for file in [*modules, *tests, CONFIGURATION]}
        sites = survey(self.space, {file: texts[file] for file in modules}, self.release["test_paths"], self.chance)
        same_release = [bug for bug in self.bugs.select([self.bug["project"]]) if bug["new"] == self.bug["new"]]
        real = [self._real_bug(bug) for bug in same_release]
        free = [site for site in sites if not any(site.rewrite(texts, "").overlaps(bug) for bug in real)]
        return Project(texts, modules, free, real, self.chance)

    def _real_bug(self, bug: Bug) -> Rewrite:
        lines = self.bugs.corpus.buggy_source(bug, bug["file"]).decode().splitlines(keepends=True)
        first, last = bug["function_span"]
        return Rewrite(bug["file"], *bug["new_span"], "".join(lines[first - 1 : last]))

    def _record_green(self) -> None:
        baseline = self.project.baseline
        baseline.files |= causes.package_files(BYSTANDER, "1.0", "") | {"NOTES.txt": "To do\n"}
        self.tests = [*self.release["test_paths"], *self.project.extra_tests]
        self.space = self.space._replace(variables=baseline.variables)
        self.harmless = self._harmless_pool()
        self._check_out()
        self._write(baseline.rewrites, baseline.files)
        self.space.git("init", "-q")
        self.space.commit()
        self.space.git("tag", "start")
        finished = self.space.pytest("--fedrak", *self.tests)
        if finished.status:
            raise SystemExit(f"The rewired {self.bug['project']} is not green:\n{finished.output[-2000:]}")
        self.green_run = load_run(State(self.space.tree).last_run)
        self.space.keep(self.green)

    def _harmless_pool(self) -> list[list[Rewrite]]:
        """Refactorings that leave the suite green when all are made."""
        project = self.project
        pool = [edit for file in project.modules for edit in harmless_edits(file, project.texts[file], self.chance)]
        pool = [edit for edit in pool if not _clash(edit, project.baseline.rewrites)]
        size = min(POOL, len(pool))
        while size:
            sample = self.chance.sample(pool, size)
            self._check_out()
            self._write(
                [*project.baseline.rewrites, *(each for edit in sample for each in edit)], project.baseline.files
            )
            if not self.space.pytest("-x", *self.tests).status:
                return sample
            size = size * 2 // 3
        raise SystemExit(f"The rewired {self.bug['project']} is not green. See {self.space.tree}.")

    def _write(self, rewrites: list[Rewrite], files: Mapping[str, str | None]) -> None:
        texts = applied(self.project.texts, rewrites)
        tree = self.space.tree
        changed = {f: text for f, text in texts.items() if not (tree / f).exists() or (tree / f).read_text() != text}
        self.space.write({**changed, **files})
        for name in files:
            folder = (tree / name).parent
            if folder.name.endswith(".dist-info") and folder.exists() and not any(folder.iterdir()):
                folder.rmdir()

    def _beside(self, plan: Plan) -> Change:
        """Harmless changes. Up to half of the edits are to lines that the victims run."""
        change, chance = Change(), self.chance
        ran = self.green_run._replace(results=[r for r in self.green_run.results if r.node_id in plan.victims])
        hits = ran.patterns.unpack(number for result in ran.results for number in result.row)

        def is_run(edit: list[Rewrite]) -> bool:
            line = moved(edit[0].file, edit[0].first, self.project.baseline.rewrites)
            return bool(hits.get(edit[0].file, 0) & line_range(line, line))

        pool = [edit for edit in self.harmless if not _clash(edit, plan.change.rewrites)]
        chance.shuffle(pool)
        count = chance.choice(HARMLESS)
        near = [edit for edit in pool if is_run(edit)][: count // 2]
        for edit in [*near, *(edit for edit in pool if edit not in near)][:count]:
            change.rewrites += edit
        if chance.random() < 0.4:
            file = chance.choice([file for file in self.project.texts if Path(file).name.startswith("test")])
            text = f"\n\ndef test_{self.project.name()}():\n    assert sorted('ba') == ['a', 'b']\n"
            change.rewrites.append(insertion(file, self.project.texts[file].count("\n") + 2, text))
        if chance.random() < 0.4:
            change.files["NOTES.txt"] = "To do\nRelease\n"
        if chance.random() < 0.3:
            change.files |= causes.upgraded(BYSTANDER, "1.0", "1.1", "")
        if chance.random() < 0.3:
            change.variables[BYSTANDER.upper()] = "1"
        return change

    def _record_red(self, plan: Plan) -> dict[str, Any] | None:
        base, beside = self.project.baseline, self._beside(plan)
        replaced = [each for each in plan.change.rewrites if each.last >= each.first]
        if _clash(replaced, [each for each in base.rewrites if each.last >= each.first], touching=False):
            return None
        self.space.restore(self.green)
        baseline, state = self.chance.choice(plan.baselines), State(self.space.tree)
        if plan.committed:
            self._write([*base.rewrites, *plan.committed.rewrites], {})
            self.space.commit()
            self.space.git("tag", "-f", "start")
            self.space.write({each.file: self.project.texts[each.file] for each in plan.committed.rewrites})
        rewrites = [*base.rewrites, *plan.change.rewrites, *beside.rewrites]
        self._write(rewrites, plan.change.files | beside.files)
        if baseline == "since":
            self.space.commit()
        if baseline != "green":
            shutil.rmtree(state.folder)
        variables = {**base.variables, **plan.change.variables, **beside.variables}
        space = self.space._replace(variables={name: value for name, value in variables.items() if value is not None})
        tests = [test for test in dict.fromkeys([*plan.first, *self.tests]) if test not in plan.dropped]
        since = ["--fedrak-since=start"] if baseline == "since" else []
        if not (failing := self._until_red(space, ["--fedrak", *since, *tests], ATTEMPTS.get(plan.kind, 1))):
            return None
        return {
            "project": self.bug["project"],
            "kind": plan.kind,
            "baseline": baseline,
            "tests": failing,
            **_fault(plan, rewrites, self.project.texts),
            "after": list(plan.after),
            "old_variables": base.variables,
            "paths": tests,
            "workspace": space._asdict() | {"folder": str(space.folder)},
        }

    def _until_red(self, space: Workspace, arguments: list[str], attempts: int) -> list[str]:
        """The failing tests. An attempt that passes is forgotten, so that the baseline stays the same."""
        state = State(space.tree)
        had_green_run = state.folder.exists()
        for _ in range(attempts):
            if space.pytest(*arguments).status in (1, 2) and state.last_run.exists():
                return [result.id for result in load_run(state.last_run).failing]
            shutil.rmtree(state.folder, ignore_errors=True)
            if had_green_run:
                shutil.copytree(State(self.green / "tree").folder, state.folder)
        return []


def _fault(plan: Plan, rewrites: list[Rewrite], texts: Mapping[str, str]) -> dict[str, Any]:
    """The file of an edit or old bug, and the first and last line of each part. A deletion is its two neighbours."""
    if plan.kind not in ("edit", "code"):
        return {}
    file, spans = plan.change.rewrites[0].file, []
    for each in (each for each in plan.change.rewrites if each.file == file):
        start = moved(file, each.first, [other for other in rewrites if other is not each])
        for _, new in align(texts[file].splitlines()[each.first - 1 : each.last], each.text.splitlines()):
            spans.append((start + new[0], start + new[-1]) if new else (start + new.start - 1, start + new.start))
    return {"file": file, "faulty": spans}


def _clash(some: list[Rewrite], others: list[Rewrite], *, touching: bool = True) -> bool:
    if not touching:
        return any(a.file == b.file and a.first <= b.last and b.first <= a.last for a in some for b in others)
    return any(a.overlaps(b) for a in some for b in others)


def _python_files(tree: Path, paths: list[str]) -> list[str]:
    found = (
        file for path in paths for file in ((tree / path).rglob("*.py") if (tree / path).is_dir() else [tree / path])
    )
    return sorted(file.relative_to(tree).as_posix() for file in found)


def main() -> None:
    parser = parser_for(__doc__, "realbugs", "work")
    parser.add_argument("bugs", nargs="*", default=QUICK.split())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=Path)
    args = parser.parse_args()
    bugs, work = RealBugs(args.realbugs), args.work.resolve()
    tools = install_tools(work)
    for bug in map(bugs.corpus.bug, args.bugs):
        seeder = Seeder(bugs, bug, work, tools, args.seed)
        for truth in seeder.seeds():
            kept = work / "seeds" / truth["id"]
            seeder.space.keep(kept)
            kept.with_suffix(".json").write_text(json.dumps(truth, indent=1))
            if args.runs:
                args.runs.mkdir(parents=True, exist_ok=True)
                shutil.copy(State(kept / "tree").last_run, args.runs / f"{truth['id']}.zip")
                shutil.copy(kept.with_suffix(".json"), args.runs)
            print(truth["id"], truth["kind"], truth["recipe"], truth["baseline"], len(truth["tests"]), flush=True)


if __name__ == "__main__":
    main()
