"""Keyed digests. They show that a value or file has changed, and without the key they confirm no guess at it."""

import os
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from stat import S_ISREG

from sbfl_fed.errors import InputError
from sbfl_fed.project.files import read_document, write_document
from sbfl_fed.project.state import State

FORMAT = 1
MAX_READ_BYTES = 4 << 20  # a larger file is known by its size and time alone
MISSING = ""
BY_TIME = "@"


class DigestKey:
    """A project's key, which is made on first use."""

    def __init__(self, state: State) -> None:
        try:
            self._key = bytes.fromhex(read_document(state.digest_key, FORMAT)["key"])[:32]
        except (OSError, InputError, LookupError, TypeError, ValueError):
            self._key = os.urandom(32)
            with suppress(OSError):  # then the run cannot be saved either
                state.create()
                write_document(state.digest_key, FORMAT, {"key": self._key.hex()}, private=True)
        self.id = self.digest(b"the key's own name")

    def digest(self, content: bytes) -> str:
        return blake2b(content, key=self._key, digest_size=8).hexdigest()

    def of_variable(self, name: str, value: str | None) -> str:
        """Digest a value with its name, so that two variables with one value do not show it."""
        return MISSING if value is None else self.digest(f"{name}={value}".encode("utf-8", "backslashreplace"))

    def of_file(self, path: Path, *, by_time: bool = False) -> str:
        """Digest a file's content or, more cheaply, note its size and time."""
        try:
            status = path.stat()
            if not S_ISREG(status.st_mode):  # reading a pipe could wait for ever
                return BY_TIME
            if by_time or status.st_size > MAX_READ_BYTES:
                return f"{BY_TIME}{status.st_size}:{status.st_mtime_ns}"
            return self.digest(path.read_bytes())
        except (OSError, ValueError):
            return MISSING

    def still_matches(self, path: Path, digest: str) -> bool:
        """Say whether a file is as it was when `of_file` gave this digest."""
        return self.of_file(path, by_time=digest.startswith(BY_TIME)) == digest

    def describes(self, content: bytes, digest: str) -> bool:
        """Say whether this is the content that `of_file` saw."""
        if len(content) > MAX_READ_BYTES:
            return digest.startswith(f"{BY_TIME}{len(content)}:")
        return self.digest(content) == digest
