"""Reads a language model's reply, which is untrusted and may be anything."""

import json
import posixpath
import re
from typing import Any, NamedTuple

from sbfl_fed.experiments.ask.command import NoAnswer
from sbfl_fed.results import Line

FIELDS = frozenset(["suspects", "explanation", "edits"])
OBJECT_START = re.compile(r'\{\s*"')
MAX_STARTS = 500  # that are tried, from the end of a reply
MAX_SUSPECTS = 10
MAX_EXPLANATION = 4_000  # characters


class Edit(NamedTuple):
    file: str
    old: str
    new: str


class Reply(NamedTuple):
    suspects: tuple[Line, ...]  # 0 stands for a line that is not a number
    explanation: str
    edits: tuple[Edit, ...]  # a malformed one has no `old`


def read_reply(text: str) -> Reply:
    """Take the last answer in the text, since a model that thinks aloud drafts others first."""
    fields = _last_answer(text)
    reply = Reply(
        tuple(map(_suspect, _objects(fields.get("suspects"))[:MAX_SUSPECTS])),
        _text(fields.get("explanation"))[:MAX_EXPLANATION],
        tuple(map(_edit, _objects(fields.get("edits")))),
    )
    if not any(reply):
        raise NoAnswer("its reply holds no JSON object with suspects, an explanation or edits.")
    return reply


def _last_answer(text: str) -> dict[str, Any]:
    decoder = json.JSONDecoder(strict=False)  # models often leave line breaks in strings
    answer: dict[str, Any] = {}
    end = 0
    for start in [match.start() for match in OBJECT_START.finditer(text)][-MAX_STARTS:]:
        if start < end:
            continue
        try:
            found, found_end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        if not FIELDS.isdisjoint(found):
            answer, end = found, found_end
    return answer


def _suspect(fields: dict[str, Any]) -> Line:
    line = str(fields.get("line"))
    return Line(_path(fields.get("file")), int(line) if re.fullmatch("[0-9]{1,9}", line) else 0)


def _edit(fields: dict[str, Any]) -> Edit:
    old = _text(fields.get("old")) if isinstance(fields.get("new"), str) else ""
    return Edit(_path(fields.get("file")), old, _text(fields.get("new")))


def _objects(value: object) -> list[dict[str, Any]]:
    return [item if isinstance(item, dict) else {} for item in value] if isinstance(value, list) else []


def _path(value: object) -> str:
    return posixpath.normpath(_text(value).replace("\\", "/"))


def _text(value: object) -> str:
    """A string that can be stored and printed, which JSON's lone surrogates cannot."""
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else ""
