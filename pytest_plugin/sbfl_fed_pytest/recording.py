"""Hooks for a process that runs tests: an xdist worker, or pytest itself.

What a test ran leaves as a record on its teardown report, which is how xdist and pytest-forked carry it
to the session. The wrappers are old-style ones, which cannot alter a hook's result or its exception.
"""

import sys
from collections.abc import Generator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import pytest

from sbfl_fed.project.layout import Layout
from sbfl_fed.recording.ledger import Account, Ledger
from sbfl_fed.recording.patches import Patches
from sbfl_fed.recording.pytest_items import function_of_test
from sbfl_fed.recording.scope import Scope
from sbfl_fed.runs.hits import Hits, add_hits, add_line, encode_hits, renamed
from sbfl_fed.runs.run import Failure, Step
from sbfl_fed_pytest.explainers import mute_explainers
from sbfl_fed_pytest.failures import RawFailure, read_failure, sendable
from sbfl_fed_pytest.fixtures import SharedFixtures
from sbfl_fed_pytest.guard import Guard

RECORD = "fedrak_record"

Wrapper = Generator[None, Any, None]


class _Attempt:
    """One run of one test."""

    def __init__(self, item: pytest.Item, account: Account, repeats_failure: bool) -> None:
        self.item, self.account, self.repeats_failure = item, account, repeats_failure
        self.function = function_of_test(item)
        self.steps: list[Step] = []
        self.failure: RawFailure | None = None
        self.failing_steps: list[Step] = []  # a test goes on after a failed subtest
        self.running = False


class Recording:
    def __init__(self, layout: Layout, recorder: str, guard: Guard) -> None:
        scope = Scope(str(layout.root), [str(path) for path in layout.sources], layout.importable_names())
        self.layout, self.ledger, self._guard = layout, Ledger(scope, recorder), guard
        self._patches = Patches()
        self._attempt: _Attempt | None = None
        self.fixtures = SharedFixtures(self.ledger, guard)
        self._test_files: dict[str, str] = {}
        self._collected = False

    def start(self) -> None:
        self.ledger.start()
        mute_explainers(self.ledger, self._patches)

    def stop(self) -> None:
        with self._guard:
            self._patches.undo()
            self.ledger.stop()

    def import_record(self, error: BaseException, longrepr: object) -> dict[str, Any]:
        """The record of an error outside any test."""
        failure = read_failure(error, longrepr, None).named(self.layout.name_of)._replace(at_import=True)
        return self._record({}, failure)

    @pytest.hookimpl(tryfirst=True)
    def pytest_exception_interact(self, call: pytest.CallInfo[Any], report: pytest.CollectReport) -> None:
        if isinstance(report, pytest.CollectReport) and call.excinfo:
            with self._guard:
                setattr(report, RECORD, self.import_record(call.excinfo.value, report.longrepr))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Wrapper:
        with self._guard:
            if not self._collected:
                self._collected = True
                self.ledger.finish_collection()
            last = self._attempt
            again = last is not None and last.item is item and (last.repeats_failure or last.failure is not None)
            self._attempt = _Attempt(item, self.ledger.new_account(), again)
            self.ledger.recorder.check()
        yield from self._phase(watch=False)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self) -> Wrapper:
        yield from self._phase(watch=True)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self) -> Wrapper:
        yield from self._phase(watch=False)

    def _phase(self, watch: bool) -> Wrapper:
        attempt, finish_watching = self._attempt, None
        if attempt is None:
            yield
            return
        with self._guard:
            self.ledger.open(attempt.account)
            attempt.running = True
            if watch and attempt.function and not getattr(attempt.item.config.option, "trace", False):
                finish_watching = self.ledger.watch(attempt.function, attempt.account, attempt.steps)
        yield
        with self._guard:
            attempt.running = False
            if finish_watching:
                finish_watching()
            self.ledger.close(attempt.account)

    def pytest_enter_pdb(self) -> None:
        self.ledger.stop_watching()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        attempt, nobody = self._attempt, None
        if attempt and attempt.running:  # a subtest is being reported
            self.ledger.open(nobody := Account(None))
        outcome = yield
        with self._guard:
            if nobody:
                self.ledger.close(nobody)
            if attempt is None or attempt.item is not item or outcome.exception:
                return
            report = outcome.get_result()
            if report.failed and call.excinfo and attempt.failure is None:
                code = attempt.function and attempt.function.__code__
                attempt.failure = read_failure(call.excinfo.value, report.longrepr, code)
                attempt.failing_steps = [step for step in attempt.steps if step.line >= 0]
            if call.when == "teardown":
                with _real_files():
                    setattr(report, RECORD, self._test_record(attempt))
        if self._guard.problem and call.when == "teardown" and not outcome.exception:
            setattr(outcome.get_result(), RECORD, {"problem": sendable(self._guard.problem)})

    def _test_record(self, attempt: _Attempt) -> dict[str, Any]:
        hits, failure = attempt.account.hits, None
        if attempt.failure:
            steps = tuple(Step(step.line, self._named(step.hits)) for step in attempt.failing_steps)
            failure = attempt.failure.named(self.layout.name_of)._replace(steps=steps)
        for step in attempt.steps:
            add_hits(hits, step.hits)
        code = attempt.function and attempt.function.__code__
        # pytest's cached bytecode keeps the old path when a project is moved; an inherited test is in another file.
        is_inherited = code and not code.co_filename.endswith(attempt.item.path.name)
        filename = code.co_filename if code and is_inherited else str(attempt.item.path)
        if filename not in self._test_files:
            self._test_files[filename] = sendable(self.layout.relative(filename))
        return self._record(self._named(hits), failure) | {
            "uses": [attempt.account.key, *self.fixtures.used_by(attempt.item)],
            "file": self._test_files[filename],
            "line": code.co_firstlineno if code else 0,
            "repeats_failure": attempt.repeats_failure,
        }

    def _record(self, hits: Hits, failure: Failure | None) -> dict[str, Any]:
        for frame in failure.frames if failure else ():
            add_line(hits, frame.file, frame.line)
        credits = self.ledger.from_children()
        for account in (self.ledger.imported, *self.fixtures.unsent):
            if account.hits and account.key:
                add_hits(credits.setdefault(account.key, {}), account.hits)
                account.hits = {}
        self.fixtures.unsent.clear()
        return {
            "hits": encode_hits(hits),
            "failure": failure and failure.encode(),
            "credits": {key: encode_hits(self._named(more)) for key, more in credits.items()},
            "stale": self.layout.stale_copies[:1],
        }

    def _named(self, hits: Hits) -> Hits:
        return renamed(hits, self.layout.name_of)


def _real_files() -> AbstractContextManager[object]:
    """pyfakefs can stay on between tests, and then hides the project's files."""
    pyfakefs: Any = sys.modules.get("pyfakefs.fake_filesystem_unittest")
    patcher = pyfakefs and pyfakefs.Patcher.PATCHER
    return pyfakefs.Pause(patcher) if getattr(patcher, "is_patching", False) else nullcontext()
