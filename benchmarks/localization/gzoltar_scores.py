"""Compares `ochiai` with the scores that GZoltar wrote for the same folders. Exits with 1 if any differs.

python -m benchmarks.localization.gzoltar_scores DATA
"""

import math
import re
from pathlib import Path

import sbfl_fed
from benchmarks.script import parser_for

SCORED_LINE = re.compile(r"(\w+)(?:#[^#\n]*:|#)(\d+)[;,]([\d.E-]+)$", re.MULTILINE)


def compare(folder: Path) -> bool:
    scores = next(path for path in (folder / "ochiai.ranking.csv", folder / "spectra") if path.exists())
    listed = [(name, int(line), float(score)) for name, line, score in SCORED_LINE.findall(scores.read_text())]
    theirs = sorted(entry for entry in listed if entry[2] > 0)  # fedrak leaves out what no failing test ran
    suspects = sbfl_fed.rank(sbfl_fed.load(folder), "ochiai").suspects
    ours = sorted((Path(each.place.file).stem, each.place.line, each.score) for each in suspects)
    same_lines = [entry[:2] for entry in ours] == [entry[:2] for entry in theirs]
    gap = max(abs(a[2] - b[2]) for a, b in zip(ours, theirs, strict=True)) if same_lines else math.inf
    print(f"{folder.name}: {len(listed)} lines, {len(theirs)} above zero, largest difference {gap:.1g}")
    return gap < 1e-12


def main() -> None:
    parser = parser_for(__doc__, "data")
    agreed = [compare(folder) for folder in sorted((parser.parse_args().data / "spectra" / "gzoltar").iterdir())]
    raise SystemExit(not all(agreed))


if __name__ == "__main__":
    main()
