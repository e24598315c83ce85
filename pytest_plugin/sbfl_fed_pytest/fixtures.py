"""A fixture that outlives one test has its own context, shared by every test that uses it."""

from collections.abc import Generator
from typing import Any

import pytest

from sbfl_fed.recording.child import FIXTURE
from sbfl_fed.recording.collector import Collector, Context
from sbfl_fed.recording.patches import hide_own_frame
from sbfl_fed_pytest.guard import Guard


class SharedFixtures:
    def __init__(self, collector: Collector, guard: Guard) -> None:
        self._collector, self._guard = collector, guard
        self._contexts: dict[object, Context] = {}  # of each fixture's latest instance
        self._broken: set[object] = set()
        self.unsent: list[Context] = []

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
        context = None if request.scope == "function" else self._start(fixturedef)
        try:
            return (yield)
        except BaseException as error:
            hide_own_frame(error)
            if context:
                self._broken.add(fixturedef)
            raise
        finally:
            if context:
                self._leave(context)
                # Finalizers run last to first, so this one and the one from `_start` surround the fixture's own.
                fixturedef.addfinalizer(lambda: self._collector.enter(context))

    def _start(self, fixturedef: Any) -> Context:
        context = self._contexts[fixturedef] = self._collector.new_context(FIXTURE)
        with self._guard:
            fixturedef.addfinalizer(lambda: self._leave(context))
            self._collector.enter(context)
        return context

    def _leave(self, context: Context) -> None:
        with self._guard:
            self._collector.leave(context)
            self.unsent.append(context)

    def used_by(self, item: pytest.Item) -> list[str]:
        """Return the keys of the shared fixtures that a test used."""
        # Only the request knows the fixtures asked for at run time, and which of several definitions was used.
        request = getattr(item, "_request", None)
        if not (self._contexts and request):
            return []
        active = request._fixture_defs
        used = list(active.values())
        for name, definitions in request._arg2fixturedefs.items():
            if name not in active:
                used += self._broken.intersection(definitions[-1:])
            elif name in active[name].argnames:  # it extends a fixture of the same name
                used += definitions
        return [self._contexts[fixturedef].key for fixturedef in used if fixturedef in self._contexts]
