"""Text as the words that its identifiers are made of."""

import keyword
import re
from functools import lru_cache

IDENTIFIER = re.compile(r"[^\W\d]\w*")
ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")  # differs between runs, and its letters are no words
PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
ENDING = re.compile(r"(?<=...)(?:ing|ed|es|e|(?<!s)s)$")
STRING = re.compile(r"""\"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'""")
COMMON = "self cls test tests py pytest the to of an be it does do should when where mark parametrize"
FILLER = frozenset([*(word.lower() for word in keyword.kwlist if word != "None"), *COMMON.split()])


@lru_cache(maxsize=100_000)
def identifier_words(identifier: str) -> tuple[str, ...]:
    """Split a name into word stems, so that `parseHTTPHeaders` and `parsing_http_header` give the same."""
    parts = (part.lower() for part in PART.findall(identifier))
    return tuple(ENDING.sub("", part) for part in parts if len(part) > 1 and part not in FILLER)


@lru_cache(maxsize=20_000)  # groups of failures share most of their suspects
def words_in(text: str) -> frozenset[str]:
    return frozenset(
        word for identifier in IDENTIFIER.findall(ADDRESS.sub("", text)) for word in identifier_words(identifier)
    )


def strings_in(text: str) -> set[str]:
    """The contents of the one-line string literals."""
    return {double or single for double, single in STRING.findall(text)} - {""}


def spelling(stem: str, text: str) -> str:
    """The first word of `text` with this stem."""
    parts = (match[0].lower() for match in PART.finditer(text))
    return next((part for part in parts if ENDING.sub("", part) == stem), stem)
