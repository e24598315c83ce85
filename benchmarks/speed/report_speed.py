"""Times `fedrak rank`, each report, and the HTML page in a browser. Needs playwright, and chromium on PATH.

    python -m benchmarks.speed.report_speed [RUNS]

Reports are timed on generated runs of 20,000 and 200,000 statements, so that their growth shows.
With RUNS, a folder that record_bugs.py filled, the command is timed on every fifth real run too.
"""

import gc
import os
import random
import shutil
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, sync_playwright

import sbfl_fed
from benchmarks.script import parser_for
from benchmarks.speed.meter import FEDRAK, meter
from sbfl_fed.reports.formats import FORMATS
from sbfl_fed.runs.archive import save_run
from sbfl_fed.runs.assembly import Assembly
from sbfl_fed.runs.hits import add_hits, line_range
from sbfl_fed.runs.run import Failure

SIZES = (20_000, 200_000)
FUNCTIONS, BODY = 50, 10  # to a file, and statements to a function
PASSING, FAILING, FUNCTIONS_A_TEST = 2000, 3, 100
# Each runs in the page, and forces the layout that the next frame needs.
ACTIONS = {
    "page: next suspect": "dispatchEvent(new KeyboardEvent('keydown', {key: 'j'}))",
    "page: last suspect": "dispatchEvent(new KeyboardEvent('keydown', {key: 'End'}))",
    "page: first filter": "const box = document.querySelector('#filter'); box.value = 'step_7'; "
    "box.dispatchEvent(new Event('input'))",
}


def generate(folder: Path, statements: int) -> Path:
    """Every failing test runs every statement, which is the worst case."""
    rng, assembly = random.Random(0), Assembly(folder)
    files = [f"module_{number}.py" for number in range(statements // (FUNCTIONS * BODY))]
    for number, file in enumerate(files):
        body = "".join(f"    total = scale(total, {number}) + offset_{line}\n" for line in range(BODY))
        (folder / file).write_text("".join(f"def step_{function}(total):\n{body}" for function in range(FUNCTIONS)))
    everything = sum(line_range(f * (BODY + 1) + 2, (f + 1) * (BODY + 1)) for f in range(FUNCTIONS))
    for test in range(FAILING):
        failure = Failure("AssertionError", "assert 1 == 2")
        assembly.add(f"t.py::test_bad_{test}", "failed", dict.fromkeys(files, everything), failure=failure)
    for test in range(PASSING):
        hits: dict[str, int] = {}
        for _ in range(FUNCTIONS_A_TEST):
            first = rng.randrange(FUNCTIONS) * (BODY + 1) + 2
            add_hits(hits, {rng.choice(files): line_range(first, first + rng.randrange(BODY))})
        assembly.add(f"t.py::test_good_{test}", "passed", hits)
    save_run(assembly.finish("", []), folder / "run.zip")
    return folder / "run.zip"


def cpu_seconds(action: Callable[[], object]) -> float:
    gc.collect()  # or this action would pay for the one before
    before = sum(os.times()[:4])
    action()
    return sum(os.times()[:4]) - before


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
    page.wait_for_selector("#command", state="attached")
    seconds = {"page: open": clock()}
    for name, script in ACTIONS.items():
        before = clock()
        page.evaluate(f"() => {{ {script}; return document.body.offsetHeight }}")
        seconds[name] = clock() - before
    page.close()
    return seconds


def measure(browser: Browser, statements: int) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        run, page = generate(Path(scratch), statements), Path(scratch) / "report.html"
        figures = {"fedrak rank": command_seconds("rank", run)}
        ranking = sbfl_fed.rank(sbfl_fed.load(run))
        figures |= {kind: cpu_seconds(partial(sbfl_fed.render, ranking, kind)) for kind in FORMATS}
        page.write_text(sbfl_fed.render(ranking, "html"), "utf-8")
        return figures | time_page(browser, page) | {"page: megabytes": page.stat().st_size / 1e6}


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
        small, large = (measure(browser, size) for size in SIZES)
    print(f"{'CPU seconds':32}{SIZES[0]:>9,}{SIZES[1]:>9,}")
    for name in small:
        print(f"{name:32}{small[name]:9.2f}{large[name]:9.2f}")


if __name__ == "__main__":
    main()
