"""Tells apart the tests that a plugin runs at the same time on one asyncio loop, outside pytest's call phase.

Such a plugin starts a task for each test and hands it the item. While its loop runs, each callback is credited
to the test whose task it belongs to, or descends from.
"""

from _thread import get_ident
from collections.abc import Callable
from contextvars import ContextVar
from types import CoroutineType
from typing import Any

import pytest

from sbfl_fed.recording.child import FIXTURE
from sbfl_fed.recording.collector import Collector, Context
from sbfl_fed.recording.patches import Patches
from sbfl_fed_pytest.attempts import Attempt
from sbfl_fed_pytest.guard import Guard

_ATTEMPT: ContextVar[Attempt] = ContextVar("fedrak_attempt")


class Interleaving:
    def __init__(self, collector: Collector, guard: Guard, attempt_of: Callable[[pytest.Item], Attempt]) -> None:
        self._collector, self._guard, self._attempt_of = collector, guard, attempt_of
        self._loop_patches = Patches()
        self._thread = get_ident()  # a server's loop in another thread runs no tests
        self._loop_is_followed = False
        self._idle = Context()  # gets what other threads run between the loop's callbacks
        self.unsent: list[Context] = []

    def follow_loops(self, patches: Patches, events: Any) -> None:
        """Take `asyncio.events`, through which a loop announces that it starts or stops."""
        announce = events._set_running_loop

        def announce_noted(loop: object) -> None:
            announce(loop)
            with self._guard:
                if get_ident() != self._thread:
                    return
                if loop is not None and self._collector.is_between_tests:
                    self._loop_is_followed = True
                    self._start(events.Handle)
                elif loop is None and self._loop_is_followed:
                    self._loop_is_followed = False
                    self._stop()

        patches.set(events, "_set_running_loop", announce_noted)

    def _start(self, handle_class: Any) -> None:
        run = handle_class._run

        def run_credited(handle: Any) -> None:
            __tracebackhide__ = True
            context = None
            with self._guard:
                if get_ident() == self._thread:
                    context = self._enter_context_of(handle)
            try:
                run(handle)
            finally:
                if context:
                    with self._guard:
                        self._collector.leave(context)
                        self._collector.enter(self._idle)

        self._idle = Context()
        self._collector.enter(self._idle)
        self._loop_patches.set(handle_class, "_run", run_credited)

    def _stop(self) -> None:
        self._loop_patches.undo()
        self._collector.leave(self._idle)

    def _enter_context_of(self, handle: Any) -> Context:
        self._collector.leave(self._idle)
        if self._idle.observations:
            self.unsent.append(self._idle)
        if item := _item_of_new_task(handle):
            handle._context.run(_ATTEMPT.set, self._start_test(item))
        attempt = handle._context.get(_ATTEMPT)
        context = attempt.test.context if attempt else Context()
        self._collector.enter(context)
        return context

    def _start_test(self, item: pytest.Item) -> Attempt:
        if not self._idle.key:
            self._idle = self._collector.new_context(FIXTURE)
        attempt = self._attempt_of(item)
        attempt.is_interleaved = True
        attempt.shared.append(self._idle.key)
        return attempt


def _item_of_new_task(handle: Any) -> pytest.Item | None:
    """Return the item that a task was given, if this callback is that task's first step."""
    task = getattr(handle._callback, "__self__", None)
    if "Task" not in type(task).__name__ or handle._context.get(_ATTEMPT):
        return None
    coroutine = getattr(task, "_coro", None)
    if type(coroutine) is not CoroutineType or coroutine.cr_suspended or coroutine.cr_frame is None:
        return None
    arguments = coroutine.cr_frame.f_locals.values()
    return next((value for value in arguments if issubclass(type(value), pytest.Item)), None)
