"""Puts a set of edits whose undoing cures some tests into a cause, with its patch and its words."""

from collections.abc import Sequence
from enum import IntEnum, auto

from sbfl_fed.experiments.investigation import Investigation
from sbfl_fed.experiments.patches import FileVersions, save_patch, write_patch
from sbfl_fed.experiments.undo.edits import Edit, Edits, Undone
from sbfl_fed.results import Cause, CauseKind
from sbfl_fed.wording import first_few, plural

KINDS: tuple[CauseKind, ...] = ("edit", "test", "data")  # the first that applies names the cause
MAX_PLACES = 3


class Proof(IntEnum):
    """How sure it is that undoing some edits cures a test."""

    HINTED = auto()  # it passed with them undone in the loaded program
    SEEN = auto()  # it passed from a clean state
    VERIFIED = auto()  # repeatedly, beside controls


def cause_of(
    investigation: Investigation, edits: Edits, undone: Undone, tests: int, proof: Proof, *, minimal: bool
) -> Cause:
    chosen = [edit for edit in edits.all if edit in undone]
    files = {edit.file.name: edit.file for edit in chosen}
    patch = None
    if all(file.quotable for file in files.values()):
        # A data file that was added may be untracked, and the text of such a file is never stored.
        versions = [
            FileVersions(name, files[name].new, text, unquoted=files[name].kind == "data")
            for name, text in edits.overlay(undone).items()
        ]
        patch = write_patch(versions, investigation.run.repository_folder or "")
    return Cause(
        kind=next(kind for kind in KINDS if any(file.kind == kind for file in files.values())),
        verified=proof is Proof.VERIFIED,
        summary=_summary(chosen, len(edits.all) - len(chosen), tests, proof, minimal=minimal),
        files=tuple(sorted(files)),
        patch=patch,
        hunks=tuple(filter(None, (edit.hunk() for edit in chosen))),
        patch_file=save_patch(investigation.state, "undo", patch),
    )


def _summary(chosen: Sequence[Edit], others: int, tests: int, proof: Proof, *, minimal: bool) -> str:
    places = list(dict.fromkeys(map(_place, chosen)))
    if len(places) == 1:
        action = _action(chosen[0])
    else:
        action = f"Undoing {plural(len(chosen), 'edit')} together, at {first_few(places, MAX_PLACES)},"
    verified, makes = proof is Proof.VERIFIED, "seems to make" if proof is Proof.HINTED else "makes"
    sentences = [f"{action} {makes} {'the test' if tests == 1 else f'these {tests:,} tests'} pass."]
    if not minimal:
        sentences.append("Time ran out before they were narrowed down.")
    elif others and verified:
        sentences.append(f"{plural(others, 'other edit')} {'was' if others == 1 else 'were'} cleared.")
    if not verified:
        sentences.append("There was no time to confirm that with control runs.")
    return " ".join(sentences)


def _action(edit: Edit) -> str:
    if edit.file.old is None:
        return f"Removing the new file {edit.file.name}"
    if edit.file.new is None:
        return f"Restoring the deleted file {edit.file.name}"
    return f"Undoing the edit {'at' if edit.span else 'to'} {_place(edit)}"


def _place(edit: Edit) -> str:
    hunk = edit.hunk()
    return f"{hunk.file}:{hunk.line}" if hunk else edit.file.name
