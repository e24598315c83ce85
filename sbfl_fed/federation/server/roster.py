"""Who belongs to the team."""

import re
import secrets
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from sbfl_fed.errors import InputError
from sbfl_fed.federation.invites import Invite, token_digest
from sbfl_fed.federation.protocol import MEMBER_NAME
from sbfl_fed.federation.server.folder import Identity, ServerFolder
from sbfl_fed.federation.server.store import Store


@dataclass(frozen=True)
class Member:
    name: str
    updates: int
    waiting: int  # of those updates, not yet part of a version
    last_seen: float | None
    epsilon: float | None  # the most that any one of its rows or faults has spent; None if it sent any without noise


def open_roster(folder: ServerFolder) -> closing[Store]:
    folder.identity()  # says so if no server has run here, where `Store` would start an empty one
    return closing(Store(folder.database))


def invite_member(store: Store, identity: Identity, name: str, *, replace: bool = False) -> tuple[Invite, bool]:
    """A new invite, and whether the member still holds another. Only its digest is kept."""
    if not re.fullmatch(MEMBER_NAME, name):
        raise InputError(f"{name!r} cannot name a member. Use up to 64 letters, digits, dots, dashes and underscores.")
    invite = Invite(secrets.token_hex(32), identity.name, identity.port, identity.fingerprint)
    with store.transaction() as database:
        database.execute("INSERT INTO members (name) VALUES (?) ON CONFLICT (name) DO UPDATE SET revoked = 0", (name,))
        name = database.execute("SELECT name FROM members WHERE name = ?", (name,)).fetchone()[0]
        if replace:
            database.execute("DELETE FROM invites WHERE member = ?", (name,))
        earlier = database.execute("SELECT 1 FROM invites WHERE member = ?", (name,)).fetchone()
        database.execute("INSERT INTO invites VALUES (?, ?)", (token_digest(invite.token), name))
    return invite, earlier is not None


def revoke_member(store: Store, name: str) -> int:
    """Its invites stop working at once, and its updates that are not yet part of a version are dropped and counted."""
    with store.transaction() as database:
        found = database.execute("SELECT name FROM members WHERE name = ? AND NOT revoked", (name,)).fetchone()
        if found is None:
            raise InputError(f"there is no member named {name!r}. `fedrak members` lists them.")
        database.execute("UPDATE members SET revoked = 1 WHERE name = ?", found)
        database.execute("DELETE FROM invites WHERE member = ?", found)
        return database.execute("UPDATE updates SET body = NULL WHERE member = ? AND body IS NOT NULL", found).rowcount


def member_with(store: Store, token: str) -> str | None:
    with store.transaction() as database:
        found = database.execute("SELECT member FROM invites WHERE digest = ?", (token_digest(token),)).fetchone()
    return found[0] if found else None


def list_members(store: Store) -> list[Member]:
    with store.transaction() as database:
        rows = database.execute(
            """SELECT name, count(claim), count(body), last_seen,
                      CASE WHEN count(claim) = count(epsilon) THEN coalesce(max(epsilon), 0.0) END
               FROM members LEFT JOIN updates ON member = name WHERE NOT revoked GROUP BY name ORDER BY name"""
        )
        return [Member(*row) for row in rows]


def count_aggregations(store: Store) -> int:
    with store.transaction() as database:
        return int(database.execute("SELECT count(*) FROM versions").fetchone()[0])


def format_time(seconds: float | None) -> str:
    return "never" if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
