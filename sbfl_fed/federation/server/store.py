"""The server's one SQLite file. Whatever a transaction has returned from is on disk."""

import os
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sbfl_fed.errors import FedrakError, InputError
from sbfl_fed.federation.protocol import numbered_turn

FORMAT = 2

# Format 1. A new store is made in it too, and then upgraded, so that both kinds come out the same.
SCHEMA = """
CREATE TABLE team (id TEXT NOT NULL);
CREATE TABLE members (name TEXT PRIMARY KEY COLLATE NOCASE, revoked INTEGER NOT NULL DEFAULT 0, last_seen REAL);
CREATE TABLE invites (digest TEXT PRIMARY KEY, member TEXT NOT NULL);
CREATE TABLE turns (
    member TEXT, model TEXT, taken INTEGER NOT NULL, last_at REAL NOT NULL, sealed TEXT NOT NULL,
    PRIMARY KEY (member, model));
CREATE TABLE claims (member TEXT, id TEXT, model TEXT NOT NULL, turn INTEGER NOT NULL, PRIMARY KEY (member, id));
CREATE TABLE updates (
    member TEXT, claim TEXT, model TEXT NOT NULL, digest TEXT NOT NULL, count INTEGER NOT NULL, epsilon REAL,
    body TEXT,  -- NULL once the update is part of a version, or was dropped
    PRIMARY KEY (member, claim), UNIQUE (member, digest));
CREATE INDEX waiting ON updates (model, member) WHERE body IS NOT NULL;
CREATE TABLE weights (model TEXT PRIMARY KEY, version INTEGER NOT NULL, body TEXT NOT NULL);
CREATE TABLE versions (
    model TEXT, version INTEGER, at REAL NOT NULL, rule TEXT NOT NULL, members INTEGER NOT NULL,
    gradient REAL NOT NULL, movement REAL NOT NULL,
    PRIMARY KEY (model, version))
"""

GAINS = """
CREATE TABLE gains (
    member TEXT, claim TEXT, model TEXT NOT NULL, version INTEGER NOT NULL, epsilon REAL,
    count INTEGER NOT NULL, total REAL NOT NULL, noise REAL NOT NULL,
    PRIMARY KEY (member, claim))
"""


def upgrade_to_format_2(database: sqlite3.Connection) -> None:
    """Gives each member's last numbered turn an id, and drops the sealed lists of faults that went with it."""
    for member, model, taken in database.execute("SELECT member, model, taken FROM turns").fetchall():
        database.execute("INSERT INTO claims VALUES (?, ?, ?, ?)", (member, numbered_turn(model, taken), model, taken))
    database.execute("DROP TABLE turns")
    database.execute(GAINS)


class Store:
    """Shared by the server's threads. `fedrak invite` and `fedrak members` open the same file while it runs."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))  # SQLite gives its journal the same mode
        self._connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        self._connection.row_factory = sqlite3.Row
        with self.transaction() as database:
            stored = database.execute("PRAGMA user_version").fetchone()[0]
            if stored > FORMAT:
                raise InputError(f"{path} has format {stored}, from a newer fedrak. Upgrade fedrak to read it.")
            if not stored:
                for statement in SCHEMA.split(";"):
                    database.execute(statement)
                database.execute("INSERT INTO team VALUES (?)", (secrets.token_hex(16),))
            if stored < FORMAT:
                upgrade_to_format_2(database)
                database.execute(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        if not self._path.exists():
            raise FedrakError(f"{self._path} has been deleted. Restore a backup, and start the server again.")
        try:
            with self._lock, self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection
        except sqlite3.DatabaseError as error:
            raise FedrakError(f"{self._path} cannot be used ({error}). Free the disk, or restore a backup.") from error

    def close(self) -> None:
        with self._lock:
            self._connection.close()
