"""Times commands and API calls, as whole processes, on a small input, a usual one and one ten times larger.

    python -m benchmarks.speed.width [WORD...]

With words, only the rows that have one. scale.py covers the plugin, `rank`, `explain`, `confirm` and their reports.
"""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.federation.scale import invite, start_server
from benchmarks.script import parser_for, print_table
from benchmarks.speed import generated
from benchmarks.speed.meter import FEDRAK, Usage, meter
from sbfl_fed.federation.server.folder import ServerFolder

MATRIX = """
import sys, numpy as np, sbfl_fed
ran = np.random.default_rng(0).integers(20, size=(int(sys.argv[1]), 10_000), dtype=np.uint8) == 0
lines = [("a.c", line) for line in range(1, 10_001)]
"""
FROM_MATRIX = (
    MATRIX + "sbfl_fed.render(sbfl_fed.rank(sbfl_fed.spectrum_from_matrix(ran, np.arange(len(ran)) < 3, lines)))"
)
FROM_LINES = f"""{MATRIX}
covered = {{str(test): [lines[at] for at in np.flatnonzero(row)] for test, row in enumerate(ran)}}
sbfl_fed.render(sbfl_fed.rank(sbfl_fed.spectrum_from_lines(covered, ["0", "1", "2"])))
"""
CLASSIFIER = """
import polars as pl
from sbfl_fed.learning.estimator import DefectClassifier
table = pl.read_csv("table.csv")
DefectClassifier().fit(metrics := table.drop("name", "defective"), table["defective"]).predict_proba(metrics)
"""


class Input(NamedTuple):
    unit: str
    usual: int
    write: Callable[[int], None]
    commands: dict[str, str]  # by title. The first word is `fedrak`, `pytest`, or `python` for code that follows


def six_tables(rows: int) -> None:
    for seed in range(6):
        generated.table(rows, path=f"{seed}.csv", seed=seed)


def members(count: int) -> None:
    for number in range(count):
        invite(ServerFolder(Path(os.environ["SERVER"])), f"member{number}")


TRAIN = "fedrak train 0.csv 1.csv 2.csv 3.csv 4.csv 5.csv --output model"
INPUTS = [
    Input("tests", 1000, generated.suite, {"`pytest --fedrak-deep`": "pytest -p fedrak --fedrak-deep -q --tb=line"}),
    Input("tests", 1000, generated.suite, {"`tune`, seeding mutants": "fedrak tune"}),
    Input("faults", 100, generated.faults, {"`tune`, known faults": "fedrak tune --seconds 0"}),
    Input("tests", 1000, generated.coverage_data, {"`rank`, coverage.py data": "fedrak rank --junit junit.xml"}),
    Input("tests", 1000, generated.gzoltar, {"`rank`, GZoltar, 20,000 lines": "fedrak rank ."}),
    Input("shards", 10, generated.shards, {"`rank`, shards of 1,000 tests": "fedrak rank runs"}),
    Input(
        "tests",
        1000,
        lambda size: None,
        {
            "`spectrum_from_matrix`, rank, render": f"python {FROM_MATRIX}",
            "`spectrum_from_lines`, the same": f"python {FROM_LINES}",
        },
    ),
    Input(
        "rows",
        10_000,
        partial(generated.table, labelled=0),
        {
            f"`predict`, no labels, {kind}": f"fedrak predict table.csv --output out.{kind}"
            for kind in ("csv", "json", "html")
        },
    ),
    Input(
        "rows", 10_000, partial(generated.table, path="table.xlsx"), {"`predict`, xlsx": "fedrak predict table.xlsx"}
    ),
    Input(
        "rows", 10_000, partial(generated.table, labelled=0.5), {"`predict`, half labelled": "fedrak predict table.csv"}
    ),
    Input(
        "rows",
        1000,
        generated.table,
        {"`evaluate`": "fedrak evaluate table.csv", "`DefectClassifier`, fit and predict": f"python {CLASSIFIER}"},
    ),
    Input(
        "rows", 1000, six_tables, {"`train`, six tables": TRAIN, "`train`, mobilevit": f"{TRAIN} --learner mobilevit"}
    ),
    Input(
        "commits",
        2000,
        generated.history,
        {f"`{command}`, a repository": f"fedrak {command} ." for command in ("metrics", "predict", "evaluate")},
    ),
    Input("commits", 2000, generated.branch, {"`predict --since`, 20 files, cached": "fedrak predict --since HEAD"}),
    Input(
        "rows",
        10_000,
        generated.table,
        {
            "`join --dry-run`, a table": "fedrak join --dry-run --table table.csv",
            "`join --once`, a table": "fedrak join --once --first --table table.csv",
            "`join --receive-only`, a table": "fedrak join --receive-only --table table.csv",
        },
    ),
    Input("faults", 100, generated.faults, {"`join --once`, faults": "fedrak join --once --first"}),
    Input(
        "members",
        100,
        members,
        {"`invite`": "fedrak invite new --state SERVER", "`members`": "fedrak members --state SERVER"},
    ),
]


def run(command: str, size: int) -> Usage:
    program, _, rest = command.partition(" ")
    if program == "python":
        return meter([sys.executable, "-c", rest, size])
    words = rest.replace("SERVER", os.environ["SERVER"]).split()
    return meter([*FEDRAK, *words]) if program == "fedrak" else meter([sys.executable, "-m", program, *words], (1,))


@contextmanager
def team_server() -> Iterator[ServerFolder]:
    """Each update makes a version, so that members have weights to judge."""
    with TemporaryDirectory() as home:
        server = start_server(folder := ServerFolder(Path(home, "server")), "--quorum=1")
        try:
            yield folder
        finally:
            server.terminate()
            server.wait()


def rows(words: Sequence[str], server: ServerFolder) -> Iterator[list[object]]:
    for number, each in enumerate(INPUTS):
        chosen = [title for title in each.commands if not words or any(word in title for word in words)]
        usages: dict[str, list[Usage]] = {title: [] for title in chosen}
        for size in (each.usual // 10, each.usual, each.usual * 10) if chosen else ():
            os.environ["FEDRAK_INVITE"] = invite(server, f"input{number}-{size}").line
            with TemporaryDirectory() as folder, chdir(folder):
                each.write(size)
                for title in chosen:
                    usages[title].append(run(each.commands[title], size))
        for title, (small, usual, large) in usages.items():
            yield [title, f"{each.usual:,} {each.unit}", small, usual, large, f"{large.cpu / usual.cpu:.1f}"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("words", nargs="*")
    words = parser.parse_args().words
    with team_server() as server:
        os.environ["COVERAGE_CORE"] = "ctrace"
        os.environ.update(SERVER=str(server.path), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTHONDONTWRITEBYTECODE="")
        header = ("", "Usual input", "A tenth", "Usual", "Ten times", "Growth")
        print_table("CPU time and peak memory", header, rows(words, server))


if __name__ == "__main__":
    main()
