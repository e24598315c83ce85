"""Scores the telling of fixes against the model-labelled commits of fix_labels.csv, beside a search for keywords.

python -m benchmarks.defects.fixes CLONES

CLONES is a folder with a full clone of each repository that the labels name.
"""

import csv
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.script import parser_for, print_table
from sbfl_fed.defects.mining.history import Commit, read_history
from sbfl_fed.progress import unreported

LABELS = Path(__file__).with_name("fix_labels.csv")
KEYWORDS = re.compile(r"\b(fix(e[sd]|ing)?|bugs?|bugfix|hotfix|crash|regression|broken|incorrect)\b", re.IGNORECASE)
METHODS: dict[str, Callable[[Commit], bool]] = {
    "fedrak": lambda commit: commit.is_fix,
    "English keywords in the subject": lambda commit: bool(KEYWORDS.search(commit.subject)),
    "English keywords anywhere": lambda commit: bool(KEYWORDS.search(commit.message)),
}


def main() -> None:
    clones = parser_for(__doc__, "clones").parse_args().clones

    @cache
    def commits_of(repository: str) -> dict[str, Commit]:
        return {commit.id: commit for commit in read_history(clones / repository, unreported).commits}

    labels = list(csv.DictReader(LABELS.read_text().splitlines()))
    commits = [commits_of(label["repository"])[label["commit"]] for label in labels]
    fixes = np.array([label["is_fix"] == "1" for label in labels])
    rows = []
    for name, method in METHODS.items():
        told = np.array([method(commit) for commit in commits])
        right = (told & fixes).sum()
        rows.append([name, right / told.sum(), right / fixes.sum(), 2 * right / (told.sum() + fixes.sum())])
    print_table(f"{len(labels)} commits, {fixes.sum()} of them fixes", ("Method", "Precision", "Recall", "F1"), rows)


if __name__ == "__main__":
    main()
