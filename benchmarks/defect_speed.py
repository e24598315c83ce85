"""Times the defect commands, as processes, on inputs that grow tenfold.

python benchmarks/defect_speed.py DATA [REPO...]
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from sbfl_fed.tables.reading import read_table


def timed(title: str, *arguments: str | Path) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "sbfl_fed_cli", *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    cpu, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    print(f"| {title} | {time.perf_counter() - start:.1f} | {cpu:.1f} | {megabytes:,.0f} |", flush=True)
    return cpu


def grow(source: Path, rows: int, labelled: float, path: Path) -> None:
    """Rows of a real table, drawn again and jittered so that they differ."""
    table, rng = read_table(source), np.random.default_rng(0)
    table = table.take(rng.integers(len(table), size=rows))
    values = (table.values * rng.uniform(0.8, 1.25, table.values.shape)).round(2)
    pl.DataFrame(values, schema=list(table.metrics)).with_columns(
        name=pl.format("src/module_{}.c", pl.int_range(rows)),
        defective=pl.Series(np.where(rng.random(rows) < labelled, table.labels, np.nan), nan_to_null=True),
    ).write_csv(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("repositories", type=Path, nargs="*")
    parser.add_argument("--rows", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    options = parser.parse_args()
    tables = options.data / "tables"
    print("| Command | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        table, output = Path(scratch, "table.csv"), Path(scratch, "output.csv")
        for kind, labelled in (("no labels", 0.0), ("half labelled", 0.5)):
            seconds = []
            for rows in options.rows:
                # Elsewhere, because a child's peak memory starts from its parent's.
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    pool.submit(grow, tables / "nasa_original" / "JM1.arff", rows, labelled, table).result()
                seconds.append(timed(f"`predict`, {rows:,} rows, {kind}", "predict", table, "--output", output))
            if len(seconds) > 1:
                growth = f"× {options.rows[-1] / options.rows[-2]:.0f} rows | | × {seconds[-1] / seconds[-2]:.1f}"
                print(f"| last step, {growth} | |")
        clients = [
            *sorted(tables.glob("aeeem/*")),
            *(tables / "nasa" / f"{name}.arff" for name in ("PC3", "PC4", "MW1")),
        ]
        for learner in ("compact", "mobilevit"):
            timed(f"`train`, six clients, {learner}", "train", *clients, "--learner", learner, "--output", output)
        timed("`evaluate`, 1,077 rows", "evaluate", tables / "nasa" / "PC3.arff", "--output", output)
        for repository in options.repositories:
            for command in ("metrics", "predict"):
                timed(f"`{command}`, {repository.resolve().name}", command, repository, "--output", output)


if __name__ == "__main__":
    main()
