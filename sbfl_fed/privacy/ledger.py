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
MOST_MARKS = 2_000_000  # forgetting one would spend its record again, so a full ledger releases nothing more


def mark_records(identities: Iterable[bytes]) -> Marks:
    """Eight bytes for each record, the same on every machine."""
    return np.frombuffer(b"".join(hashlib.blake2b(identity, digest_size=8).digest() for identity in identities), MARK)


def encode_marks(marks: Marks) -> str:
    return base64.b64encode(marks.astype(MARK).tobytes()).decode()


def decode_marks(text: str) -> Marks:
    return np.frombuffer(base64.b64decode(text, validate=True), MARK)


@dataclass
class Account:
    """One model's part of the ledger."""

    spent: Marks = field(default_factory=lambda: np.empty(0, MARK))  # oldest first
    turns: dict[str, int] = field(default_factory=dict)  # by team: how many of the member's turns `spent` covers
    versions: dict[str, int] = field(default_factory=dict)  # by team: the version that the last release built on
    pending: dict[str, Any] | None = None  # a release that was made and is not yet acknowledged

    def unspent(self, marks: Marks) -> NDArray[np.bool_]:
        return ~np.isin(marks, self.spent) & (len(self.spent) < MOST_MARKS)

    def spend(self, marks: Marks) -> None:
        self.spent = np.concatenate([self.spent, np.unique(marks[self.unspent(marks)])])


@dataclass
class Ledger:
    path: Path
    accounts: dict[str, Account]

    @classmethod
    def load(cls, path: Path) -> "Ledger":
        if not path.exists():
            return cls(path, {})
        try:
            accounts = {
                model: Account(
                    decode_marks(stored["spent"]), dict(stored["turns"]), dict(stored["versions"]), stored["pending"]
                )
                for model, stored in read_document(path, FORMAT)["accounts"].items()
            }
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged. Restore or delete it.") from error
        return cls(path, accounts)

    def account(self, model: str) -> Account:
        return self.accounts.setdefault(model, Account())

    def save(self) -> None:
        accounts = {
            model: {**vars(entry), "spent": encode_marks(entry.spent)} for model, entry in self.accounts.items()
        }
        write_document(self.path, FORMAT, {"accounts": accounts}, private=True)
