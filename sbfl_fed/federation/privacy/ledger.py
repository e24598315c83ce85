"""The privacy ledger: whether this machine sends a model's records, and which of them may still be released.

A record starts to wait when it is first seen, and stops when it is released. Nothing makes it wait a second time.
"""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, PlainSerializer, PlainValidator

from sbfl_fed.errors import InputError
from sbfl_fed.federation.protocol import new_turn, numbered_turn
from sbfl_fed.project.files import read_document, write_document

Marks = NDArray[np.uint64]
Chosen = NDArray[np.bool_]

FORMAT = 2
MARK = np.dtype("<u8")
NO_MARKS: Marks = np.empty(0, MARK)
MOST_MARKS = 4_000_000  # a forgotten record could be released again, so a full ledger admits no more


def mark_records(identities: Iterable[bytes]) -> Marks:
    """Hashes each record's identity to eight bytes, the same on every machine."""
    return np.frombuffer(b"".join(hashlib.blake2b(identity, digest_size=8).digest() for identity in identities), MARK)


def encode_marks(marks: Marks) -> str:
    return base64.b64encode(marks.astype(MARK).tobytes()).decode()


def decode_marks(text: str) -> Marks:
    return np.frombuffer(base64.b64decode(text, validate=True), MARK)


StoredMarks = Annotated[Marks, PlainValidator(decode_marks), PlainSerializer(encode_marks)]


@dataclass(frozen=True)
class Identities:
    """The marks by which records are recognised. Each array has one column for each record."""

    names: Marks  # a row for each name that a record has had; the first is its own mark
    features: Marks  # a row for each thing that a renamed record would keep, such as its metrics
    named: Chosen  # false where the "name" is only a hash of the record's values

    @classmethod
    def by_name(cls, *names: Marks) -> "Identities":
        count = len(names[0])
        return cls(np.array(names), np.empty((0, count), MARK), np.ones(count, np.bool_))

    @property
    def marks(self) -> Marks:
        return np.asarray(self.names[0])

    def take(self, records: NDArray[np.intp]) -> "Identities":
        return Identities(self.names[:, records], self.features[:, records], self.named[records])


class Account(BaseModel):
    """One model's part of the ledger."""

    sends: bool = False  # whether this machine is the member's sender
    teams: list[str] = []  # each "server/member" as whose sender it has acted
    turns: list[str] = []  # the ids of the member's turns that this ledger accounts for, oldest first
    catching_up: bool = False  # it took over, and may lack records that the last sender had
    known: StoredMarks = NO_MARKS  # every name of every record seen
    waiting: StoredMarks = NO_MARKS  # the records that may still be released
    features: StoredMarks = NO_MARKS  # the latest features of the known records
    feature_owners: StoredMarks = NO_MARKS  # for each of `features`, the mark of its record
    threshold_noise: dict[str, int] = {}  # for the "update" and the "gain" that records are waiting for
    threshold_epsilon: float | None = None  # at which that noise was drawn
    unnoised_version: int | None = None  # the version that the last update without privacy built on
    pending: dict[str, Any] | None = None  # a turn that the server has not yet acknowledged

    def recognises(self, identities: Identities) -> Chosen:
        """Which records were seen before: under one of their names, or with the features of one whose name is gone."""
        gone = ~np.isin(self.feature_owners, identities.names)
        by_name = np.isin(identities.names, self.known).any(axis=0)
        by_feature = np.isin(identities.features, np.concatenate([self.known, self.features[gone]])).any(axis=0)
        return np.asarray(by_name | by_feature)

    def admit(self, identities: Identities) -> None:
        """Lets the records that were never seen wait for a release."""
        if len(self.known) >= MOST_MARKS:
            return
        new = ~self.recognises(identities)
        if len(self.known):  # from now on, a new row without a name could be an old one with new values
            new &= identities.named
        self.waiting = np.union1d(self.waiting, identities.marks[new])
        self.remember(identities)

    def remember(self, identities: Identities) -> None:
        """Makes these records known. Those that are not waiting by now will never be released."""
        self.known = np.union1d(self.known, identities.names)
        absent = ~np.isin(self.feature_owners, identities.marks)
        owners = np.tile(identities.marks, len(identities.features))
        self.features = np.concatenate([self.features[absent], identities.features.ravel()])
        self.feature_owners = np.concatenate([self.feature_owners[absent], owners])

    def spend(self, marks: Marks) -> None:
        self.waiting = np.setdiff1d(self.waiting, marks)

    def write_off_waiting(self) -> None:
        self.waiting = NO_MARKS
        self.threshold_noise = {}

    def accounts_for(self, server_turns: Sequence[str]) -> bool:
        """Whether this ledger knows of the last turn that the server does. It may know of later ones."""
        return not server_turns or server_turns[-1] in self.turns

    def stop_sending(self) -> None:
        self.sends = False
        self.pending = None
        self.write_off_waiting()


def upgrade_account(model: str, old: dict[str, Any]) -> Account:
    """Converts an account of format 1. It stays the sender only if it never had to guess at another's releases."""
    turns_taken = max(old["turns"].values(), default=0)
    account = Account(teams=list(old["turns"]), sends=len(old["turns"]) == 1 and not old["presumed"])
    account.known = np.unique(
        np.concatenate([decode_marks(text) for text in (old["spent"], *old["presumed"].values())])
    )
    account.turns = [numbered_turn(model, number) for number in range(1, turns_taken + 1)]
    pending = old["pending"]
    # An update whose turn was never granted did not leave, and its records are not among the spent ones.
    if account.sends and pending and pending["claim"]["turn"] < turns_taken:
        account.turns.append(pending["claim"]["id"])
        account.pending = {
            "team": pending["team"],
            "turn": pending["claim"]["id"],
            "update": pending["update"],
            "records": pending["records"],
        }
    if turns_taken or old["presumed"]:
        # The server lacks this turn, so a sender claims one at once. Of two that qualify, the second then stops.
        account.turns.append(new_turn())
    return account


@dataclass
class Ledger:
    path: Path
    accounts: dict[str, Account]

    @classmethod
    def load(cls, path: Path) -> "Ledger":
        if not path.exists():
            return cls(path, {})
        document = read_document(path, FORMAT)
        try:
            stored = document["accounts"].items()
            if document["format"] == 1:
                return cls(path, {model: upgrade_account(model, account) for model, account in stored})
            if any(account.keys() != Account.model_fields.keys() for _, account in stored):
                raise KeyError("an account lacks a field")  # its default would forget what was spent
            return cls(path, {model: Account.model_validate(account) for model, account in stored})
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged. Restore or delete it.") from error

    def account(self, model: str) -> Account:
        return self.accounts.setdefault(model, Account())

    @property
    def shows_a_turn(self) -> bool:
        return any(account.turns for account in self.accounts.values())

    def save(self) -> None:
        accounts = {model: account.model_dump() for model, account in self.accounts.items()}
        write_document(self.path, FORMAT, {"accounts": accounts}, private=True)
