"""Asks the user's language model about each unexplained cause, and checks the fix that it proposes."""

import json
import time
from collections.abc import Mapping
from typing import NamedTuple

from sbfl_fed.experiments.ask.check import Verdict, check_patch
from sbfl_fed.experiments.ask.command import NoAnswer, consult
from sbfl_fed.experiments.ask.edits import Refused, apply_edits
from sbfl_fed.experiments.ask.page import cut
from sbfl_fed.experiments.ask.questions import Questions
from sbfl_fed.experiments.ask.reply import Reply, read_reply
from sbfl_fed.experiments.investigation import Investigation
from sbfl_fed.experiments.patches import FileVersions, save_patch, write_patch
from sbfl_fed.project.files import read_files
from sbfl_fed.results import Group, Line, Proposal
from sbfl_fed.runs.findings import Answer
from sbfl_fed.runs.snapshots import texts_of
from sbfl_fed.source.statements import parse_source
from sbfl_fed.wording import first_few, plural, shorten

WAIT_SECONDS = 300.0  # for all of the answers together
MAX_NOTE = 300  # characters
MAX_FAILURES_TOLD = 4
EDITS_BYTES, FAILURE_BYTES = 2_000, 450  # on the second page


class Attempt(NamedTuple):
    reply: Reply
    verdict: Verdict
    patch: str | None = None
    may_improve: bool = False  # the edits were at fault, so asking again is worth it


def ask_model(investigation: Investigation) -> None:
    """Consult the command that the user named, if any. Whatever goes wrong with it costs a note."""
    if investigation.options.ask and not investigation.budget.interrupted:
        _Consultation(investigation, investigation.options.ask).run()


class _Consultation:
    def __init__(self, investigation: Investigation, command: str) -> None:
        self._investigation, self._command = investigation, command
        self._run, self._state = investigation.run, investigation.state
        so_far = self._run._replace(findings=investigation.findings)
        self._questions = Questions(so_far, self._state, investigation.options.tests)
        self._wait_left = WAIT_SECONDS
        self._files_at_start = self._read_project()

    def run(self) -> None:
        investigation, questions = self._investigation, self._questions
        if not questions.groups:
            investigation.notes.append("Your model was not asked: reruns left no cause of kind `code` or `unknown`.")
        for group in questions.groups:
            try:
                attempt = self._attempt(group)
            except NoAnswer as error:
                self._note(f"Your model gave no answer: {error}")
                return
            if attempt.may_improve:
                attempt = self._second_attempt(group, attempt)
            self._keep(group, attempt)
        if questions.left_out:
            remedy = "To choose, use `fedrak why --test`."
            self._note(f"Your model was not asked about {plural(questions.left_out, 'smaller cause')}. {remedy}")

    def _attempt(self, group: Group, ending: str = "") -> Attempt:
        page, budget = self._questions.page(group, ending), self._investigation.budget
        start = time.monotonic()
        try:
            with budget.allowance(self._wait_left):
                if not budget.left:
                    raise NoAnswer("the wait has ended.")
                output = consult(self._command, page, self._state.root, budget)
        finally:
            self._wait_left -= time.monotonic() - start
        return self._check(group, read_reply(output))

    def _second_attempt(self, group: Group, first: Attempt) -> Attempt:
        """Ask once more, with what happened. The first answer stands unless the second has a patch."""
        try:
            second = self._attempt(group, _what_happened(first))
        except NoAnswer as error:
            self._note(f"Your model gave no second answer: {error}")
            return first
        if second.patch is None:
            return first
        return second._replace(reply=second.reply._replace(suspects=second.reply.suspects or first.reply.suspects))

    def _check(self, group: Group, reply: Reply) -> Attempt:
        investigation, run = self._investigation, self._run
        if not reply.edits:
            return Attempt(reply, Verdict(False, "It proposed no edits."))
        try:
            files = apply_edits(reply.edits, run, self._state.root, self._questions.may_quote)
            patch = self._patch(files)
        except Refused as error:
            return Attempt(reply, Verdict(False, f"Its edits were refused: {error}."), may_improve=True)
        if not investigation.engine.setup.confined:
            return Attempt(reply, Verdict(False, "It was not run: a model's edits never run unconfined."), patch)
        ids = {test.id for test in group.tests}
        cases = [case for case in investigation.cases if any(result.id in ids for result in case.results)]
        verdict = check_patch(investigation, cases, files)
        if self._read_project() != self._files_at_start:
            verdict = Verdict(False, "The project was edited in the meantime, so reruns prove nothing.")
        return Attempt(reply, verdict, patch, may_improve=bool(verdict.failures))

    def _patch(self, files: Mapping[str, bytes]) -> str:
        patch = write_patch(FileVersions(name, self._run.sources[name], content) for name, content in files.items())
        if patch is None or self._questions.mask(patch) != patch:
            raise Refused("their patch would quote a secret, or text that is not UTF-8")
        return patch

    def _keep(self, group: Group, attempt: Attempt) -> None:
        reply, verdict, investigation = attempt.reply, attempt.verdict, self._investigation
        suspects = tuple(filter(self._is_statement, reply.suspects))
        if unknown := [f"{file}:{line}" for file, line in reply.suspects if (file, line) not in suspects]:
            self._note(f"Left out of your model's suspects, as no statement of product code: {first_few(unknown, 3)}.")
        patch_file = save_patch(self._state, "proposal", attempt.patch)
        proposal = Proposal(reply.explanation, attempt.patch, verdict.verified, verdict.summary, patch_file)
        answer = Answer(tuple(test.id for test in group.tests), suspects, proposal)
        investigation.findings = investigation.findings._replace(answers=(*investigation.findings.answers, answer))

    def _is_statement(self, place: Line) -> bool:
        source = self._run.sources.get(place.file)
        return source is not None and parse_source(source).at(place.line) is not None

    def _read_project(self) -> dict[str, bytes]:
        """Read the code and the tests, which the user may go on editing during the wait."""
        return read_files(self._state.root, texts_of(self._run))

    def _note(self, text: str) -> None:
        self._investigation.notes.append(shorten(self._questions.mask(text), MAX_NOTE))


def _what_happened(attempt: Attempt) -> str:
    """The end of the second page. A command remembers nothing, so this repeats the edits."""
    edits = cut(json.dumps([edit._asdict() for edit in attempt.reply.edits], ensure_ascii=False), EDITS_BYTES)
    parts = ["\n## Your first fix did not work\n", edits, "", cut(attempt.verdict.summary, FAILURE_BYTES)]
    for test, seen in list(attempt.verdict.failures.items())[:MAX_FAILURES_TOLD]:
        where = f" at line {seen.line}" if seen.line else ""
        details = " != ".join(seen.details)
        parts.append(cut(f"{shorten(test, MAX_NOTE)}: {seen.exception}{where}: {details}", FAILURE_BYTES))
    parts.append("\nThose edits were not kept. Answer again in the same form, with edits to the source above.\n")
    return "\n".join(parts)
