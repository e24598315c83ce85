"""Hooks for a process that runs tests: an xdist worker, or pytest itself.

What a test ran leaves as a record on its teardown report, which is how xdist and pytest-forked carry it
to the session. These hooks run for every test, so each call in them shows in the overhead.
"""

from _thread import get_ident
from collections.abc import Generator
from functools import partial
from inspect import CO_COROUTINE
from typing import Any

import pytest

from sbfl_fed.project.layout import Layout
from sbfl_fed.recording.child import TEST
from sbfl_fed.recording.collector import Collector, Context
from sbfl_fed.recording.patches import Patches, hide_own_frame
from sbfl_fed.runs.observations import Observations
from sbfl_fed_pytest.attempts import Attempt, Case, case_record
from sbfl_fed_pytest.examples import follow_examples
from sbfl_fed_pytest.explainers import mute_explainers
from sbfl_fed_pytest.failures import read_failure, sendable
from sbfl_fed_pytest.fixtures import SharedFixtures
from sbfl_fed_pytest.guard import Guard
from sbfl_fed_pytest.interleaving import Interleaving
from sbfl_fed_pytest.subtests import follow_subtests

RECORD = "fedrak_record"
IN_PARALLEL = "ran beside other tests in threads of one process, whose lines cannot be told apart"
OUTSIDE_PHASES = "was run by a plugin outside pytest's call phase, where it cannot be recorded"

Wrapper = Generator[None, Any, Any]


