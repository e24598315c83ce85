"""Read-only git plumbing, whose output no user setting changes."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from sbfl_fed.errors import FedrakError, InputError

# Set inside git hooks, where they would point every command at the hook's repository.
REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def git(folder: Path, *arguments: str, lines: Sequence[str] = (), seconds: float | None = None) -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in REDIRECTS}
    # A partial clone would otherwise download what it lacks.
    environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments],
            input="".join(f"{line}\n" for line in lines).encode(),
            env=environment,
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except FileNotFoundError as error:
        raise FedrakError("git is not installed, and it is needed to read a repository's history.") from error
    except subprocess.TimeoutExpired as error:
        raise FedrakError(f"git took more than {seconds} s in {folder}.") from error
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ").rstrip(".")
        raise InputError(
            f"git cannot read the history of {folder} ({cause}). "
            "Give a git repository that has commits. If it is a partial clone, clone it again without --filter."
        )
    return done.stdout


def files_at(folder: Path, commit: str) -> dict[str, str]:
    """The blob of each regular file in the folder, by its path from the top of the repository."""
    listing = git(folder, "ls-tree", "-r", "-z", "--full-name", commit).decode(errors="backslashreplace")
    entries = (entry.partition("\t") for entry in listing.split("\0"))
    return {path: about.split()[2] for about, _, path in entries if about.startswith("100")}


def contents_of(folder: Path, blobs: Sequence[str]) -> list[bytes]:
    output, start, contents = git(folder, "cat-file", "--batch", lines=blobs), 0, []
    for blob in blobs:
        end = output.index(b"\n", start)
        size = output[start:end].split()[-1]
        if not size.isdigit():
            raise InputError(f"the repository at {folder} lacks the object {blob}. Clone it again, without --filter.")
        contents.append(output[end + 1 : end + 1 + int(size)])
        start = end + int(size) + 2
    return contents
