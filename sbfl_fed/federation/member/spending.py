"""Decides which records may be released, and keeps the ledger true across crashes and across machines."""

import math
import secrets
from dataclasses import dataclass

from pydantic import ValidationError

from sbfl_fed.errors import InputError
from sbfl_fed.federation.arrays import to_lists
from sbfl_fed.federation.models.interface import FederatedModel, Records, held_back
from sbfl_fed.federation.protocol import Claim, Payload, TeamModel, Turns, Update
from sbfl_fed.privacy.ledger import Account, Ledger, decode_marks, encode_marks
from sbfl_fed.privacy.sealing import seal, unseal


class Pending(Payload):
    """A release on its way. It is stored before it leaves, and sending the same noise again costs no privacy."""

    team: str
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

    def catch_up(self, records: Records, turns: Turns) -> int:
        """Accounts for turns that other machines took. Returns how many records had to be presumed spent."""
        if turns.taken == self.account.turns.get(self.team, 0):
            return 0
        theirs = unseal(turns.sealed, self.seal_key) if self.model.shares_marks else None
        presumed = (
            0 if theirs is not None else int((self.account.unspent(records.marks) & ~held_back(records.marks)).sum())
        )
        self.account.spend(records.marks if theirs is None else theirs)
        # An old checkout has yet to see some of what the other machine spent, so it keeps presuming until it has.
        if theirs is not None or records.as_of >= turns.last_at:
            self.account.turns[self.team] = turns.taken
        return presumed

    def draft(self, records: Records, offered: TeamModel, turn: int, epsilon: float) -> Pending | None:
        """The release that the records allow now. Without privacy, old ones take part again in each version."""
        chosen = ~held_back(records.marks)
        new = chosen & self.account.unspent(records.marks)
        again = math.isinf(epsilon) and self.account.versions.get(self.team) != offered.version
        chosen = chosen if again else new
        if chosen.sum() < self.model.fewest:
            return None
        total, count = records.release(self.model.align(offered.weights), chosen, epsilon)
        after = Account(self.account.spent)
        after.spend(records.marks[chosen])
        sealed = seal(after.spent, self.seal_key) if self.model.shares_marks else ""
        claim = Claim(id=secrets.token_hex(16), model=self.model.name, turn=turn, sealed=sealed)
        update = Update(
            claim=claim.id,
            model=self.model.name,
            version=offered.version,
            epsilon=None if math.isinf(epsilon) else epsilon,
            count=count,
            total=to_lists({name: values for name, values in total.items() if name in offered.weights}),
        )
        return Pending(team=self.team, marks=encode_marks(records.marks[chosen]), claim=claim, update=update)

    def hold(self, pending: Pending | None) -> None:
        self.account.pending = pending.model_dump() if pending else None
        self.ledger.save()

    def spend(self, pending: Pending) -> None:
        """Once the turn is granted, and before the update leaves. Nothing the server says later undoes this."""
        self.account.spend(decode_marks(pending.marks))
        self.account.turns[self.team] = pending.claim.turn + 1
        self.account.versions[self.team] = pending.update.version
        self.ledger.save()
