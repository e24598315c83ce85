"""Decides which records may be released, and keeps the ledger true across crashes and across machines."""

import math
import secrets
from dataclasses import dataclass

from pydantic import ValidationError

from sbfl_fed.errors import InputError
from sbfl_fed.federation.arrays import to_lists
from sbfl_fed.federation.models.interface import Chosen, FederatedModel, Records, held_back
from sbfl_fed.federation.privacy.ledger import NO_MARKS, Account, Ledger, decode_marks, encode_marks, joined
from sbfl_fed.federation.privacy.sealing import seal, unseal
from sbfl_fed.federation.protocol import Claim, Payload, TeamModel, Turns, Update


class Pending(Payload):
    """A release on its way. It is stored before it leaves, and sending the same noise again costs no privacy."""

    team: str
    records: int
    marks: str
    claim: Claim
    update: Update


@dataclass(frozen=True)
class Spending:
    """One model's account with one team. Every change is on disk before the step that depends on it."""

    ledger: Ledger
    model: FederatedModel
    team: str
    seal_key: bytes

    @property
    def account(self) -> Account:
        return self.ledger.account(self.model.name)

    def pending(self) -> Pending | None:
        try:
            pending = Pending.model_validate(self.account.pending) if self.account.pending else None
        except ValidationError as error:
            raise InputError(f"{self.ledger.path} is damaged. Restore or delete it.") from error
        return pending if pending and pending.team == self.team else None

    def sendable(self, records: Records) -> Chosen:
        return self.account.unspent(records.identities, self.team) & ~held_back(records.marks)

    def catch_up(self, records: Records, turns: Turns) -> int:
        """Accounts for turns that other machines took. Returns how many records had to be presumed spent."""
        account, team = self.account, self.team
        if turns.taken == account.turns.get(team, 0):
            account.accounted[team] = turns.records
            return self._presume(records) if self._may_be_another_machines(records) else 0
        if self.model.shares_marks and (theirs := unseal(turns.sealed, self.seal_key)) is not None:
            account.spend(theirs)
            account.turns[team] = turns.taken
            return 0
        presumed = self._presume(records)
        account.accounted[team] = account.accounted.get(team, 0) + presumed
        # An old checkout or a short table has yet to see some of what was released, so it keeps presuming until it has.
        has_seen_all = self.model.shares_marks or account.accounted[team] >= turns.records
        if has_seen_all and records.as_of >= turns.last_at:
            account.turns[team] = turns.taken
        return presumed

    def _may_be_another_machines(self, records: Records) -> bool:
        """Where other machines have sent rows, a table with none that is known here could be the one that they sent."""
        others_sent_rows = not self.model.shares_marks and self.team in self.account.presumed
        return others_sent_rows and bool(self.account.unspent(records.identities, self.team).all())

    def _presume(self, records: Records) -> int:
        presumed = int(self.sendable(records).sum())
        self.account.presume(records.identities, self.team)
        return presumed

    def draft(self, records: Records, offered: TeamModel, turn: int, epsilon: float) -> Pending | None:
        """The release that the records allow now. Without privacy, old ones take part again in each version."""
        if not self.model.shares_marks:  # under another name, a held-back row could fall on the other side
            self.account.spend(records.identities[:, held_back(records.marks)])
        again = math.isinf(epsilon) and self.account.versions.get(self.team) != offered.version
        chosen = ~held_back(records.marks) if again else self.sendable(records)
        if chosen.sum() < self.model.fewest:
            return None
        total, count = records.release(self.model.align(offered.weights), chosen, epsilon)
        marks, sealed = records.identities[:, chosen].ravel(), ""
        if self.model.shares_marks:
            known = joined(self.account.presumed.get(self.team, NO_MARKS), self.account.spent)
            sealed = seal(joined(known, marks), self.seal_key)
        claim = Claim(id=secrets.token_hex(16), model=self.model.name, turn=turn, sealed=sealed)
        update = Update(
            claim=claim.id,
            model=self.model.name,
            version=offered.version,
            epsilon=None if math.isinf(epsilon) else epsilon,
            count=count,
            total=to_lists({name: values for name, values in total.items() if name in offered.weights}),
        )
        return Pending(team=self.team, records=int(chosen.sum()), marks=encode_marks(marks), claim=claim, update=update)

    def hold(self, pending: Pending | None) -> None:
        self.account.pending = pending.model_dump() if pending else None
        self.ledger.save()

    def spend(self, pending: Pending) -> None:
        """Once the turn is granted, and before the update leaves. Nothing the server says later undoes this."""
        self.account.spend(decode_marks(pending.marks))
        if pending.claim.turn == self.account.turns.get(self.team, 0):
            self.account.turns[self.team] = pending.claim.turn + 1
            self.account.accounted[self.team] = self.account.accounted.get(self.team, 0) + pending.records
        self.account.versions[self.team] = pending.update.version
        self.ledger.save()
