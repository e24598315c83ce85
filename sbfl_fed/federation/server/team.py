"""The team's models: what is offered, which updates are accepted, and when they are combined."""

import hashlib
import json
import logging
import sqlite3
import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sbfl_fed.federation.aggregation import Round
from sbfl_fed.federation.arrays import LARGEST_SUM, Named, find_flaw, flatten, from_lists, to_lists
from sbfl_fed.federation.models import MODELS, team_model
from sbfl_fed.federation.models.interface import FederatedModel
from sbfl_fed.federation.protocol import TURNS_KEPT, Claim, Gain, Offer, TeamModel, Update, Updates, Verdict
from sbfl_fed.federation.server.folder import Rules
from sbfl_fed.federation.server.status import contributors, updates_needed
from sbfl_fed.federation.server.store import Store

log = logging.getLogger("fedrak.server")

MOST_WAITING = 500  # updates of one member for one model: more than a year of nights without a quorum


@dataclass(frozen=True)
class Team:
    store: Store
    rules: Rules
    federated: Mapping[str, FederatedModel]

    @classmethod
    def under(cls, rules: Rules, store: Store) -> "Team":
        return cls(store, rules, {name: team_model(name, rules.metrics_of(name)) for name in MODELS})

    def offer(self, member: str) -> Offer:
        with self.store.transaction() as database:
            database.execute("UPDATE members SET last_seen = ? WHERE name = ?", (time.time(), member))
            team = database.execute("SELECT id FROM team").fetchone()[0]
            turns: dict[str, list[str]] = {}
            for model, turn in database.execute(
                "SELECT model, id FROM claims WHERE member = ? ORDER BY turn", (member,)
            ):
                turns.setdefault(model, []).append(turn)
        return Offer(team=team, member=member, models=self.models(), turns=turns)

    def models(self) -> dict[str, TeamModel]:
        models = {}
        with self.store.transaction() as database:
            for model in self.federated:
                version, weights = self._current(database, model)
                models[model] = TeamModel(
                    version=version,
                    weights=to_lists(weights),
                    waiting_for=updates_needed(database, model, self.rules.quorum),
                    metrics=self.rules.metrics_of(model),
                )
        return models

    def grant(self, member: str, claim: Claim) -> bool:
        """Grants a claim that follows the member's last turn, or that was granted before."""
        key = (member, claim.model)
        with self.store.transaction() as database:
            if database.execute("SELECT 1 FROM claims WHERE member = ? AND id = ?", (member, claim.id)).fetchone():
                return True
            latest = "SELECT id, turn FROM claims WHERE member = ? AND model = ? ORDER BY turn DESC"
            last_id, last_number = database.execute(latest, key).fetchone() or (None, 0)
            if claim.model not in self.federated or claim.follows != last_id:
                return False
            number = last_number + 1
            database.execute("INSERT INTO claims VALUES (?, ?, ?, ?)", (member, claim.id, claim.model, number))
            forgotten = number - TURNS_KEPT
            database.execute("DELETE FROM claims WHERE member = ? AND model = ? AND turn <= ?", (*key, forgotten))
        return True

    def receive(self, member: str, sent: Updates) -> list[Verdict]:
        """Stores a visit's gains and updates, and returns a verdict on each update."""
        for gain in sent.gains:
            self._store_gain(member, gain)
        return [self.accept(member, update) for update in sent.updates]

    def _store_gain(self, member: str, gain: Gain) -> None:
        with self.store.transaction() as database:
            if self._was_granted(database, member, gain.claim, gain.model):
                row = (member, gain.claim, gain.model, gain.version, gain.epsilon, gain.count, gain.total, gain.noise)
                database.execute("INSERT OR IGNORE INTO gains VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def accept(self, member: str, update: Update) -> Verdict:
        """Stores the update, and any version that it completes, in one transaction and before saying so."""
        digest = hashlib.sha256(update.model_dump_json().encode()).hexdigest()
        with self.store.transaction() as database:
            if database.execute(
                "SELECT 1 FROM updates WHERE member = ? AND claim = ?", (member, update.claim)
            ).fetchone():
                return Verdict(claim=update.claim, stored=True, reason="repeated: this turn's update is already stored")
            if reason := self._objection(database, member, update):
                log.warning("rejected an update from %s: %s", member, reason)
                return Verdict(claim=update.claim, stored=False, reason=reason)
            row = (member, update.claim, update.model, digest, update.count, update.epsilon)
            database.execute("INSERT INTO updates VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, update.model_dump_json()))
            version = self._combine(database, update.model)
        log.info("stored a %s update from %s", update.model, member)
        if version:
            log.info("the %s model is now at version %d", update.model, version)
        return Verdict(claim=update.claim, stored=True)

    def catch_up(self) -> None:
        """Combines the waiting updates, which after a restart with a smaller quorum may be enough already."""
        with self.store.transaction() as database:
            for model in self.federated:
                self._combine(database, model)

    def _was_granted(self, database: sqlite3.Connection, member: str, claim: str, model: str) -> bool:
        found = database.execute(
            """SELECT 1 FROM claims JOIN members ON name = member
               WHERE member = ? AND id = ? AND model = ? AND NOT revoked""",
            (member, claim, model),
        )
        return found.fetchone() is not None

    def _objection(self, database: sqlite3.Connection, member: str, update: Update) -> str | None:
        """Why the update cannot be stored, or None if it can."""
        if not self._was_granted(database, member, update.claim, update.model):
            return "its turn was not granted"
        version, weights = self._current(database, update.model)
        if update.version > version:
            return f"version mismatch: it builds on version {update.version}, and the team is at {version}"
        if flaw := find_flaw(from_lists(update.total), weights, LARGEST_SUM):
            return flaw
        waiting = "SELECT count(*) FROM updates WHERE model = ? AND member = ? AND body IS NOT NULL"
        if database.execute(waiting, (update.model, member)).fetchone()[0] >= MOST_WAITING:
            return f"{MOST_WAITING} updates of this member are already waiting for other members"
        return None

    def _current(self, database: sqlite3.Connection, model: str) -> tuple[int, Named]:
        """The latest version and its weights. Names that are newer than it have their starting weights."""
        weights = self.federated[model].start()
        row = database.execute("SELECT version, body FROM weights WHERE model = ?", (model,)).fetchone()
        if row is None:
            return 0, weights
        for name, stored in from_lists(json.loads(row["body"])).items():
            if name in weights and stored.shape == weights[name].shape:
                weights[name] = stored
        return row["version"], weights

    def _combine(self, database: sqlite3.Connection, model: str) -> int | None:
        """Makes the next version if enough members have contributed, and returns its number."""
        members = contributors(database, model)
        if len(members) < self.rules.quorum:
            return None
        version, weights = self._current(database, model)
        rows = database.execute(
            "SELECT member, body FROM updates WHERE model = ? AND body IS NOT NULL ORDER BY rowid", (model,)
        )
        updates = [(member, Update.model_validate_json(body)) for member, body in rows if member in members]
        round_ = Round.gather(weights, version, updates, self.federated[model].descent)
        combined = round_.combine(self.rules.rule)
        movement = float(np.linalg.norm(flatten(combined, weights) - round_.weights))
        body = json.dumps(to_lists(combined), allow_nan=False)
        database.execute("REPLACE INTO weights VALUES (?, ?, ?)", (model, version + 1, body))
        database.execute(
            "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?)",
            (model, version + 1, time.time(), self.rules.rule, len(members), round_.gradient_length(), movement),
        )
        used = [(model, member) for member in members]
        database.executemany("UPDATE updates SET body = NULL WHERE model = ? AND member = ?", used)
        return version + 1
