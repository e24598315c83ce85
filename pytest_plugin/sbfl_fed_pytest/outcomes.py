"""Turns pytest's reports, from this process or from workers, into a run."""

from pathlib import Path
from typing import Any

import pytest

from sbfl_fed.errors import FedrakError
from sbfl_fed.recording.child import IMPORTS
from sbfl_fed.runs.assembly import Assembly
from sbfl_fed.runs.hits import decode_hits
from sbfl_fed.runs.run import Failure, Outcome, Run
from sbfl_fed_pytest.guard import Guard
from sbfl_fed_pytest.recording import RECORD

UNEXPECTED_PASSES = ("[XPASS(strict)]", "Unexpected success", "Failed: Unexpected success")
PRECEDENCE: tuple[Outcome, ...] = ("passed", "ignored", "failed")


class Outcomes:
    def __init__(self, root: Path, guard: Guard, *, strip_groups: bool = False) -> None:
        """`strip_groups` removes the `@group` that xdist's loadgroup mode adds to test ids."""
        self._assembly, self._guard, self._strip_groups = Assembly(root), guard, strip_groups
        self._so_far: dict[tuple[str, object], Outcome] = {}
        self._rerun: set[str] = set()
        self._notes: dict[str, str] = {}
        self.collection_failed = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        record = vars(report).pop(RECORD, None)  # before other plugins see it
        with self._guard:
            test = self._test_id(report.nodeid)
            key = test, getattr(report, "worker_id", None)
            if report.when == "setup":
                self._assembly.note_start(test, getattr(report, "worker_id", ""))
            if str(report.outcome) == "rerun":
                self._rerun.add(test)
                self._so_far.pop(key, None)
                self._credit(record)
                return
            outcome = max(self._so_far.pop(key, "passed"), _outcome(report), key=PRECEDENCE.index)
            if report.when in ("setup", "call"):
                self._so_far[key] = outcome
                return
            if report.when != "teardown":
                self._notes["crash"] = f"{test} crashed its process, and the record of what it ran was lost."
            if outcome == "passed" and (test in self._rerun or (record and record.get("repeats_failure"))):
                outcome = "flaky"
            self.add(test, outcome, record)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        record = vars(report).pop(RECORD, None)
        if report.failed:
            self.collection_failed = True
            with self._guard:
                self.add(report.nodeid or "collection", "failed", record)

    def add(self, test: str, outcome: Outcome, record: dict[str, Any] | None) -> None:
        self._credit(record)
        record = record or {}
        failure = Failure.decode(record["failure"]) if record.get("failure") else None
        hits, uses = decode_hits(record.get("hits", {})), record.get("uses", ())
        self._assembly.add(test, outcome, hits, uses, record.get("file", ""), record.get("line", 0), failure)

    def finish(self) -> Run:
        return self._assembly.finish(IMPORTS, list(self._notes.values()))

    def _credit(self, record: dict[str, Any] | None) -> None:
        if record is None:
            return
        if "problem" in record:
            raise FedrakError(record["problem"])
        for account, hits in record["credits"].items():
            self._assembly.credit(account, decode_hits(hits))
        for name in record["stale"]:
            self._notes["stale"] = f"The tests ran an installed copy that differs from {name}. Reinstall the project."

    def _test_id(self, nodeid: str) -> str:
        grouped = self._strip_groups and nodeid.rfind("@") > nodeid.rfind("]")
        return nodeid.rpartition("@")[0] if grouped else nodeid


def _outcome(report: pytest.TestReport) -> Outcome:
    if report.failed:
        crash = getattr(report.longrepr, "reprcrash", None)
        text = report.longrepr if isinstance(report.longrepr, str) else getattr(crash, "message", "")
        return "ignored" if text.startswith(UNEXPECTED_PASSES) else "failed"
    is_subtest = hasattr(report, "context")
    return "ignored" if (report.skipped or hasattr(report, "wasxfail")) and not is_subtest else "passed"
