"""Which causes of a run are asked about, and the exact text that leaves for each."""

from collections.abc import Collection

from sbfl_fed.experiments.ask.listing import size
from sbfl_fed.experiments.ask.page import Page
from sbfl_fed.localize import localize
from sbfl_fed.project.checkout import Checkout
from sbfl_fed.project.state import State
from sbfl_fed.ranking.weights import weights_or_shipped
from sbfl_fed.results import Group
from sbfl_fed.runs.history import History
from sbfl_fed.runs.run import Run
from sbfl_fed.runs.snapshots import texts_of
from sbfl_fed.spectra.importers.loaded import Loaded

MAX_BYTES = 24_000
MAX_CAUSES = 3


class Questions:
    """`--ask` and the `prompt` report both take their pages from here."""

    def __init__(self, run: Run, state: State, tests: Collection[str] = ()) -> None:
        """`tests` limits the failing tests that count. Neither `--formula` nor an earlier answer changes a page."""
        self._history, self._checkout = History(state), Checkout(state.root, texts_of(run))
        self._run = self._history.conceal(run._replace(findings=run.findings._replace(answers=())))
        weights, _ = weights_or_shipped(state)
        self._ranking = localize(Loaded(self._run, state.root), "fedrak", tests, weights)
        concluded = {test for conclusion in run.findings.conclusions for test in conclusion.tests}
        # Without a conclusion, a cause's kind is only a guess.
        unexplained = [
            group
            for group in self._ranking.groups
            if group.cause.kind in ("code", "unknown") or group.tests[0].id not in concluded
        ]
        self.groups = unexplained[:MAX_CAUSES]
        self.left_out = len(unexplained) - len(self.groups)

    def page(self, group: Group, ending: str = "") -> str:
        """Write a cause's page, followed by `ending`, without secrets and in at most `MAX_BYTES`."""
        page, limit = self.draft(group), MAX_BYTES - size(ending)
        # A mask may be longer than what it hides.
        while (excess := size(text := self.mask(page.text(limit) + ending)) - MAX_BYTES) > 0 and limit > 0:
            limit -= max(excess, MAX_BYTES // 50)
        return text.encode("utf-8", "backslashreplace")[:MAX_BYTES].decode(errors="ignore")

    def draft(self, group: Group) -> Page:
        return Page(self._run, self._ranking, group, self.may_quote)

    def may_quote(self, file: str) -> bool:
        """Whether a file's text may leave: git does not ignore it, and it holds no known secret."""
        return file not in self._run.withheld and not self._checkout.ignores(file)

    def mask(self, text: str) -> str:
        """Hide secrets in any text as in the run's own notes, which includes the values in ignored files."""
        return self._history.conceal(self._run._replace(notes=[text])).notes[0]
