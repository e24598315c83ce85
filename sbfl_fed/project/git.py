"""Read-only git plumbing, whose output no user setting changes."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from sbfl_fed.errors import InputError

# Hooks and editors set these. They would point a command at another repository, or change what a path matches.
REDIRECTS = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
)
# A partial clone would otherwise download what it lacks, and the reasons below are recognised in English.
FIXED = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
PARTIAL_CLONE = "It is a partial clone that lacks old files. Clone it again, without --filter."


class GitError(InputError):
    """git could not answer. The message gives its reason, and the remedy."""


def git(folder: Path, *arguments: str, lines: Sequence[str] = (), seconds: float | None = None) -> bytes:
    """Run a git command in a folder, with `lines` as its input, and return its output."""
    environment = {name: value for name, value in os.environ.items() if name not in REDIRECTS}
    if folder == detached_work_tree():
        environment |= {"GIT_DIR": os.path.abspath(os.environ["GIT_DIR"]), "GIT_WORK_TREE": str(folder)}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments],
            input="".join(f"{line}\n" for line in lines).encode(),
            env=environment | FIXED,
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except OSError as error:
        cause = "is not installed" if isinstance(error, FileNotFoundError) else f"cannot be started ({error})"
        raise GitError(f"git {cause}, and it is needed to read a repository's history.") from error
    except subprocess.TimeoutExpired as error:
        raise GitError(f"git took more than {seconds} s in {folder}.") from error
    if done.returncode:
        raise GitError(_refusal(folder, done.stderr.decode(errors="replace").strip()))
    return done.stdout


def detached_work_tree() -> Path | None:
    """Find a work tree without `.git`, whose repository only GIT_DIR names, as in a hook that deploys."""
    if not (os.environ.get("GIT_DIR") and os.environ.get("GIT_WORK_TREE")):
        return None
    tree = Path(os.path.realpath(os.environ["GIT_WORK_TREE"]))
    return None if (tree / ".git").exists() else tree


def _refusal(folder: Path, message: str) -> str:
    """Word git's own reason, with the remedy that fits it."""
    lines = message.splitlines() or ["it gave no reason"]
    cause = next((line for line in lines if line.startswith("fatal: ")), lines[0]).removeprefix("fatal: ").rstrip(".")
    if "safe.directory" in message:
        top = cause.partition("'")[2].removesuffix("'") or str(folder)
        remedy = f"If you trust its owner, run `git config --global --add safe.directory {shlex.quote(top)}`."
    elif any(sign in message for sign in ("promisor", "lazy fetch", "transport '")):
        cause, remedy = "an object is missing", PARTIAL_CLONE
    else:
        remedy = "Give a git repository that has commits."
    return f"git cannot read the history of {folder} ({cause}). {remedy}"


def files_at(folder: Path, commit: str) -> dict[str, str]:
    """Give the blob of each regular file in the folder, by its path from the top of the repository."""
    listing = git(folder, "ls-tree", "-r", "-z", "--full-name", commit).decode(errors="backslashreplace")
    entries = (entry.partition("\t") for entry in listing.split("\0"))
    return {path: about.split()[2] for about, _, path in entries if about.startswith("100")}


def contents_of(folder: Path, blobs: Sequence[str]) -> list[bytes]:
    """Read blobs, all with one command."""
    output = git(folder, "cat-file", "--batch", lines=blobs)
    contents, start = [], 0
    for blob in blobs:
        end = output.index(b"\n", start)
        size = output[start:end].split()[-1]
        if not size.isdigit():
            raise GitError(f"the repository at {folder} lacks the object {blob}. {PARTIAL_CLONE}")
        contents.append(output[end + 1 : end + 1 + int(size)])
        start = end + int(size) + 2
    return contents
