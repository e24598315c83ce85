"""Scores every formula on the faults in gzip, sed, flex and grep, beside the FEDRak paper's figures.

    python -m benchmarks.localization.unix_programs DATA [--shuffle SEED]

The data gives counts for each line, not which tests ran it, so the tests are dealt out to match the counts.
`--shuffle` deals them at random instead, which shows whether a formula depends on that choice.
"""

import csv
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import sbfl_fed
from benchmarks.script import parser_for, print_table

FLAGGED_SHARE = 0.1  # gives the specificity that the paper reports, so that sensitivities can be compared
# Table 10 of the paper: sensitivity, specificity, accuracy and F1 of its local and its global model.
PAPER = {
    "gzip": ((0.906, 0.915, 0.912, 0.909), (0.890, 0.894, 0.890, 0.888)),
    "sed": ((0.900, 0.910, 0.907, 0.906), (0.880, 0.881, 0.879, 0.875)),
    "flex": ((0.909, 0.917, 0.918, 0.910), (0.867, 0.871, 0.886, 0.883)),
    "grep": ((0.917, 0.923, 0.920, 0.914), (0.898, 0.900, 0.899, 0.897)),
}


class Outcome(NamedTuple):
    program: str
    lines: int
    faulty: list[tuple[int, int]]  # for each faulty line: how many lines rank above it, and the size of its tie

    @property
    def rank(self) -> float:
        """Of the first faulty line, with ties averaged."""
        return min(above + (tied + 1) / 2 for above, tied in self.faulty)

    @property
    def flagged_faulty(self) -> float:
        """A tie that straddles the cut is flagged in proportion."""
        return sum(min(max((FLAGGED_SHARE * self.lines - above) / tied, 0), 1) for above, tied in self.faulty)


def spectrum_of(path: Path, failing: int, passing: int, seed: int | None) -> sbfl_fed.Spectrum:
    lines, failed, passed = np.loadtxt(path, int, delimiter=",", skiprows=1, unpack=True)
    parts = [np.arange(failing)[:, None] < failed, np.arange(passing)[:, None] < passed]
    if seed is not None:
        parts = [np.random.default_rng(seed).permuted(part, axis=0) for part in parts]
    outcomes = [True] * failing + [False] * passing
    return sbfl_fed.spectrum_from_matrix(np.vstack(parts), outcomes, [("program.c", line) for line in lines])


def outcome_of(fault: dict[str, str], spectrum: sbfl_fed.Spectrum, formula: str) -> Outcome:
    suspects, lines = sbfl_fed.rank(spectrum, formula).suspects, len(spectrum.places)
    executable = {place.line for place in spectrum.places}
    found = [suspects.find("program.c", line) for line in map(int, fault["faulty_lines"].split()) if line in executable]
    unranked = len(suspects), max(lines - len(suspects), 1)  # lines that no failing test ran tie for last
    return Outcome(fault["program"], lines, [(s.rank - 1, suspects.tie_size(s)) if s else unranked for s in found])


def classification(outcomes: Sequence[Outcome]) -> list[float]:
    """Sensitivity, specificity, accuracy and F1 over lines, then the F1 if both classes were equally common."""
    lines, faulty = sum(each.lines for each in outcomes), sum(len(each.faulty) for each in outcomes)
    hits, flagged = sum(each.flagged_faulty for each in outcomes), FLAGGED_SHARE * lines
    sensitivity, specificity = hits / faulty, 1 - (flagged - hits) / (lines - faulty)
    accuracy = (hits + specificity * (lines - faulty)) / lines
    balanced = 2 * sensitivity / (sensitivity + 2 - specificity)
    return [sensitivity, specificity, accuracy, 2 * hits / (flagged + faulty), balanced]


def print_ranks(outcomes: dict[str, list[Outcome]]) -> None:
    rows = []
    for formula, found in outcomes.items():
        tops = [sum(each.rank <= top for each in found) for top in (1, 5, 10)]
        tops.append(sum(each.rank <= FLAGGED_SHARE * each.lines for each in found))
        parts = [found, *([each for each in found if each.program == program] for program in PAPER)]
        rows.append([formula, *tops, *(f"{np.mean([o.rank / o.lines for o in part]):.1%}" for part in parts)])
    print_table("Ranks", ["Formula", "Top 1", "Top 5", "Top 10", "Top 10%", "Lines read", *PAPER], rows)


def print_classification(outcomes: dict[str, list[Outcome]]) -> None:
    rows: list[list[object]] = []
    for program, (local, federated) in PAPER.items():
        rows += [[program, "paper, local", *local, ""], [program, "paper, global", *federated, ""]]
        rows += [
            [program, f"`{formula}`", *classification([each for each in outcomes[formula] if each.program == program])]
            for formula in ("fedrak", "fedrak-paper")
        ]
    print_table(
        "The top 10% as a classifier",
        ["Program", "Model", "Sensitivity", "Specificity", "Accuracy", "F1", "F1 if balanced"],
        rows,
    )


def score_programs(data: Path, shuffle: int | None = None) -> None:
    folder = data / "spectra" / "unix"
    faults = list(csv.DictReader((folder / "faults.csv").read_text().splitlines()))
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    for fault in faults:
        totals = int(fault["total_failed"]), int(fault["total_passed"])
        spectrum = spectrum_of(folder / fault["file"], *totals, shuffle)
        for formula in sbfl_fed.FORMULA_NAMES:
            outcomes[formula].append(outcome_of(fault, spectrum, formula))
    lines = sum(each.lines for each in outcomes["ochiai"])
    faulty = sum(len(each.faulty) for each in outcomes["ochiai"])
    print(f"{len(faults)} faults; {faulty} of their programs' {lines:,} lines are faulty.")
    print_ranks(outcomes)
    print_classification(outcomes)


def main() -> None:
    parser = parser_for(__doc__, "data")
    parser.add_argument("--shuffle", type=int, metavar="SEED")
    args = parser.parse_args()
    score_programs(args.data, args.shuffle)


if __name__ == "__main__":
    main()
