"""Decides who is credited with what runs: a test, a shared fixture, imports, or nobody."""

import os
from importlib.machinery import ModuleSpec
from itertools import count
from types import FunctionType

from sbfl_fed.project.product_code import ProductCode
from sbfl_fed.project.unpatched import System
from sbfl_fed.recording.child import GAP, IMPORTS, TEST, Child
from sbfl_fed.recording.imports import ImportEvents, loaded_files
from sbfl_fed.recording.inputs import FILE, InputTracker
from sbfl_fed.recording.launches import Launches
from sbfl_fed.recording.recorder import choose_recorder
from sbfl_fed.recording.spool import Spool
from sbfl_fed.runs.hits import add_hits
from sbfl_fed.runs.observations import Observations
from sbfl_fed.runs.run import Step

# Following a test line by line costs a little for each line, so long loops are followed only so far.
MAX_REPEATED_STEPS = 16
MAX_LINE_EVENTS = 5000
OUTSIDE_TEST_FUNCTION, REST_OF_LOOP = -1, 0  # in place of a step's line


class Context:
    """Someone to credit. What a context without a key is credited with is thrown away."""

    def __init__(self, key: str = "") -> None:
        self.key = key
        self.observations = Observations()
        self.steps: list[Step] = []  # a test's lines again, by the line of its function that ran them
        self.is_test = key.startswith(TEST)

    def take(self) -> Observations:
        taken, self.observations = self.observations, Observations()
        return taken


