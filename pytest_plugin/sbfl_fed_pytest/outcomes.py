"""Turns pytest's reports, from this process or from workers, into a run."""

from collections import deque
from pathlib import Path
from typing import Any

import pytest

from sbfl_fed.errors import FedrakError
from sbfl_fed.recording.child import IMPORTS
from sbfl_fed.runs.assembly import Assembly
from sbfl_fed.runs.observations import Observations
from sbfl_fed.runs.run import MAX_MESSAGE, Failure, Outcome, Run
from sbfl_fed_pytest.failures import sendable
from sbfl_fed_pytest.guard import Guard
from sbfl_fed_pytest.recording import RECORD

UNEXPECTED_PASSES = ("[XPASS(strict)]", "Unexpected success", "Failed: Unexpected success")
PRECEDENCE: tuple[Outcome, ...] = ("passed", "ignored", "failed")
BATCH = 200
CRASHED = "crashed its process, and the record of what it ran was lost"
NO_RECORD = "was run by a plugin that passed on no record of it"
WORKERS_DISAGREE = "Different tests were collected between"


class Outcomes:
    def __init__(self, root: Path, guard: Guard, *, strip_groups: bool = False) -> None:
        """`strip_groups` removes the `@group` that xdist's loadgroup mode adds to test ids."""
        self._assembly, self._guard, self._strip_groups = Assembly(root), guard, strip_groups
        self._unfinished: dict[tuple[str, str], Outcome] = {}  # by test and worker
        self._waiting: deque[tuple[str, Outcome, dict[str, Any]]] = deque()
        self._rerun: set[str] = set()
        self._notes: dict[str, str] = {}
        self.collection_failed = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and report.outcome == "passed" and not hasattr(report, "wasxfail"):
            return
        record = vars(report).pop(RECORD, None)  # before other plugins see it
        with self._guard:
            test, worker = self._test_id(report.nodeid), getattr(report, "worker_id", "")
            if report.when == "setup":
                self._assembly.note_start(test, worker)
            earlier = self._unfinished.pop((test, worker), "passed")
            if str(report.outcome) == "rerun":
                self._rerun.add(test)
                self._credit(record)
                return
            outcome = _outcome(report)
            if earlier != "passed":
                outcome = max(earlier, outcome, key=PRECEDENCE.index)
            if report.when in ("setup", "call"):
                self._unfinished[test, worker] = outcome
                return
            repeats_failure = test in self._rerun or (record and record.get("repeats_failure"))
            if outcome == "passed" and repeats_failure:
                outcome = "flaky"
            if record:
                self.add(test, outcome, record)
            else:
                self._add_unrecorded(test, outcome, report, NO_RECORD if report.when == "teardown" else CRASHED)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        record = vars(report).pop(RECORD, None)
        if not report.failed:
            return
        self.collection_failed = True
        with self._guard:
            if record:
                self.add(report.nodeid or "collection", "failed", record)
            elif str(report.longrepr).startswith(WORKERS_DISAGREE):  # xdist reports this under a worker's name
                self._guard.problem = "xdist's workers collected different tests, so it ran none."
            else:
                self._add_unrecorded(report.nodeid or "collection", "failed", report, "")

    def add(self, test: str, outcome: Outcome, record: dict[str, Any]) -> None:
        """Take a test's record. Records are unpacked in batches, which is faster than between tests."""
        self._credit(record)
        self._assembly.keep_sources(record["observations"][0], record.get("file", ""))
        self._waiting.append((test, outcome, record))
        if len(self._waiting) >= BATCH:
            self._unpack_waiting()

    def finish(self) -> Run:
        self._unpack_waiting()
        return self._assembly.finish(IMPORTS, list(self._notes.values()))

    def _unpack_waiting(self) -> None:
        while self._waiting:
            self._unpack(*self._waiting.popleft())

    def _unpack(self, test: str, outcome: Outcome, record: dict[str, Any]) -> None:
        """Add a test and its subtests."""
        subtests = record.get("subtests", ()) if outcome != "flaky" else ()
        labels: dict[str, int] = {}
        for subtest in subtests:
            label = subtest["label"]
            labels[label] = labels.get(label, 0) + 1
            number = f" #{labels[label]}" if labels[label] > 1 else ""
            self._add_case(f"{test} {label}{number}", subtest["outcome"], subtest, record, parent=test)
        if not record["failure"] and any(subtest["outcome"] == "failed" for subtest in subtests):
            outcome = "ignored"  # its subtests hold the evidence
        self._add_case(test, outcome, record, record)

    def _add_case(
        self, test: str, outcome: Outcome, case: dict[str, Any], record: dict[str, Any], parent: str = ""
    ) -> None:
        self._assembly.add(
            test,
            outcome,
            Observations.decode(case["observations"]),
            [*case["contexts"], *record.get("shared", ())],
            file=record.get("file", ""),
            line=record.get("line", 0),
            failure=Failure.decode(case["failure"]) if case["failure"] else None,
            parent=parent,
        )

    def _add_unrecorded(self, test: str, outcome: Outcome, report: Any, reason: str) -> None:
        self._unpack_waiting()  # a later result of the same test replaces an earlier one
        observations = Observations()
        observations.unrecorded = reason
        failure = Failure(message=sendable(str(report.longrepr or "")[:MAX_MESSAGE]))
        self._assembly.add(test, outcome, observations, failure=failure)

    def _credit(self, record: dict[str, Any] | None) -> None:
        if record is None:
            return
        if "problem" in record:
            raise FedrakError(record["problem"])
        for context, observations in record["credits"].items():
            self._assembly.credit(context, Observations.decode(observations))
        for name in record["stale"]:
            self._notes["stale"] = f"The tests ran an installed copy that differs from {name}. Reinstall the project."

    def _test_id(self, nodeid: str) -> str:
        grouped = self._strip_groups and nodeid.rfind("@") > nodeid.rfind("]")
        return nodeid.rpartition("@")[0] if grouped else nodeid


def _outcome(report: pytest.TestReport) -> Outcome:
    if report.outcome == "failed":
        crash = getattr(report.longrepr, "reprcrash", None)
        text = report.longrepr if isinstance(report.longrepr, str) else getattr(crash, "message", "")
        return "ignored" if text.startswith(UNEXPECTED_PASSES) else "failed"
    is_subtest = hasattr(report, "context")
    is_set_aside = report.outcome == "skipped" or hasattr(report, "wasxfail")
    return "ignored" if is_set_aside and not is_subtest else "passed"
