"""Takes secrets out of a run before it is stored or reported: ignored files' text, and secret values in messages."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar, cast

from sbfl_fed.project.checkout import Checkout
from sbfl_fed.project.digests import DigestKey
from sbfl_fed.project.files import read_files
from sbfl_fed.project.secrets import PIECE, Secrets, secret_values
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.runs.snapshots import MAX_TEXT_BYTES, inputs_of, texts_of

SETTING = r"""(?m)(?:^[ \t]*(?:export )?|["'])([\w.-]+)["']?\]?[ \t]*(?:: *\w+ *=|[=:])[ \t]*(?:[bru]?"([^"\n]+)"|[bru]?'([^'\n]+)'|([^\s"'(\[{]+)[ \t\r]*$)"""  # noqa: E501
STRING = r"""(["'])((?:(?!\1).)*)\1"""
LIKE_A_PASSWORD = r"(?=.*\d)(?=.*[^\W\d])\S+"
WITHHELD = "<withheld>"
FREE_TEXT = {
    "Findings": ("notes",),
    "Cause": ("summary",),
    "Hunk": ("removed", "added"),
    "Value": ("expression", "failing", "passing"),
    "Proposal": ("explanation", "check"),
    "Lead": ("before", "after"),
    "MutantResult": ("change",),
}
Record = TypeVar("Record")


def withhold_files(run: Run, checkout: Checkout, key: DigestKey, secrets: Secrets, earlier: Run | None) -> Run:
    """Replace by its outline the text of each file that git ignores, or that holds a secret variable's value."""
    assert run.snapshot
    texts = texts_of(run)
    withheld = sorted(name for name, text in texts.items() if checkout.ignores(name) or secrets.written_in(text))
    if not withheld:
        return run
    digests = {name: key.of_file(checkout.root / name) for name in withheld}
    # A green run takes unchanged files' outlines from the last run, since parsing is what costs.
    outlines = {} if run.failing or not earlier else _unchanged_outlines(earlier, digests)
    if missing := [name for name in withheld if name not in outlines]:
        from sbfl_fed.runs.outlines import outline

        public = [text for name, text in texts.items() if name not in digests]
        outlines |= {name: outline(texts[name], key, public) if name.endswith(".py") else b"" for name in missing}

    def outlined(files: Mapping[str, bytes]) -> dict[str, bytes]:
        return {name: outlines.get(name, text) for name, text in files.items()}

    return run._replace(
        sources=outlined(run.sources),
        test_sources=outlined(run.test_sources),
        withheld=withheld,
        snapshot=run.snapshot._replace(texts=outlined(run.snapshot.texts), files={**run.snapshot.files, **digests}),
    )


def mask_names(run: Run, secrets: Secrets) -> Run:
    """Mask test ids and pytest's arguments, in the way that `secrets.unmask` undoes."""
    if not secrets:
        return run
    if invocation := run.invocation:
        arguments = tuple(map(secrets.mask_reversibly, invocation.arguments))
        run = run._replace(invocation=invocation._replace(arguments=arguments))
    parameters = "\n".join(
        result.id.partition("[")[2] or result.id.removeprefix(result.node_id) for result in run.results
    )
    if not secrets.occur_in(parameters):
        return run
    masked = secrets.mask_test_id
    results = [result._replace(id=masked(result.id), parent=masked(result.parent)) for result in run.results]
    return run._replace(results=results, order=[list(map(masked, tests)) for tests in run.order])


def mask_texts(run: Run, checkout: Checkout, environment: Mapping[str, str]) -> Run:
    """Mask the messages, notes, edits and findings of a red run."""
    mask = _masker(run, checkout, environment)
    return run._replace(
        results=[_mask_message(result, mask) for result in run.results],
        notes=[mask(note) for note in run.notes],
        hunks=[_mask_record(hunk, mask) for hunk in run.hunks],
        findings=_mask_record(run.findings, mask),
    )


def _unchanged_outlines(earlier: Run, digests: Mapping[str, str]) -> dict[str, bytes]:
    known = earlier.snapshot.files if earlier.snapshot else {}
    texts = texts_of(earlier)
    return {name: texts[name] for name in earlier.withheld if name in digests and known.get(name) == digests[name]}


def _masker(run: Run, checkout: Checkout, environment: Mapping[str, str]) -> Callable[[str], str]:
    """Make the function that masks secret variables, and what a message could quote from ignored files."""
    opened = [name for name in inputs_of(run).files if checkout.ignores(name)]
    contents = read_files(checkout.root, [*run.withheld, *opened], MAX_TEXT_BYTES)
    ignored = {name: contents.get(name, b"").decode(errors="replace") for name in (*run.withheld, *opened)}
    public = b"\n".join(text for name, text in texts_of(run).items() if name not in ignored).decode(errors="replace")
    values = list(secret_values(environment).values())
    for text in ignored.values():
        for name, *spellings in re.findall(SETTING, text):
            values += [each for each in secret_values({name: "".join(spellings)}).values() if each not in public]
    # pytest shows the values in a failed assertion, which may be a withheld file's strings.
    strings = {text for name in run.withheld for _, text in re.findall(STRING, ignored[name])}
    strings = {text for text in strings if len(text) >= PIECE and text not in public}
    values += [text for text in strings if re.fullmatch(LIKE_A_PASSWORD, text)]
    secrets = Secrets({str(number): value for number, value in enumerate(values)})
    lines = {line.strip() for name in run.withheld for line in ignored[name].splitlines()}
    masked: dict[str, str] = {}

    def mask(text: str) -> str:
        if text not in masked:
            masked[text] = _without_strings(secrets.mask(_without_lines(text, lines)), strings)
        return masked[text]

    return mask


def _without_lines(text: str, withheld_lines: Collection[str]) -> str:
    """Drop whole lines of withheld files, which a syntax error or a traceback quotes."""
    if not withheld_lines:
        return text
    lines = [(line, line.removeprefix("E ").lstrip("> ").strip()) for line in text.split("\n")]
    return "\n".join(
        line.replace(code, WITHHELD) if len(code) > 8 and code in withheld_lines else line for line, code in lines
    )


def _without_strings(text: str, strings: Collection[str]) -> str:
    for string in sorted((string for string in strings if string in text), key=len, reverse=True):
        text = text.replace(string, WITHHELD)
    return text


def _mask_message(result: Result, mask: Callable[[str], str]) -> Result:
    if result.failure is None:
        return result
    return result._replace(failure=result.failure._replace(message=mask(result.failure.message)))


def _mask_record(record: Record, mask: Callable[[str], str], is_text: bool = False) -> Record:
    """Mask the free text in nested records. Names of files and tests stay, and a patch with a secret is dropped."""
    value: Any = record
    if isinstance(value, str) and is_text:
        value = mask(value)
    elif hasattr(value, "_fields"):
        text_fields = FREE_TEXT.get(type(value).__name__, ())
        fields = {name: _mask_record(part, mask, name in text_fields) for name, part in value._asdict().items()}
        if fields.get("patch") and mask(fields["patch"]) != fields["patch"]:
            fields["patch"] = None
        value = type(value)(**fields)
    elif isinstance(value, tuple | list):
        value = type(value)(_mask_record(part, mask, is_text) for part in value)
    return cast(Record, value)
