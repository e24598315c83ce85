"""Who belongs to the team."""

import re
import secrets
from contextlib import closing

from sbfl_fed.errors import InputError
from sbfl_fed.federation.invites import Invite, token_digest
from sbfl_fed.federation.protocol import MEMBER_NAME
from sbfl_fed.federation.server.folder import Identity, ServerFolder
from sbfl_fed.federation.server.store import Store


def open_roster(folder: ServerFolder) -> closing[Store]:
    folder.identity()  # says so if no server has run here, where `Store` would start an empty one
    return closing(Store(folder.database))


def invite_member(store: Store, identity: Identity, name: str, *, replace: bool = False) -> tuple[Invite, bool]:
    """Makes an invite and stores its digest. Also returns whether the member still holds another."""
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
    """Ends the member's invites, and drops its updates that are not yet part of a version. Returns their number."""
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
