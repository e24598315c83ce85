"""Loads what record_bugs.py wrote, as known faults."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sbfl_fed.results import Place
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.hits import line_range
from sbfl_fed.runs.run import Run
from sbfl_fed.tuning.faults import Fault, fault_from_run
from sbfl_fed.tuning.store import read_fault, write_fault

SETTINGS = ("plain", "recent", "unrelated")
"""No edit is known; the bug is one of 21 edits; the other 20 edits are recent and the bug is old."""


class RecordedBug(NamedTuple):
    id: str
    project: str
    file: str
    faulty: list[list[int]]
    function_span: list[int]
    kind: str
    path: Path
    other_functions: Sequence[Mapping[str, Any]] = ()  # of a bug in several: each one's file, faulty and function_span

    @property
    def functions(self) -> list[Mapping[str, Any]]:
        return [self._asdict(), *self.other_functions]

    def is_faulty(self, place: Place) -> bool:
        spans = (span for function in self.functions if function["file"] == place.file for span in function["faulty"])
        return any(first <= place.line <= last for first, last in spans)

    def run(self, setting: str = "plain") -> Run:
        """Load the run, without the edits that this setting does not know of."""
        run = load_run(self.path)
        if setting == "plain":
            return run._replace(changed={}, changed_since="", hunks=(), differences=())
        if setting == "unrelated":
            changed = dict(run.changed)
            for function in self.functions:
                file = function["file"]
                changed[file] = changed.get(file, 0) & ~line_range(*function["function_span"])
            return run._replace(changed=changed)
        return run

    def fault(self, setting: str = "plain", cache: Path | None = None) -> Fault | None:
        """Measure the bug's signals. None if no failing test ran the fault, which every score counts as a miss."""
        path = cache / f"{self.id}.{setting}.npz" if cache else None
        if path and path.exists():
            return read_fault(path)._replace(id=self.id)
        fault = fault_from_run(self.run(setting), self.is_faulty)
        if fault and path:
            write_fault(fault, path)
        return fault._replace(id=self.id) if fault else None


def recorded_bugs(folders: Sequence[Path]) -> Iterator[RecordedBug]:
    for path in (path for folder in folders for path in sorted(folder.glob("*.zip"))):
        yield RecordedBug(**json.loads(path.with_suffix(".json").read_text()), path=path)
