"""A member's side of a visit, without the transport: it answers the server's three messages, with numbers only."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from pydantic import ValidationError

from sbfl_fed.errors import FedrakError, InputError
from sbfl_fed.federation.member.sending import Pending, Sender, describe_update
from sbfl_fed.federation.models import MODELS, team_model
from sbfl_fed.federation.models.interface import FederatedModel, Records
from sbfl_fed.federation.privacy.ledger import Ledger
from sbfl_fed.federation.protocol import Claim, Claims, Goodbye, Grants, Offer, Receipt, Updates
from sbfl_fed.wording import printable


@dataclass
class Exchange:
    """It lasts for one `fedrak join`, which visits again after a broken connection."""

    ledger: Ledger
    records: Mapping[str, Records | None]  # empty for a machine that only receives
    epsilon: float
    say: Callable[[str], None]
    first: bool = False
    take_over: Collection[str] = ()  # names of models
    metrics_shown: list[str] = field(default_factory=list)  # the team's, as this machine last printed them
    team: str = ""  # the server and the member
    may_be_first: bool = False  # neither the ledger nor the server shows a turn
    rejections: list[str] = field(default_factory=list)
    # The rest is about the present visit.
    receipt: Receipt | None = None
    unfinished: bool = False  # another visit may have more to send
    _offered: bool = False
    _held: dict[str, tuple[FederatedModel, Pending]] = field(default_factory=dict)

    def begin_visit(self) -> None:
        self.receipt, self.unfinished, self._offered, self._held = None, False, False, {}

    def claim(self, offer: Offer) -> Claims:
        """Answers the offer. The records are spent on disk before anything about them leaves."""
        if self._offered:
            raise FedrakError("the server made a second offer in one visit, which `fedrak serve` never does.")
        self._offered = True
        claims = self.draft(offer)
        if self.ledger.shows_a_turn:
            self.ledger.save()
        return claims

    def draft(self, offer: Offer) -> Claims:
        """Works out this visit's turns, and changes the ledger in memory only."""
        self.team = f"{offer.team}/{offer.member}"
        self.may_be_first = not self.ledger.shows_a_turn and not any(offer.turns.values())
        if self.first and not self.may_be_first:
            witness = "this machine's ledger" if self.ledger.shows_a_turn else "the server"
            raise InputError(
                f"--first is for a codebase that has never sent anything, but {witness} shows an earlier release. "
                "Nothing was sent. Leave --first out."
            )
        claims = []
        for name in [name for name in MODELS if name in offer.models]:
            offered, turns = offer.models[name], offer.turns.get(name, [])
            model = team_model(name, offered.metrics)
            sender = Sender(self.ledger.account(name), model, self.team, offered, turns, self.epsilon, self.say)
            if pending := self._turn_for(sender):
                self._held[pending.turn] = model, pending
                claims.append(Claim(id=pending.turn, model=name, follows=turns[-1] if turns else None))
        self.first, self.take_over = False, ()  # done: a second visit finds the turns in the ledger
        return Claims(claims=claims)

    def _turn_for(self, sender: Sender) -> Pending | None:
        name, noun = sender.model.name, sender.model.noun
        holds_role = sender.holds_role()
        has_new_metrics = self._show_new_metrics(sender.offered.metrics)
        if name not in self.records:
            return None
        records = self.records[name]
        if self.first:
            return sender.draft(records, first=True)
        if not holds_role:
            if name in self.take_over:
                return sender.take_over(records)
            if records and len(records.marks):
                remedy = (
                    f"a codebase's first release takes `fedrak join --first`; a later one, `--take-over {noun}s`"
                    if self.may_be_first
                    else f"this machine is not the member's sender; `fedrak join --take-over {noun}s` makes it that"
                )
                self.say(f"{name}: receiving only ({remedy})")
            return None
        if left_over := self._left_over(sender):
            self.unfinished = True
            return left_over
        if has_new_metrics:
            self.say(f"{name}: nothing to send (the team's metrics are new here, so {noun}s wait for the next visit)")
            return sender.draft(None)
        return sender.draft(records)

    def _show_new_metrics(self, metrics: list[str]) -> bool:
        if not metrics or metrics == self.metrics_shown:
            return False
        self.say(f"the team's metrics: {printable(', '.join(metrics))}")
        self.metrics_shown = metrics
        return True

    def _left_over(self, sender: Sender) -> Pending | None:
        """The turn that an earlier visit to this team drafted and did not see acknowledged."""
        if sender.account.pending is None:
            return None
        try:
            pending = Pending.model_validate(sender.account.pending)
        except ValidationError as error:
            raise InputError(f"{self.ledger.path} is damaged. Restore or delete it.") from error
        return pending if pending.team == self.team else None

    def describe_drafts(self) -> list[str]:
        """What the drafted turns would send, as lines for the user."""
        return [line for model, pending in self._held.values() for line in describe(model, pending, "would send")]

    def updates(self) -> Updates:
        turns = [pending for _, pending in self._held.values()]
        return Updates(
            updates=[turn.update for turn in turns if turn.update], gains=[turn.gain for turn in turns if turn.gain]
        )

    def send(self, grants: Grants) -> Updates:
        for turn in self._held.keys() - set(grants.granted):
            model, _ = self._held.pop(turn)
            self.ledger.account(model.name).stop_sending()
            self.ledger.save()
            self.say(f"{model.name}: receiving only (another machine of this member has just taken the turn)")
        return self.updates()

    def settle(self, receipt: Receipt) -> Goodbye:
        self.receipt = receipt
        if receipt.error or not self._held:
            return Goodbye()
        rejected = {verdict.claim: verdict.reason for verdict in receipt.verdicts if not verdict.stored}
        for turn, (model, pending) in self._held.items():
            self.ledger.account(model.name).pending = None
            if turn in rejected:
                self.rejections.append(f"the server rejected the {model.name} update: {rejected[turn]}.")
            else:
                for line in describe(model, pending, "sent"):
                    self.say(line)
        self.ledger.save()
        return Goodbye()


def describe(model: FederatedModel, pending: Pending, verb: str) -> list[str]:
    lines = []
    if pending.update:
        lines.append(f"{model.name}: {verb} {describe_update(model, pending.update, pending.records)}")
    if pending.gain:
        noise = "without noise" if pending.gain.epsilon is None else f"noised at epsilon {pending.gain.epsilon:g}"
        lines.append(
            f"{model.name}: for the dashboard, {verb} the gain of version {pending.gain.version} "
            f"on held-back {model.noun}s, {noise}"
        )
    return lines
