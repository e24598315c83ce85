"""A fixture that outlives one test has its own account, shared by every test that uses it."""

from collections.abc import Generator
from typing import Any

import pytest

from sbfl_fed.recording.ledger import Account, Ledger
from sbfl_fed_pytest.guard import Guard


class SharedFixtures:
    def __init__(self, ledger: Ledger, guard: Guard) -> None:
        self._ledger, self._guard = ledger, guard
        self._accounts: dict[object, Account] = {}  # of each fixture's latest instance
        self._broken: set[object] = set()
        self.unsent: list[Account] = []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, Any, None]:
        if request.scope == "function":
            yield
            return
        with self._guard:
            account = self._accounts[fixturedef] = self._ledger.new_account()
            # Finalizers run last to first, so these two surround the fixture's own.
            fixturedef.addfinalizer(lambda: self._leave(account))
            self._ledger.open(account)
        outcome = yield
        with self._guard:
            self._leave(account)
            if outcome.exception:
                self._broken.add(fixturedef)
            fixturedef.addfinalizer(lambda: self._ledger.open(account))

    def _leave(self, account: Account) -> None:
        with self._guard:
            self._ledger.close(account)
            self.unsent.append(account)

    def used_by(self, item: pytest.Item) -> list[str | None]:
        """Only the request knows the fixtures asked for at run time, and which of several definitions was used."""
        request = getattr(item, "_request", None)
        if not (self._accounts and request):
            return []
        active, used = request._fixture_defs, list(request._fixture_defs.values())
        for name, definitions in request._arg2fixturedefs.items():
            if name not in active:
                used += self._broken.intersection(definitions[-1:])
            elif name in active[name].argnames:  # it extends a fixture of the same name
                used += definitions
        return [self._accounts[fixturedef].key for fixturedef in used if fixturedef in self._accounts]
