"""Times ranking, each report, and the HTML page in a browser. Needs playwright, and chromium on PATH.

    python -m benchmarks.speed.report_speed [RUNS]

Reports are timed on generated runs of three sizes, so that their growth shows: first with ever more statements,
then with ever more causes and edits.
With RUNS, a folder that record_bugs.py filled, the command is timed on every fifth real run too.
"""

import gc
import random
import shutil
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, sync_playwright

import sbfl_fed
from benchmarks.script import parser_for
from benchmarks.speed.meter import FEDRAK, meter
from sbfl_fed.reports.formats import FORMATS
from sbfl_fed.results import Cause, Hunk
from sbfl_fed.runs.archive import save_run
from sbfl_fed.runs.assembly import Assembly
from sbfl_fed.runs.findings import Conclusion, Findings
from sbfl_fed.runs.hits import add_hits, line_range
from sbfl_fed.runs.run import Failure, Outcome, Run

STATEMENTS = (2_000, 20_000, 200_000)
CAUSES, EDITS_A_CAUSE = (3, 30, 300), 8  # among the usual number of statements
FUNCTIONS, BODY = 50, 10  # to a file, and statements to a function
PASSING, FAILING, FUNCTIONS_A_TEST = 2000, 3, 100
FAILURE = Failure("AssertionError", "assert 1 == 2")
# Each runs in the page, and forces the layout that the next frame needs.
ACTIONS = {
    "page: next suspect": "dispatchEvent(new KeyboardEvent('keydown', {key: 'j'}))",
    "page: last suspect": "dispatchEvent(new KeyboardEvent('keydown', {key: 'End'}))",
    "page: first filter": "const box = document.querySelector('#filter'); box.value = 'step_7'; "
    "box.dispatchEvent(new Event('input'))",
}


def write_modules(folder: Path, statements: int) -> list[str]:
    files = [f"module_{number}.py" for number in range(statements // (FUNCTIONS * BODY))]
    for number, file in enumerate(files):
        body = "".join(f"    total = scale(total, {number}) + offset_{line}\n" for line in range(BODY))
        (folder / file).write_text("".join(f"def step_{function}(total):\n{body}" for function in range(FUNCTIONS)))
    return files


def add_tests(assembly: Assembly, files: list[str], count: int, outcome: Outcome) -> None:
    """Add tests that each run the first lines of some functions, chosen at random."""
    rng = random.Random(outcome)
    for test in range(count):
        hits: dict[str, int] = {}
        for _ in range(FUNCTIONS_A_TEST):
            first = rng.randrange(FUNCTIONS) * (BODY + 1) + 2
            add_hits(hits, {rng.choice(files): line_range(first, first + rng.randrange(BODY))})
        assembly.add(f"t.py::test_{outcome}_{test}", outcome, hits, failure=FAILURE if outcome == "failed" else None)


def with_statements(folder: Path, statements: int) -> Run:
    """A run in which every failing test runs every statement, which is the worst case."""
    assembly, files = Assembly(folder), write_modules(folder, statements)
    everything = sum(line_range(f * (BODY + 1) + 2, (f + 1) * (BODY + 1)) for f in range(FUNCTIONS))
    for test in range(FAILING):
        assembly.add(f"t.py::test_failed_{test}", "failed", dict.fromkeys(files, everything), failure=FAILURE)
    add_tests(assembly, files, PASSING, "passed")
    return assembly.finish("", [])


def with_causes(folder: Path, causes: int) -> Run:
    """A run after reruns, which traced each failing test to an edit of its own."""
    assembly, files = Assembly(folder), write_modules(folder, STATEMENTS[1])
    add_tests(assembly, files, causes, "failed")
    add_tests(assembly, files, PASSING, "passed")
    run = assembly.finish("", [])
    edited = [
        (file, function * (BODY + 1) + line) for line in (2, 7) for function in range(FUNCTIONS) for file in files
    ]
    hunks = [Hunk(file, line, ("    old()",), ("    new()",)) for file, line in edited[: causes * EDITS_A_CAUSE]]
    conclusions = [
        Conclusion((result.id,), Cause("edit", True, "Undoing it cures the test.", (hunk.file,), hunks=(hunk,)))
        for result, hunk in zip(run.failing, hunks, strict=False)
    ]
    return run._replace(hunks=hunks, findings=Findings(tuple(conclusions)))


def cpu_seconds(action: Callable[[], object]) -> float:
    gc.collect()  # or this action would pay for the one before
    before = time.process_time()
    action()
    return time.process_time() - before


def command_seconds(*arguments: str | Path) -> float:
    return meter([*FEDRAK, *arguments]).cpu


def time_page(browser: Browser, path: Path) -> dict[str, float]:
    """CPU seconds of the page's main thread."""
    page = browser.new_page()
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")

    def clock() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(float(metric["value"]) for metric in metrics if metric["name"] == "ThreadTime")

    page.goto(path.as_uri())
    page.wait_for_selector("#details section", state="attached")
    seconds = {"page: open": clock()}
    for name, script in ACTIONS.items():
        before = clock()
        page.evaluate(f"() => {{ {script}; return document.body.offsetHeight }}")
        seconds[name] = clock() - before
    page.close()
    return seconds


def measure(browser: Browser, generate: Callable[[Path, int], Run], size: int) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        saved, page = Path(scratch) / "run.zip", Path(scratch) / "report.html"
        save_run(generate(Path(scratch), size), saved)
        loaded = sbfl_fed.load(saved)
        before = time.process_time()
        ranking = sbfl_fed.rank(loaded)
        figures = {"ranking": time.process_time() - before}
        for kind in ("text", *FORMATS):
            figures[kind] = cpu_seconds(partial(sbfl_fed.render, ranking, kind))
        page.write_text(sbfl_fed.render(ranking, "html"), "utf-8")
        return figures | time_page(browser, page) | {"page: megabytes": page.stat().st_size / 1e6}


def print_table(title: str, columns: dict[int, dict[str, float]]) -> None:
    print(f"{f'CPU seconds, by {title}':32}" + "".join(f"{size:>9,}" for size in columns))
    for name in next(iter(columns.values())):
        print(f"{name:32}" + "".join(f"{figures[name]:9.3f}" for figures in columns.values()), flush=True)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("runs", type=Path, nargs="?")
    runs = parser.parse_args().runs
    print(f"fedrak --help: {statistics.median(command_seconds('--help') for _ in range(5)):.2f} s")
    if runs:
        seconds = [command_seconds("rank", run) for run in sorted(runs.glob("*.zip"))[::5]]
        print(
            f"fedrak rank, {len(seconds)} real runs: median {statistics.median(seconds):.2f} s, most {max(seconds):.2f}"
        )
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        print_table("statements", {size: measure(browser, with_statements, size) for size in STATEMENTS})
        print_table("causes", {size: measure(browser, with_causes, size) for size in CAUSES})


if __name__ == "__main__":
    main()
