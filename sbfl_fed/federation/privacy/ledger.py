"""The member's own record of which rows and faults have been released. None is released twice."""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.errors import InputError
from sbfl_fed.project.files import read_document, write_document

Marks = NDArray[np.uint64]

FORMAT = 1
MARK = np.dtype("<u8")
NO_MARKS: Marks = np.empty(0, MARK)
MOST_MARKS = 4_000_000  # forgetting one would spend its record again, so a full ledger releases nothing more


def mark_records(identities: Iterable[bytes]) -> Marks:
    """Eight bytes for each record, the same on every machine."""
    return np.frombuffer(b"".join(hashlib.blake2b(identity, digest_size=8).digest() for identity in identities), MARK)


def joined(marks: Marks, more: Marks) -> Marks:
    return np.concatenate([marks, _in_order(more[~np.isin(more, marks)])]) if len(marks) < MOST_MARKS else marks


def _in_order(marks: Marks) -> Marks:
    """Each once, where it first stands."""
    return marks[np.sort(np.unique(marks, return_index=True)[1])]


def encode_marks(marks: Marks) -> str:
    return base64.b64encode(marks.astype(MARK).tobytes()).decode()


def decode_marks(text: str) -> Marks:
    return np.frombuffer(base64.b64decode(text, validate=True), MARK)


@dataclass
class Account:
    """One model's part of the ledger."""

    spent: Marks = field(default_factory=NO_MARKS.copy)  # oldest first
    turns: dict[str, int] = field(default_factory=dict)  # by team: how many of the member's turns `spent` covers
    versions: dict[str, int] = field(default_factory=dict)  # by team: the version that the last release built on
    pending: dict[str, Any] | None = None  # a release that was made and is not yet acknowledged
    presumed: dict[str, Marks] = field(default_factory=dict)  # by team: what another machine may have released
    accounted: dict[str, int] = field(default_factory=dict)  # by team: of the member's records, those known here

    def unspent(self, marks: Marks, team: str) -> NDArray[np.bool_]:
        """`marks` has a column for each record, which is spent if any of its marks is.

        `team` is a server and a member. What was presumed as another member of that server came of a wrong invite.
        """
        server = team.partition("/")[0]
        doubted = (each for other, each in self.presumed.items() if other == team or not other.startswith(f"{server}/"))
        known = np.concatenate([self.spent, *doubted])
        return np.asarray(~np.isin(marks, known).any(axis=0) & (len(known) < MOST_MARKS))

    def spend(self, marks: Marks) -> None:
        self.spent = joined(self.spent, marks)

    def presume(self, marks: Marks, team: str) -> None:
        self.presumed[team] = joined(self.presumed.get(team, NO_MARKS), np.setdiff1d(marks, self.spent))

    def encode(self) -> dict[str, Any]:
        presumed = {team: encode_marks(marks) for team, marks in self.presumed.items()}
        return {**vars(self), "spent": encode_marks(self.spent), "presumed": presumed}

    @classmethod
    def decode(cls, stored: dict[str, Any]) -> "Account":
        presumed = {team: decode_marks(marks) for team, marks in stored["presumed"].items()}
        turns, versions, accounted = (dict(stored[name]) for name in ("turns", "versions", "accounted"))
        return cls(decode_marks(stored["spent"]), turns, versions, stored["pending"], presumed, accounted)


@dataclass
class Ledger:
    path: Path
    accounts: dict[str, Account]

    @classmethod
    def load(cls, path: Path) -> "Ledger":
        if not path.exists():
            return cls(path, {})
        try:
            accounts = {name: Account.decode(each) for name, each in read_document(path, FORMAT)["accounts"].items()}
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged. Restore or delete it.") from error
        return cls(path, accounts)

    def account(self, model: str) -> Account:
        return self.accounts.setdefault(model, Account())

    def save(self) -> None:
        accounts = {model: account.encode() for model, account in self.accounts.items()}
        write_document(self.path, FORMAT, {"accounts": accounts}, private=True)
