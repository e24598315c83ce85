"""Writing files atomically, and reading files that may be missing or from another version."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sbfl_fed.errors import InputError

MAX_FILE_BYTES = 64 << 20


def write_atomically(path: Path, content: bytes | str, *, private: bool = False, durable: bool = True) -> None:
    """Replace `path` in one step, so that readers see the old content or the new.

    `private` means owner-only. `durable` waits until the content is on the disk.
    """
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    if path.exists() and not path.is_file() and not path.is_dir():
        path.write_bytes(data)  # a pipe or device, such as /dev/stdout, must not be replaced
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if private else 0o666)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def read_if_possible(path: Path, limit: int = MAX_FILE_BYTES) -> bytes | None:
    """Read a regular file of at most `limit` bytes. Anything else, a missing or forbidden file too, gives None."""
    try:
        return path.read_bytes() if path.is_file() and path.stat().st_size <= limit else None
    except OSError:
        return None


def read_files(root: Path, names: Iterable[str], limit: int = MAX_FILE_BYTES) -> dict[str, bytes]:
    """Read those of the named files that `read_if_possible` can."""
    contents = {name: read_if_possible(root / name, limit) for name in names}
    return {name: content for name, content in contents.items() if content is not None}


def write_document(path: Path, version: int, fields: Mapping[str, Any], *, private: bool = False) -> None:
    """Store a JSON object with its format version."""
    write_atomically(path, json.dumps({"format": version, **fields}, indent=1) + "\n", private=private)


def read_document(path: Path, version: int) -> dict[str, Any]:
    """Read what `write_document` stored."""
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore or delete it.") from error
    return check_format(document, version, path)


def check_format(document: object, version: int, path: Path) -> dict[str, Any]:
    """Return `document` if this release can read it."""
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise InputError(f"{path} has no format version, so fedrak did not write it. Restore or delete it.")
    if document["format"] > version:
        raise InputError(f"{path} has format {document['format']}, from a newer fedrak. Upgrade fedrak to read it.")
    return document


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    """Raise an error if writing `output` would replace one of the inputs."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input, and writing there would destroy it. Give the output another name.")