class Recording:
    def __init__(self, layout: Layout, recorder: str, guard: Guard) -> None:
        self.layout, self._product, self._guard = layout, layout.product, guard
        self.collector = Collector(layout.product, recorder)
        self.fixtures = SharedFixtures(self.collector, guard)
        self._interleaving = Interleaving(self.collector, guard, self._attempt_of)
        self._patches = Patches()
        self._attempts: dict[pytest.Item, Attempt] = {}  # whose teardown has not been reported
        self._running: Attempt | None = None
        self._last_failed: pytest.Item | None = None
        self._test_files: dict[str, str] = {}
        self._collected = False

    def start(self) -> None:
        # First, so that a move is known by the time that the recorder sees the code.
        self.collector.imports.when_imported("_pytest.assertion.rewrite", self._follow_moves)
        self.collector.start()
        mute_explainers(self.collector, self._patches)
        follow_subtests(self, self.collector.imports, self._patches)
        follow = partial(follow_examples, self.collector, self._patches, lambda: self._running)
        self.collector.imports.when_imported("hypothesis.core", follow)

    def stop(self) -> None:
        with self._guard:
            self.collector.stop()
            self._patches.undo()

    def import_record(self, error: BaseException, longrepr: object) -> dict[str, Any]:
        """Return the record of an error outside any test."""
        self.collector.flush()
        failure = read_failure(error, longrepr, None, self._product.name_of)._replace(at_import=True)
        return case_record(Observations(), failure, []) | self._shared_record()

    @pytest.hookimpl(tryfirst=True)
    def pytest_exception_interact(self, call: pytest.CallInfo[Any], report: pytest.CollectReport) -> None:
        if isinstance(report, pytest.CollectReport) and call.excinfo:
            with self._guard:
                setattr(report, RECORD, self.import_record(call.excinfo.value, report.longrepr))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        with self._guard:
            self._finish_collection()
        yield

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Wrapper:
        with self._guard:
            if not self._collected:
                self._finish_collection()
            earlier = self._attempts.get(item)
            if earlier and earlier.is_set_up:  # a plugin is running it again, and has skipped its teardown
                self._forget(earlier)
            attempt = self._attempt_of(item)
            attempt.is_set_up = True
            self.collector.recorder.check()
            self._start_phase(attempt)
        try:
            return (yield)
        except BaseException as error:
            hide_own_frame(error)
            raise
        finally:
            self._end_phase(item)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Wrapper:
        has_started = False
        with self._guard:
            attempt = self._attempt_of(item)
            if not attempt.is_interleaved:
                self._start_phase(attempt)
                has_started = True
                self._follow(attempt)
        try:
            return (yield)
        except BaseException as error:
            hide_own_frame(error)
            raise
        finally:
            if has_started:
                self._end_phase(item)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Wrapper:
        with self._guard:
            self._start_phase(self._attempt_of(item))
        try:
            return (yield)
        except BaseException as error:
            hide_own_frame(error)
            raise
        finally:
            self._end_phase(item)

    def pytest_enter_pdb(self) -> None:
        self.collector.unfollow()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        nobody = Context() if self._running else None  # reported in the middle of a test
        if nobody:
            self.collector.enter(nobody)
        try:
            report = yield
        finally:
            if nobody:
                self.collector.leave(nobody)
        is_last = call.when == "teardown"
        if is_last or nobody or report.outcome == "failed":
            with self._guard:
                if attempt := self._attempts.get(item):
                    self._read_report(attempt, call, report)
        if is_last and self._guard.problem:
            setattr(report, RECORD, {"problem": sendable(self._guard.problem)})
        return report

    def subtest_started(self, label: str) -> Case | None:
        attempt = self._running
        with self._guard:
            if attempt and attempt.thread == get_ident() and not self.collector.is_in_child:
                case = attempt.start_subtest(self.collector.new_context(TEST), label)
                self.collector.enter(case.context)
                self.collector.follow_loops_afresh()
                return case
        return None

    def subtest_ending(self, case: Case) -> None:
        with self._guard:
            self.collector.leave_with_inner(case.context)
            self.collector.enter(Context())
            if self._running:
                self._running.reporting = case

    def subtest_ended(self, case: Case, error: BaseException | None, was_caught: bool) -> None:
        with self._guard:
            self.collector.leave_unkeyed()
            if case.outcome is None and error is None:
                case.outcome = "passed"
            if case.outcome is None and not was_caught:
                case.error = error
            if self._running:
                self._running.reporting = None
                self._running.end_subtest(case)

    def _finish_collection(self) -> None:
        if not self._collected:
            self._collected = True
            self.collector.finish_collection()
            self.collector.imports.when_imported(
                "asyncio.events", partial(self._interleaving.follow_loops, self._patches)
            )

    def _attempt_of(self, item: pytest.Item) -> Attempt:
        if item not in self._attempts:
            self._attempts[item] = Attempt(item, self.collector.new_context(TEST), item is self._last_failed)
        return self._attempts[item]

    def _forget(self, attempt: Attempt) -> None:
        del self._attempts[attempt.item]
        self._last_failed = attempt.item if attempt.has_failed or attempt.repeats_failure else None

    def _start_phase(self, attempt: Attempt) -> None:
        attempt.thread = get_ident()
        for other in list(self._attempts.values()) if self._running else ():
            if other.thread not in (None, attempt.thread):
                other.test.context.observations.unrecorded = IN_PARALLEL
                attempt.test.context.observations.unrecorded = IN_PARALLEL
        self._running = attempt
        self.collector.enter(attempt.test.context)

    def _follow(self, attempt: Attempt) -> None:
        is_debugged = getattr(attempt.item.config.option, "trace", False)
        attempt.is_followed = bool(attempt.function and not is_debugged and self.collector.follow(attempt.function))
        attempt.body_was_seen = None

    def _end_phase(self, item: pytest.Item) -> None:
        with self._guard:
            attempt = self._attempts[item]
            if attempt.is_followed:
                attempt.is_followed = False
                self.collector.unfollow()
                attempt.body_was_seen = self.collector.line_events > 0
            attempt.thread = None
            if self._running is attempt:
                self._running = None
            self.collector.leave_with_inner(attempt.test.context)

    def _read_report(self, attempt: Attempt, call: pytest.CallInfo[None], report: pytest.TestReport) -> None:
        if attempt.reporting:
            attempt.reporting.outcome = "passed" if report.passed else "ignored"
        if report.failed:
            error = call.excinfo.value if call.excinfo else None
            case = attempt.case_of(error)
            if case.failure is None:
                self._note_failure(attempt, case, error, report)
        if call.when == "teardown":
            self._forget(attempt)
            setattr(report, RECORD, self._test_record(attempt))

    def _note_failure(self, attempt: Attempt, case: Case, error: BaseException | None, report: Any) -> None:
        code = attempt.function and attempt.function.__code__
        failure = read_failure(error, report.longrepr, code, self._product.name_of)
        phase = report.when
        body_is_missing = attempt.body_was_seen is False and attempt.thread is None and not attempt.is_interleaved
        if phase == "call" and body_is_missing and code:
            if not failure.test_line and error:
                phase = "setup"  # unittest's setUp, or a decorator, failed first
            elif code.co_flags & CO_COROUTINE:
                case.context.observations.unrecorded = OUTSIDE_PHASES
        if error and attempt.failing_examples:
            attempt.keep_failing_examples(error)
        case.fail(failure._replace(phase=phase))
        attempt.test.holds_failure |= case is not attempt.test

    def _test_record(self, attempt: Attempt) -> dict[str, Any]:
        code = attempt.function and attempt.function.__code__
        # pytest's cached bytecode keeps the old path when a project is moved; an inherited test is in another file.
        is_inherited = code and not code.co_filename.endswith(attempt.item.path.name)
        filename = code.co_filename if code and is_inherited else str(attempt.item.path)
        if filename not in self._test_files:
            self._test_files[filename] = sendable(self.layout.relative(filename))
        shared = self._shared_record()
        own_keys = {case.context.key for case, _ in attempt.subtests}
        # A process that an earlier test left running has run new lines, perhaps for this one.
        inherited = [key for key in shared["credits"] if key.startswith(TEST) and key not in own_keys]
        return {
            **attempt.record(),
            **shared,
            "shared": [*attempt.shared, *inherited, *self.fixtures.used_by(attempt.item)],
            "file": self._test_files[filename],
            "line": code.co_firstlineno if code else 0,
        }

    def _shared_record(self) -> dict[str, Any]:
        """Return what imports, shared fixtures and children have run since the last record."""
        credits = self.collector.from_children()
        for context in (self.collector.imported, *self.fixtures.unsent, *self._interleaving.unsent):
            if context.observations:
                credits.setdefault(context.key, Observations()).add(context.take())
        self.fixtures.unsent.clear()
        self._interleaving.unsent.clear()
        return {
            "credits": {key: observations.encode() for key, observations in credits.items()},
            "stale": self._product.stale_copies[:1],
        }

    def _follow_moves(self, rewrite: Any) -> None:
        """Map the path in bytecode that pytest cached before the checkout was moved or copied to the present one."""
        read_cache = rewrite._read_pyc

        def read_cache_noted(source: Any, *args: Any, **kwargs: Any) -> Any:
            code = read_cache(source, *args, **kwargs)
            if code and code.co_filename != str(source):
                self._product.note_move(code.co_filename, str(source))
            return code

        self._patches.set(rewrite, "_read_pyc", read_cache_noted)
