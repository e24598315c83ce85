"""Keeps secrets out of what is stored or written: the values of secret-looking variables, in whole or in part."""

import json
import os
import re
from binascii import b2a_base64
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from urllib.parse import quote, unquote

MASK = "<secret>"
NAMED_MASK = r"<secret:(\w+)(:escaped)?>"
SECRET_PARTS = (  # anywhere in a name
    "secret",
    "token",
    "passw",
    "passphrase",
    "credential",
    "apikey",
    "accesskey",
    "privatekey",
    "cookie",
    "webhook",
    "authoriz",
    "connection_string",
    "connectionstring",
)
SECRET_WORDS = {"key", "keys", "pass", "pw", "pat", "auth", "dsn", "salt", "jwt", "bearer", "signature", "creds"}
HARMLESS_ENDINGS = ("_file", "_path", "_dir", "_sock", "_user", "_username", "_type", "_backend", "_model", "_enabled")
PASSWORD_LABELS = ("password=", "pwd=", "token=", "secret=", "key=", "sig=")
PASSWORD_IN_VALUE = rf"(?i)://[^/\s:@]*:([^/\s]+)@|://([^/\s:@]{{16,}})@|(?:{'|'.join(PASSWORD_LABELS)})([^;&\s]+)"
PIECE = 8  # so many characters in a row from a secret are masked wherever they stand
SHORTEST_STUB = 3  # and so many beside the dots with which pytest shortens a value
UNMISTAKABLE = 12  # a shorter secret, such as `postgres`, may stand in a file for other reasons


class Secrets:
    """Some secret values, by name."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = {name: value for name, value in values.items() if _is_long_enough(value)}

    def __bool__(self) -> bool:
        return bool(self._values)

    def mask(self, text: str) -> str:
        """Replace each secret, also where it was escaped, encoded or cut short."""
        if not self._values:
            return text
        spans = sorted([*self._whole_spans(text), *self._piece_spans(text), *self._stub_spans(text)])
        parts: list[str] = []
        shown_from = 0
        for start, end in spans:
            if start > shown_from or not parts:
                parts += [text[shown_from:start], MASK]
            shown_from = max(shown_from, end)
        return "".join(parts) + text[shown_from:]

    def mask_reversibly(self, text: str) -> str:
        """Replace each whole secret by its name, so that `unmask` can put it back."""
        for name, value in sorted(self._values.items(), key=lambda item: -len(item[1])):
            if value in text:
                text = re.sub(_pattern(value), f"<secret:{name}>", text)
        return text

    def mask_test_id(self, test: str) -> str:
        """Mask the parameters in a test's id reversibly. pytest writes them with backslash escapes."""
        name = re.split(r"\[| \(", test, maxsplit=1)[0]
        parameters = self.mask_reversibly(test.removeprefix(name))
        for secret, value in self._values.items():
            if (escaped := _as_in_test_id(value)) != value:
                parameters = parameters.replace(escaped, f"<secret:{secret}:escaped>")
        return name + parameters

    def occur_in(self, text: str) -> bool:
        """Say quickly whether a text holds a whole secret, as it is or as a test's id spells it."""
        return any(value in text or _as_in_test_id(value) in text for value in self._values.values())

    def written_in(self, code: bytes) -> bool:
        """Say whether a file holds one of the secrets that are too long to be there by chance."""
        return any(len(value) >= UNMISTAKABLE and os.fsencode(value) in code for value in self._values.values())

    def unmask(self, text: str) -> str:
        """Undo `mask_reversibly`. The mask of a secret that is not among these stays."""

        def restore(match: re.Match[str]) -> str:
            if match[1] not in self._values:
                return match[0]
            return _as_in_test_id(self._values[match[1]]) if match[2] else self._values[match[1]]

        return re.sub(NAMED_MASK, restore, text) if "<secret:" in text else text

    @cached_property
    def _spellings(self) -> set[str]:
        return {spelling for value in self._values.values() for spelling in _spellings(value)}

    @cached_property
    def _pieces(self) -> set[str]:
        return {each[start : start + PIECE] for each in self._spellings for start in range(len(each) - PIECE + 1)}

    def _whole_spans(self, text: str) -> Iterator[tuple[int, int]]:
        for spelling in self._spellings:
            if len(spelling) < PIECE and spelling in text:
                yield from (match.span() for match in re.finditer(_pattern(spelling), text))

    def _piece_spans(self, text: str) -> Iterator[tuple[int, int]]:
        pieces = self._pieces
        return ((at, at + PIECE) for at in range(len(text) - PIECE + 1) if text[at : at + PIECE] in pieces)

    def _stub_spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Find the start of a secret before `...`, and its end after."""
        for dots in re.finditer(r"\.\.\.|…", text):
            start, end = dots.span()
            for spelling in self._spellings:
                for length in range(SHORTEST_STUB, PIECE):
                    if text.endswith(spelling[:length], 0, start):
                        yield start - len(spelling[:length]), start
                    if text.startswith(spelling[-length:], end):
                        yield end, end + len(spelling[-length:])


def secret_values(settings: Mapping[str, str]) -> dict[str, str]:
    """Pick the secrets from named values: all of one with a secret-looking name, or the password inside a URL."""
    found = {}
    for name, value in settings.items():
        if _looks_secret(name):
            found[name] = value.strip()
        may_hold_one = "@" in value or any(word in value.lower() for word in PASSWORD_LABELS)
        if may_hold_one and (inside := re.search(PASSWORD_IN_VALUE, value)):
            found[f"{name}_PASSWORD" if name in found else name] = inside[inside.lastindex or 0]
    return {re.sub(r"\W", "_", name): value for name, value in found.items()}


def mask(text: str) -> str:
    """Hide the secrets of the present environment. Mask a text before cutting it short."""
    return _secrets_of(tuple(os.environ.items())).mask(text)


def mask_reversibly(text: str) -> str:
    """Hide the secrets of the present environment in an argument, in a way that `unmask` undoes."""
    return _secrets_of(tuple(os.environ.items())).mask_reversibly(text)


def mask_test_id(test: str) -> str:
    """Give the id under which a saved run knows one of pytest's tests."""
    return _secrets_of(tuple(os.environ.items())).mask_test_id(test)


