"""Keeps bytecode with probes between runs, in a file of its own beside each module's cached bytecode.

An entry is found by a digest of the instructions that it was made from, so none can be out of date.
"""

from __future__ import annotations

import sys
from _blake2 import blake2b  # what `hashlib` exports, without the cost of loading OpenSSL in every child
from marshal import dumps, loads

from sbfl_fed.project.unpatched import System, read_bytes, write_bytes
from sbfl_fed.recording.bytecode import Insertion, insert_probes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

FORMAT = 1
SUFFIX = f".fedrak{FORMAT}.pyc"  # Python never loads it, and version control ignores it
DIGEST_BYTES = 16


class _FileCache:
    def __init__(self, source: str) -> None:
        self.path = System.modules["_frozen_importlib_external"].cache_from_source(source).removesuffix(".pyc") + SUFFIX
        self.stored: dict[bytes, Insertion] = {}
        self.used: dict[bytes, Insertion] = {}
        content = read_bytes(self.path) or b""
        checksum, entries = content[:DIGEST_BYTES], content[DIGEST_BYTES:]
        if checksum == _digest(entries):
            self.stored = loads(entries)

    def save(self) -> None:
        if self.used.keys() <= self.stored.keys():
            return
        # Unused entries are those of tests that were not run, or of code that has since been edited.
        is_mostly_unused = len(self.stored) > 2 * len(self.used) + 1000
        entries = dumps(self.used if is_mostly_unused else self.stored | self.used)
        draft = f"{self.path}.{System.getpid()}"
        write_bytes(draft, _digest(entries) + entries)
        try:  # noqa: SIM105 (contextlib is not imported in a bare interpreter)
            System.replace(draft, self.path)
        except OSError:
            pass  # there is no folder for cached bytecode, or it is read-only


class ProbeCache:
    def __init__(self) -> None:
        self._files: dict[str, _FileCache] = {}

    def insertion(self, code: CodeType) -> Insertion:
        """Return what `insert_probes` gives for this code."""
        filename = code.co_filename
        if filename not in self._files:
            self._files[filename] = _FileCache(filename)
        cache = self._files[filename]
        shape = f"{len(code.co_consts)} {code.co_flags} {len(code.co_linetable)} {len(code.co_exceptiontable)} "
        key = _digest(shape.encode() + code.co_linetable + code.co_exceptiontable + code.co_code)
        if key not in cache.used:
            cache.used[key] = cache.stored.get(key) or insert_probes(code)
        return cache.used[key]

    def save(self) -> None:
        for filename, cache in self._files.items():
            if not sys.dont_write_bytecode and System.path.isabs(filename):
                cache.save()
        self._files.clear()


def _digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=DIGEST_BYTES).digest()