class Collector:
    """Credits the context that was entered last. Until the first test, that is the imports'."""

    def __init__(self, product: ProductCode, recorder: str) -> None:
        self.product, self.imports = product, ImportEvents()
        self.recorder, self._follower = choose_recorder(recorder, product, self.imports)
        self._table = self.recorder.table
        self.imported = Context(IMPORTS)
        self.line_events = 0  # of the test function that was followed last
        self._inputs = InputTracker(product, self._note_input)
        self._contexts = [self.imported]
        self._importing: dict[int, Context] = {}
        self._serials = count()
        self._test_line = OUTSIDE_TEST_FUNCTION
        self._lines_followed: set[int] = set()
        self._repeated_steps = 0
        self._spool: Spool | None = None
        self._launches: Launches | None = None
        self._child: Child | None = None  # in a process forked by a test
        self._has_children = False
        self._active = False

    @property
    def is_between_tests(self) -> bool:
        return len(self._contexts) == 1

    @property
    def is_in_child(self) -> bool:
        return self._child is not None

    def start(self) -> None:
        self.recorder.start()
        self.imports.start()
        self.imports.listeners.append(self)
        self._inputs.start(self.imports)
        self._active = True

    def follow_children(self, parent_folder: str | None) -> str:
        """Record child processes too. Returns the temporary folder that this needs."""
        self._spool = Spool(self.product, parent_folder)
        self._launches = Launches(self._spool.folder, self._context_of_child, self._note_gap)
        self._launches.start(self.imports)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._context_of_child, after_in_child=self._forked)
        return self._spool.folder

    def stop(self) -> None:
        self._active = False
        try:
            self._follower.unfollow()
            self._inputs.stop()
            self.recorder.stop()
            self.imports.stop()
            if self._launches:
                self._launches.stop()
        finally:
            if self._spool:
                self._spool.remove()

    def finish_collection(self) -> None:
        """Stop crediting the imports with what runs between tests."""
        self.flush()
        self._contexts[0] = Context()
        imported_early = filter(None, map(self.product.name_of, loaded_files()))
        add_hits(self.imported.observations.hits, dict.fromkeys(imported_early, 0))

    def new_context(self, kind: str) -> Context:
        return Context(f"{kind}-{System.getpid()}-{next(self._serials)}")

    def enter(self, context: Context) -> None:
        self.flush()
        self._contexts.append(context)
        self._switched()

    def leave(self, context: Context) -> None:
        self.flush()
        if context in self._contexts:
            self._contexts.remove(context)
        self._switched()

    def leave_with_inner(self, context: Context) -> None:
        """Leave a context, and any unkeyed one that an exception has left open inside it."""
        if not self._contexts[-1].key:
            self.leave_unkeyed()
        self.leave(context)

    def leave_unkeyed(self) -> None:
        """Leave the innermost context, if it has no key."""
        if len(self._contexts) > 1 and not self._contexts[-1].key:
            self.leave(self._contexts[-1])

    def flush(self) -> bool:
        """Credit the lines run so far. Returns whether there were any."""
        table = self._table
        if not (self._active and (1 in table.marks or table.is_filled_on_drain)):
            return False
        hits, context = self.recorder.drain(), self._contexts[-1]
        if not hits or not context.key:
            return False
        add_hits(context.observations.hits, hits)
        if context.is_test:
            context.steps.append(Step(self._test_line, hits))
        return True

    def from_children(self) -> dict[str, Observations]:
        return self._spool.collect() if self._spool and self._has_children else {}

    def follow(self, function: FunctionType) -> bool:
        """Note which line of a test function runs each step. Returns False if it cannot be followed."""
        self.line_events = 0
        self.follow_loops_afresh()
        return self._follower.follow(function, self._on_test_line)

    def follow_loops_afresh(self) -> None:
        self._lines_followed.clear()
        self._repeated_steps = 0

    def unfollow(self) -> None:
        self._follower.unfollow()
        self.flush()
        self._test_line = OUTSIDE_TEST_FUNCTION

    def import_started(self, spec: ModuleSpec) -> None:
        is_collecting = self._contexts[-1] is self.imported
        if not is_collecting and self.product.name_of(spec.origin):
            context = self._importing[id(spec)] = Context(IMPORTS)
            self.enter(context)

    def import_finished(self, spec: ModuleSpec, succeeded: bool) -> None:
        """Credit an import made during the tests. A failed one runs again for each test, so it counts for them."""
        if not self._importing or not (context := self._importing.pop(id(spec), None)):
            return
        self.leave(context)
        importer = self._contexts[-1]
        if succeeded:
            self.imported.observations.add(context.observations)
        else:
            importer.observations.add(context.observations)
            importer.steps.append(Step(self._test_line, context.observations.hits))

    def _on_test_line(self, line: int) -> None:
        self.line_events += 1
        is_repeat = line in self._lines_followed
        if self.line_events > MAX_LINE_EVENTS:
            self._follower.unfollow()
            self._test_line = REST_OF_LOOP
        elif is_repeat and self._repeated_steps >= MAX_REPEATED_STEPS:
            self._test_line = REST_OF_LOOP
        else:
            if self.flush() and is_repeat:
                self._repeated_steps += 1
            self._test_line = line
            self._lines_followed.add(line)

    def _switched(self) -> None:
        if self._active:
            self._inputs.reported.clear()
            self._inputs.in_test = len(self._contexts) > 1
            if self._has_children:
                self._announce_tests()

    def _announce_tests(self) -> None:
        if self._spool:
            self._spool.announce([context.key for context in self._contexts[1:] if context.key not in ("", IMPORTS)])

    def _note_input(self, kind: str, name: str) -> None:
        observations = self._contexts[-1].observations
        (observations.files if kind == FILE else observations.variables).add(name)

    def _note_gap(self, reason: str) -> None:
        if self._child:
            self._child.send(GAP, reason)
        else:
            self._contexts[-1].observations.unrecorded = reason

    def _context_of_child(self) -> str | None:
        """Return the key of the context that gets the lines of a child started now."""
        if self._child:
            return self._child.context
        if not self._active or self.is_between_tests or not self._contexts[-1].key:
            return None
        self._has_children = True
        self._announce_tests()
        return self._contexts[-1].key

    def _forked(self) -> None:
        """Go on as a child. A fork between tests, as pytest-forked makes, goes on as the test process."""
        if self._active and self._spool and not self.is_between_tests and (key := self._contexts[-1].key):
            self._active = False
            self._follower.unfollow()
            self.recorder.forked()
            self._child = Child(self._spool.folder, key, self.product, self.recorder, self._inputs)
            self._child.start(self.imports)