def unmask(text: str) -> str:
    """Restore a stored argument or test id from the present environment. Never store or print the result."""
    return _secrets_of(tuple(os.environ.items())).unmask(text) if "<secret:" in text else text


@lru_cache(maxsize=1)
def _secrets_of(environment: tuple[tuple[str, str], ...]) -> Secrets:
    return Secrets(secret_values(dict(environment)))


def _looks_secret(name: str) -> bool:
    """Judge a name. Every run does this, and compiling patterns would cost more than the judging."""
    name = name.lower().replace("-", "_").replace(".", "_")
    if name == "oldpwd" or name.startswith("git_config_key") or name.endswith(HARMLESS_ENDINGS):
        return False
    words = {word.rstrip("0123456789") for word in name.split("_")}
    has_part = any(part in name.replace("tokeniz", "") for part in SECRET_PARTS)
    return has_part or "pwd" in name[1:] or not SECRET_WORDS.isdisjoint(words)


def _is_long_enough(value: str) -> bool:
    """Whether a value can be told from ordinary text. Switches such as `true` and `1` cannot."""
    return len(value) >= 6 or (len(value) >= 4 and not value.isalpha() and not value.isdigit())


def _as_in_test_id(value: str) -> str:
    return value.encode("unicode_escape").decode()


def _pattern(value: str) -> str:
    """Match a value. A short one counts only as a word of its own."""
    return re.escape(value) if len(value) >= PIECE else rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"


def _spellings(value: str) -> set[str]:
    """List the ways in which a message may spell a value."""
    raw = value.encode("utf-8", "backslashreplace")
    escaped = {value, repr(value)[1:-1], ascii(value)[1:-1], repr(raw)[2:-1], json.dumps(value)[1:-1]}
    escaped |= {repr(f'"{each}')[2:-1] for each in escaped}  # a repr inside a repr, or among both kinds of quote
    # Base64, as in an Authorization header, spells a value in one of three ways, by its offset.
    encoded = {b2a_base64(raw[offset:], newline=False).decode().rstrip("=")[:-1] for offset in range(3)}
    return escaped | {quote(raw, safe=""), unquote(value)} | {each for each in encoded if len(each) >= PIECE}
