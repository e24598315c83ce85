"""What the benchmarks' command lines and output share."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def parser_for(description: str | None, *folders: str) -> argparse.ArgumentParser:
    """With an argument for each of `folders`."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    for folder in folders:
        parser.add_argument(folder, type=Path)
    return parser


def paper_options(description: str | None) -> argparse.Namespace:
    parser = parser_for(description, "data")
    parser.add_argument("--plots", type=Path, default=Path("docs/images"))
    parser.add_argument("--splits", type=int, default=15)
    options = parser.parse_args()
    options.plots.mkdir(parents=True, exist_ok=True)
    return options


def with_progress(items: Sequence[Item], stage: str) -> Iterable[Item]:
    return track(items, stage, console=Console(stderr=True), transient=True)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, for the docs."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(f'{cell:.3f}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)
