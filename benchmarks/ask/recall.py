"""How often a page holds the fault, on runs that `benchmarks.localization.record_bugs` saved. No test is run.

    python -m benchmarks.ask.recall RUNS... [--choosing]

The runs have no findings, so values and leads take no room. `--choosing` takes the projects that the page was designed
on, in place of the others.
"""

import statistics
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.ask.workspace import is_for_choosing
from benchmarks.localization.recorded_bugs import recorded_bugs
from benchmarks.script import parser_for, print_table, with_progress
from sbfl_fed.experiments.ask.listing import size
from sbfl_fed.experiments.ask.questions import Questions
from sbfl_fed.project.state import State


def lines_on(page: str) -> set[tuple[str, int]]:
    """Read back the lines of product code that a page lists."""
    lines, file = set(), ""
    for row in page.partition("\n## The likeliest functions")[2].partition("\n## ")[0].split("\n"):
        if row.startswith("### "):
            file = row.removeprefix("### ").partition(", ")[0]
        elif (number := row.partition("|")[0][:-1]).isdigit():
            lines.add((file, int(number)))
    return lines


def holds(lines: Iterable[Sequence[Any]], functions: Sequence[Mapping[str, Any]], *, statement: bool) -> bool:
    """Whether one of some files' lines is in a faulty function, or in a faulty statement."""
    return any(
        file == function["file"] and first <= line <= last
        for file, line in lines
        for function in functions
        for first, last in (function["faulty"] if statement else [function["function_span"]])
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--choosing", action="store_true")
    args, rows = parser.parse_args(), []
    for folder in args.runs:
        bugs = [bug for bug in recorded_bugs([folder]) if is_for_choosing(bug.project) == args.choosing]
        functions, statements, sizes = 0, 0, []
        for bug in with_progress(bugs, folder.name):
            with tempfile.TemporaryDirectory() as root:
                questions = Questions(bug.run(), State(Path(root)))
                page = questions.page(questions.groups[0])
            functions += holds(lines_on(page), bug.functions, statement=False)
            statements += holds(lines_on(page), bug.functions, statement=True)
            sizes.append(size(page))
        rows.append([folder.name, len(bugs), functions, statements, f"{statistics.median(sizes) / 1000:.1f} KB"])
    print_table(
        "The largest cause's page", ["Runs", "Bugs", "Holds the function", "Holds the statement", "Median"], rows
    )


if __name__ == "__main__":
    main()
