"""Replays a model's answers through `fedrak why --ask`, and prints the table of docs/results/ask.md.

    python -m benchmarks.ask.replay WORKSPACE [NUMBER...]

A fault is replayed again only if its answers have changed, or if it is named. Two things may be left to do after it:

- A fix that did not work leaves pages/NNN-again.txt, to be answered like the others.
- A verified patch whose syntax tree is not the real fix's leaves comparisons/NNN.txt. Its label goes in labels/NNN.txt:
  `same`, or `differs` followed by an input on which the two behave differently.
"""

import ast
import difflib
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.ask.recall import holds, lines_on
from benchmarks.ask.workspace import SETS, Workspace
from benchmarks.script import parser_for, print_table, with_progress

BUDGET = 0.001  # the pages are written, so no rerun is needed but those of the check
DIFF_CONTEXT = 25


class Outcome(NamedTuple):
    on_page: bool
    answered: bool
    statement_first: bool
    function_first: bool
    verified: bool
    asked_again: bool
    awaits_answer: bool
    likeness: str  # of a verified patch to the real fix: identical, same, differs or unlabelled


ROWS: dict[str, Callable[[Outcome], bool]] = {
    "The page holds the faulty function": lambda each: each.on_page,
    "Answered": lambda each: each.answered,
    "The faulty function is first": lambda each: each.function_first,
    "The faulty statement is first": lambda each: each.statement_first,
    "A verified patch at the first answer": lambda each: each.verified and not each.asked_again,
    "A verified patch": lambda each: each.verified,
    "… that is the real fix, as a syntax tree": lambda each: each.likeness == "identical",
    "… that behaves like the real fix (model-labelled)": lambda each: each.likeness == "same",
    "… that differs from it in behaviour (model-labelled)": lambda each: each.likeness == "differs",
    "… that has no label yet": lambda each: each.likeness == "unlabelled",
    "A second page has no answer yet": lambda each: each.awaits_answer,
}


def replayed(workspace: Workspace, number: str, *, anew: bool) -> dict[str, Any]:
    """The group that the model was asked about, from the JSON report. Empty if it gave no answer."""
    paths = [workspace.file("answers", name) for name in (number, f"{number}-again")]
    answers, cache = [path.read_text("utf-8") for path in paths if path.exists()], workspace.file("reports", number)
    if not answers:
        return {}
    if anew or not cache.exists() or json.loads(cache.read_text())["answers"] != answers:
        report = workspace.why(number, BUDGET)
        group: dict[str, Any] = next((group for group in report["groups"] if "proposal" in group), {})
        cache.write_text(json.dumps({"answers": answers, "group": group, "notes": report["notes"]}))
    return dict(json.loads(cache.read_text())["group"])


def outcome_of(workspace: Workspace, number: str, group: Mapping[str, Any]) -> Outcome:
    functions, page = workspace.faults[number]["functions"], workspace.file("pages", number)
    first = [(each["file"], each["line"]) for each in group.get("statements", [])[:1]]
    verified, again = bool(group) and group["proposal"]["verified"], f"{number}-again"
    asked_again = workspace.file("answers", again).exists()
    return Outcome(
        on_page=page.exists() and holds(lines_on(page.read_text("utf-8")), functions, statement=False),
        answered=bool(group),
        statement_first=holds(first, functions, statement=True),
        function_first=holds(first, functions, statement=False),
        verified=verified,
        asked_again=asked_again,
        awaits_answer=workspace.file("pages", again).exists() and not asked_again and not verified,
        likeness=likeness(workspace, number, group["proposal"]["patch"]) if verified else "",
    )


def likeness(workspace: Workspace, number: str, patch: str) -> str:
    """Compare a verified patch with the real fix, and leave a comparison to be labelled unless they are identical."""
    tree, fixed = workspace.tree(number), json.loads(workspace.file("fixed", number).read_text())
    names = sorted({*fixed, *(line[6:] for line in patch.splitlines() if line.startswith("+++ b/"))})
    faulty = {name: (tree / name).read_text("utf-8") for name in names}
    fixed, patched = faulty | fixed, _with_patch(tree, names, patch)
    if all(_syntax(fixed[name]) == _syntax(patched[name]) for name in names):
        return "identical"
    comparison = f"THE REAL FIX\n{_diff(faulty, fixed)}\nTHE MODEL'S PATCH\n{_diff(faulty, patched)}"
    workspace.file("comparisons", number).write_text(comparison, "utf-8")
    label = workspace.file("labels", number)
    words = label.read_text("utf-8").lower().replace(":", " ").split() if label.exists() else []
    return words[0] if words[:1] in (["same"], ["differs"]) else "unlabelled"


def _with_patch(tree: Path, names: Sequence[str], patch: str) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(tree / name, Path(folder, name))
        subprocess.run(["git", "apply", "--whitespace=nowarn"], cwd=folder, input=patch.encode(), check=True)
        return {name: Path(folder, name).read_text("utf-8") for name in names}


def _syntax(source: str) -> str:
    """A file's syntax tree, without its docstrings."""
    module = ast.parse(source)
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.dump(module)


def _diff(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    sides = ((before[name].splitlines(True), after[name].splitlines(True), name) for name in before)
    return "".join(
        line for old, new, name in sides for line in difflib.unified_diff(old, new, name, name, n=DIFF_CONTEXT)
    )


def _share(outcomes: Sequence[Outcome], counts: Callable[[Outcome], bool]) -> str:
    count = sum(map(counts, outcomes))
    return f"{count} ({count / max(len(outcomes), 1):.0%})"


def main() -> None:
    parser = parser_for(__doc__, "workspace")
    parser.add_argument("numbers", nargs="*")
    args = parser.parse_args()
    workspace = Workspace(args.workspace)
    workspace.install()
    sets: dict[str, list[Outcome]] = {name: [] for name in SETS}
    for number in with_progress(args.numbers or sorted(workspace.faults), "Replaying"):
        group = replayed(workspace, number, anew=bool(args.numbers))
        sets[workspace.faults[number]["set"]].append(outcome_of(workspace, number, group))
    columns = {
        "Small projects": sets["small"],
        "Large projects": sets["large"],
        "All real bugs": sets["small"] + sets["large"],
        "Seeded faults": sets["seeded"],
    }
    rows = [[title, *(_share(outcomes, counts) for outcomes in columns.values())] for title, counts in ROWS.items()]
    print_table(
        "Shares are of all the faults in a column", ["", *columns], [["Faults", *map(len, columns.values())], *rows]
    )


if __name__ == "__main__":
    main()
