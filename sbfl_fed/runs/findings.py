"""What reruns showed about a red run. Experiments write these, and the ranking reads them."""

from typing import NamedTuple

from sbfl_fed.results import Cause, Line, Proposal, Trace
from sbfl_fed.runs.mutation_log import MutationLog


class Conclusion(NamedTuple):
    """The cause that experiments found for some failing tests, which therefore form a group."""

    tests: tuple[str, ...]
    cause: Cause
    edits_cleared: bool = False  # they still fail with every changed file put back


class Answer(NamedTuple):
    """What the user's language model said about some failing tests."""

    tests: tuple[str, ...]
    suspects: tuple[Line, ...]  # likeliest first
    proposal: Proposal


class Findings(NamedTuple):
    conclusions: tuple[Conclusion, ...] = ()
    traces: tuple[Trace, ...] = ()
    mutation: MutationLog = MutationLog()
    answers: tuple[Answer, ...] = ()
    notes: tuple[str, ...] = ()  # on the reruns themselves, such as how long they took

    def beside(self, earlier: "Findings") -> "Findings":
        """Add the earlier conclusions about tests that these say nothing of."""
        tests = {test for conclusion in self.conclusions for test in conclusion.tests}
        others = (conclusion for conclusion in earlier.conclusions if tests.isdisjoint(conclusion.tests))
        return self._replace(conclusions=(*self.conclusions, *others))
