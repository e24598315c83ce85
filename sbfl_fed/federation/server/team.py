"""The team's models: what is offered, which updates are accepted, and when they are combined."""

import hashlib
import json
import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sbfl_fed.federation.aggregation import Descent, Round
from sbfl_fed.federation.arrays import LARGEST_SUM, Named, find_flaw, flatten, from_lists, to_lists
from sbfl_fed.federation.protocol import LARGEST_COUNT, Claim, Offer, TeamModel, Turns, Update, Verdict
from sbfl_fed.federation.server.store import Store

log = logging.getLogger("fedrak.server")

MOST_WAITING = 500  # updates of one member for one model: more than a year of nights without a quorum
OPEN_CLAIMS = 100  # how far back a member may still fill a turn that it was granted


@dataclass(frozen=True)
class Team:
    store: Store
    starts: Mapping[str, Named]
    descents: Mapping[str, Descent]
    quorum: int
    rule: str

    def offer(self, member: str) -> Offer:
        with self.store.transaction() as database:
            database.execute("UPDATE members SET last_seen = ? WHERE name = ?", (time.time(), member))
            team = database.execute("SELECT id FROM team").fetchone()[0]
            rows = database.execute(
                "SELECT model, taken, last_at, sealed FROM turns WHERE member = ?", (member,)
            ).fetchall()
            noised = "SELECT model, count, epsilon FROM updates WHERE member = ? AND epsilon IS NOT NULL"
            records = Counter[str]()
            for model, count, epsilon in database.execute(noised, (member,)):
                records[model] += self.descents[model].fewest_records(count, epsilon)
        turns = {
            model: Turns(taken=taken, last_at=last_at, sealed=sealed, records=min(records[model], LARGEST_COUNT))
            for model, taken, last_at, sealed in rows
        }
        return Offer(team=team, member=member, models=self.models(), turns=turns)

    def models(self) -> dict[str, TeamModel]:
        models = {}
        with self.store.transaction() as database:
            for model in self.starts:
                version, weights = self._current(database, model)
                missing = max(1, self.quorum - self._contributors(database, model))
                models[model] = TeamModel(version=version, weights=to_lists(weights), waiting_for=missing)
        return models

    def grant(self, member: str, claim: Claim) -> bool:
        """Yes if the claim is for the member's next turn, or was granted before."""
        key = (member, claim.model)
        with self.store.transaction() as database:
            if database.execute("SELECT 1 FROM claims WHERE member = ? AND id = ?", (member, claim.id)).fetchone():
                return True
            taken = database.execute("SELECT taken FROM turns WHERE member = ? AND model = ?", key).fetchone()
            if claim.model not in self.starts or claim.turn != (taken[0] if taken else 0):
                return False
            database.execute(
                "REPLACE INTO turns VALUES (?, ?, ?, ?, ?)", (*key, claim.turn + 1, time.time(), claim.sealed)
            )
            database.execute("INSERT INTO claims VALUES (?, ?, ?, ?)", (member, claim.id, claim.model, claim.turn))
            database.execute(
                "DELETE FROM claims WHERE member = ? AND model = ? AND turn < ?", (*key, claim.turn - OPEN_CLAIMS)
            )
        return True

    def accept(self, member: str, update: Update) -> Verdict:
        """Stores the update, and any version that it completes, in one transaction and before saying so."""
        digest = hashlib.sha256(json.dumps([update.model, update.version, update.total], sort_keys=True).encode())
        with self.store.transaction() as database:
            if database.execute(
                "SELECT 1 FROM updates WHERE member = ? AND claim = ?", (member, update.claim)
            ).fetchone():
                return Verdict(claim=update.claim, stored=True, reason="repeated: this turn's update is already stored")
            if reason := self._objection(database, member, update, digest.hexdigest()):
                log.warning("rejected an update from %s: %s", member, reason)
                return Verdict(claim=update.claim, stored=False, reason=reason)
            row = (member, update.claim, update.model, digest.hexdigest(), update.count, update.epsilon)
            database.execute("INSERT INTO updates VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, update.model_dump_json()))
            version = self._combine(database, update.model)
        log.info("stored a %s update from %s", update.model, member)
        if version:
            log.info("the %s model is now at version %d", update.model, version)
        return Verdict(claim=update.claim, stored=True)

    def catch_up(self) -> None:
        """After a restart with a smaller quorum, waiting updates may be enough already."""
        with self.store.transaction() as database:
            for model in self.starts:
                self._combine(database, model)

    def _objection(self, database: sqlite3.Connection, member: str, update: Update, digest: str) -> str | None:
        claimed = database.execute(
            """SELECT 1 FROM claims JOIN members ON name = member
               WHERE member = ? AND id = ? AND model = ? AND NOT revoked""",
            (member, update.claim, update.model),
        )
        if not claimed.fetchone():
            return "its turn was not granted"
        version, weights = self._current(database, update.model)
        if update.version > version:
            return f"version mismatch: it builds on version {update.version}, and the team is at {version}"
        if flaw := find_flaw(from_lists(update.total), weights, LARGEST_SUM):
            return flaw
        if database.execute("SELECT 1 FROM updates WHERE member = ? AND digest = ?", (member, digest)).fetchone():
            return "repeated: the same values are already stored"
        waiting = "SELECT count(*) FROM updates WHERE model = ? AND member = ? AND body IS NOT NULL"
        if database.execute(waiting, (update.model, member)).fetchone()[0] >= MOST_WAITING:
            return f"{MOST_WAITING} updates of this member are already waiting for other members"
        return None

    def _current(self, database: sqlite3.Connection, model: str) -> tuple[int, Named]:
        """Features that an upgrade of fedrak added start from their shipped weights, and those it dropped are gone."""
        row = database.execute("SELECT version, body FROM weights WHERE model = ?", (model,)).fetchone()
        stored = from_lists(json.loads(row["body"])) if row else {}
        return row["version"] if row else 0, {
            name: stored[name] if name in stored and stored[name].shape == start.shape else start
            for name, start in self.starts[model].items()
        }

    def _contributors(self, database: sqlite3.Connection, model: str) -> int:
        query = "SELECT count(DISTINCT member) FROM updates WHERE model = ? AND body IS NOT NULL"
        return int(database.execute(query, (model,)).fetchone()[0])

    def _combine(self, database: sqlite3.Connection, model: str) -> int | None:
        members = self._contributors(database, model)
        if members < self.quorum:
            return None
        version, weights = self._current(database, model)
        rows = database.execute(
            "SELECT member, body FROM updates WHERE model = ? AND body IS NOT NULL ORDER BY rowid", (model,)
        )
        updates = [(member, Update.model_validate_json(body)) for member, body in rows]
        round_ = Round.gather(weights, version, updates, self.descents[model])
        combined = round_.combine(self.rule)
        movement = float(np.linalg.norm(flatten(combined, weights) - round_.weights))
        body = json.dumps(to_lists(combined), allow_nan=False)
        database.execute("REPLACE INTO weights VALUES (?, ?, ?)", (model, version + 1, body))
        database.execute(
            "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?)",
            (model, version + 1, time.time(), self.rule, members, round_.gradient_length(), movement),
        )
        database.execute("UPDATE updates SET body = NULL WHERE model = ? AND body IS NOT NULL", (model,))
        return version + 1
