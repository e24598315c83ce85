"""Decides who is credited with the lines that run: a test, a shared fixture, imports, or nobody."""

import os
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from itertools import count
from os import getpid
from types import FunctionType

from sbfl_fed.recording.child import IMPORTS, Child
from sbfl_fed.recording.imports import Imports, loaded_files
from sbfl_fed.recording.launches import Launches
from sbfl_fed.recording.recorder import choose_recorder
from sbfl_fed.recording.scope import Scope
from sbfl_fed.recording.spool import Spool
from sbfl_fed.runs.hits import Hits, add_hits
from sbfl_fed.runs.run import Step

# Following a test line by line costs a little for each line, so long loops are followed only so far.
MAX_REPEATED_STEPS = 16
MAX_LINE_EVENTS = 5000


class Account:
    """Lines credited to one owner. An account without a key is thrown away."""

    def __init__(self, key: str | None) -> None:
        self.key = key
        self.hits: Hits = {}


class Ledger:
    """Lines go to the account opened last. Until the first test, they go to the imports."""

    def __init__(self, scope: Scope, recorder: str) -> None:
        self.scope, self.imports = scope, Imports()
        self.recorder, self._watcher = choose_recorder(recorder, scope, self.imports)
        self.imported = Account(IMPORTS)
        self._open = [self.imported]
        self._importing: dict[int, Account] = {}
        self._serials = count()
        self._spool: Spool | None = None
        self._launches: Launches | None = None
        self._child_owner: str | None = None
        self._has_children = False
        self._active = False

    def start(self) -> None:
        self.recorder.start()
        self.imports.start()
        self.imports.listeners.append(self)
        self._active = True

    def follow_children(self, parent_folder: str | None) -> str:
        """Returns the temporary folder that this needs."""
        self._spool = Spool(self.scope, parent_folder)
        self._launches = Launches(self._spool.folder, self._owner_of_child)
        self._launches.start(self.imports)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._owner_of_child, after_in_child=self._forked)
        return self._spool.folder

    def stop(self) -> None:
        self._active = False
        self._watcher.unwatch()
        self.recorder.stop()
        self.imports.stop()
        if self._launches:
            self._launches.stop()
        if self._spool:
            self._spool.remove()

    def finish_collection(self) -> None:
        self.settle()
        self._open[0] = Account(None)
        early = filter(None, map(self.scope.locate, loaded_files()))
        add_hits(self.imported.hits, dict.fromkeys(early, 0))

    def new_account(self) -> Account:
        return Account(f"{getpid()}-{next(self._serials)}")

    def open(self, account: Account) -> None:
        self.settle()
        self._open.append(account)

    def close(self, account: Account) -> None:
        self.settle()
        if account in self._open:
            self._open.remove(account)

    def settle(self) -> None:
        """Credit the lines run so far."""
        if self._active and (hits := self.recorder.drain()) and self._open[-1].key:
            add_hits(self._open[-1].hits, hits)

    def from_children(self) -> dict[str, Hits]:
        return self._spool.collect() if self._spool and self._has_children else {}

    def watch(self, function: FunctionType, account: Account, steps: list[Step]) -> Callable[[], None]:
        """Move an account's lines into `steps`, one for each line of `function`, until the returned call."""
        current, events, repeats = -1, 0, 0  # what ran before the function's first line is no step
        seen: set[int] = set()

        def take_step(line: int) -> None:
            nonlocal current, repeats
            self.settle()
            if account.hits:
                steps.append(Step(current, account.hits))
                account.hits = {}
                repeats += line in seen
            current = line
            seen.add(line)

        def on_line(line: int) -> None:
            nonlocal current, events
            events += 1
            if events > MAX_LINE_EVENTS:
                self._watcher.unwatch()
            if (line in seen and repeats >= MAX_REPEATED_STEPS) or events > MAX_LINE_EVENTS:
                current = 0
            else:
                take_step(line)

        def finish() -> None:
            self._watcher.unwatch()
            if events:
                take_step(0)

        self._watcher.watch(function, on_line)
        return finish

    def stop_watching(self) -> None:
        self._watcher.unwatch()

    def import_started(self, spec: ModuleSpec) -> None:
        if len(self._open) > 1 and self.scope.locate(spec.origin):
            account = self._importing[id(spec)] = Account(IMPORTS)
            self.open(account)

    def import_finished(self, spec: ModuleSpec, succeeded: bool) -> None:
        """A failed import runs again for every test that tries it, so it does count for them."""
        if account := self._importing.pop(id(spec), None):
            self.close(account)
            add_hits((self.imported if succeeded else self._open[-1]).hits, account.hits)

    def _owner_of_child(self) -> str | None:
        owner = self._child_owner or (self._open[-1].key if self._active and len(self._open) > 1 else None)
        self._has_children |= owner is not None
        return owner

    def _forked(self) -> None:
        """A fork between tests, as pytest-forked makes, goes on as the test process."""
        owner = self._owner_of_child()
        if owner and self._active and self._spool:
            self._active, self._child_owner = False, owner
            self._watcher.unwatch()
            self.recorder.forked()
            Child(self._spool.folder, owner, self.scope, self.recorder.board, self.recorder.drain).start(self.imports)
