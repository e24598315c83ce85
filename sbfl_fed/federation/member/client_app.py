"""The Flower `ClientApp`: a member's side of one visit. It answers three messages, with numbers only."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from flwr.app import Context, Message
from flwr.clientapp import ClientApp

from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.flower.envelope import unwrap, wrap
from sbfl_fed.federation.member.spending import Pending, Spending
from sbfl_fed.federation.member.wording import describe_release, explain_no_release
from sbfl_fed.federation.models import MODELS
from sbfl_fed.federation.models.interface import Records
from sbfl_fed.federation.privacy.ledger import Ledger
from sbfl_fed.federation.protocol import Claims, Goodbye, Grants, Offer, Receipt, Turns, Updates


@dataclass
class Exchange:
    ledger: Ledger
    seal_key: bytes
    records: Mapping[str, Records | None]  # empty for a member that only receives
    epsilon: float
    say: Callable[[str], None]
    team: str = ""  # the server and the member
    receipt: Receipt | None = None
    unfinished: bool = False  # another visit has more to send
    rejections: list[str] = field(default_factory=list)
    _held: dict[str, tuple[Spending, Pending]] = field(default_factory=dict)

    def claim(self, offer: Offer) -> Claims:
        if self.team:
            raise FedrakError("the server made a second offer in one visit, which `fedrak serve` never does.")
        self.team = f"{offer.team}/{offer.member}"
        for name in self.records:
            if name not in offer.models:
                continue
            spending = Spending(self.ledger, MODELS[name], self.team, self.seal_key)
            left_over = spending.pending()
            self.unfinished |= left_over is not None
            if pending := left_over or self._draft(spending, offer):
                self._held[pending.claim.id] = spending, pending
        return Claims(claims=[pending.claim for _, pending in self._held.values()])

    def _draft(self, spending: Spending, offer: Offer) -> Pending | None:
        model, records = spending.model, self.records[spending.model.name]
        if records is None:
            return None
        turns, offered = offer.turns.get(model.name, Turns()), offer.models[model.name]
        presumed = spending.catch_up(records, turns)
        pending = spending.draft(records, offered, turns.taken, self.epsilon)
        spending.hold(pending)
        if pending is None:
            self.say(explain_no_release(spending, records, presumed))
        return pending

    def send(self, grants: Grants) -> Updates:
        for key, (spending, pending) in list(self._held.items()):
            if key in grants.granted:
                spending.spend(pending)
            else:  # another machine of this member took the turn
                spending.hold(None)
                del self._held[key]
                self.unfinished = True
        return Updates(updates=[pending.update for _, pending in self._held.values()])

    def settle(self, receipt: Receipt) -> Goodbye:
        for verdict in receipt.verdicts:
            if verdict.claim in self._held:
                spending, pending = self._held.pop(verdict.claim)
                spending.hold(None)
                if verdict.stored:
                    self.say(f"{spending.model.name}: sent {describe_release(spending.model, pending)}")
                else:
                    self.rejections.append(f"the server rejected the {spending.model.name} update: {verdict.reason}.")
        self.receipt = receipt
        return Goodbye()


def build_client_app(exchange: Exchange) -> ClientApp:
    app = ClientApp()

    @app.query()
    def claim(message: Message, context: Context) -> Message:
        return Message(wrap(exchange.claim(unwrap(message, Offer))), reply_to=message)

    @app.train()
    def send(message: Message, context: Context) -> Message:
        return Message(wrap(exchange.send(unwrap(message, Grants))), reply_to=message)

    @app.evaluate()
    def settle(message: Message, context: Context) -> Message:
        return Message(wrap(exchange.settle(unwrap(message, Receipt))), reply_to=message)

    return app
