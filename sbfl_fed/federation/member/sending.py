"""Decides whether this machine sends a model's records, and drafts what leaves in one turn.

One machine is a member's sender for each model. It becomes that by `--first` or `--take-over`, never by what a server
says, and stops for good once the server shows a turn that its ledger lacks.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sbfl_fed.federation.arrays import to_lists
from sbfl_fed.federation.models.interface import FederatedModel, Records, held_back
from sbfl_fed.federation.privacy import releases
from sbfl_fed.federation.privacy.ledger import Account, Chosen
from sbfl_fed.federation.protocol import Gain, Id, Payload, TeamModel, Update, new_turn
from sbfl_fed.wording import plural


class Pending(Payload):
    """A turn on its way. It is stored before it leaves, and sending the same noise again costs no privacy."""

    team: str
    turn: Id
    update: Update | None = None
    records: int = 0  # in the update; this number stays here
    gain: Gain | None = None


def describe_update(model: FederatedModel, update: Update, records: int) -> str:
    content = model.describe(update.count)
    if update.epsilon is None:
        return f"{content} from {plural(records, model.noun)}, without noise"
    if not records:
        return f"noise alone, so that the server cannot tell that there are no {model.noun}s to send"
    return f"{content} from {plural(records, model.noun)}, noised at epsilon {update.epsilon:g}"


@dataclass(frozen=True)
class Sender:
    """One model's account, facing one team's offer."""

    account: Account
    model: FederatedModel
    team: str  # the server and the member
    offered: TeamModel
    server_turns: Sequence[str]
    epsilon: float
    say: Callable[[str], None]

    def holds_role(self) -> bool:
        """Whether this machine may send to this team. If another has taken a turn since, it never sends again."""
        if self.account.accounts_for(self.server_turns):
            return self.account.sends
        if self.team in self.account.teams:  # otherwise the invite is another member's, used by mistake
            self.account.stop_sending()
        return False

    def take_over(self, records: Records | None) -> Pending:
        """Becomes the sender, and writes off every record that the last one may have released."""
        account = self.account
        account.stop_sending()
        account.sends = True
        account.catching_up = True
        account.turns += [turn for turn in self.server_turns if turn not in account.turns]
        if records:
            account.remember(records.identities)
        self.say(
            f"{self.model.name}: taking over. The {self.model.noun}s that are here now, and the next batch of "
            "new ones, will not be sent, since the last sender may have sent them. If that machine still exists, run "
            "`fedrak join --receive-only` there now."
        )
        return self._hold(Pending(team=self.team, turn=new_turn()))

    def draft(self, records: Records | None, *, first: bool = False) -> Pending | None:
        """Spends the records that are due to leave, and returns the turn that carries them, if one is needed."""
        pending = Pending(team=self.team, turn=new_turn())
        usable = records and records.for_team(self.offered.metrics)
        if usable:
            self._admit(usable)
            pending = self._with_update(pending, usable, first=first)
            pending = self._with_gain(pending, usable)
        elif records:
            self.say(f"{self.model.name}: nothing to send (these {self.model.noun}s lack the team's metrics)")
        # A server that was restored is told of a new turn at once, so that it can again stop outdated ledgers.
        server_is_current = self.server_turns and self.server_turns[-1] == self.account.turns[-1]
        if server_is_current and not (pending.update or pending.gain):
            return None
        self.account.sends = True
        return self._hold(pending)

    def _hold(self, pending: Pending) -> Pending:
        if self.team not in self.account.teams:
            self.account.teams.append(self.team)
        self.account.turns.append(pending.turn)
        self.account.pending = pending.model_dump()
        return pending

    def _admit(self, records: Records) -> None:
        account = self.account
        if account.threshold_noise and account.threshold_epsilon != self.epsilon:
            # They were counted at the old ε, so releasing them at the new one would cost more than is stated.
            if len(account.waiting):
                waiting = plural(len(account.waiting), f"waiting {self.model.noun}")
                self.say(f"{self.model.name}: epsilon has changed, so {waiting} will not be sent")
            account.write_off_waiting()
        account.admit(records.identities)

    def _with_update(self, pending: Pending, records: Records, *, first: bool) -> Pending:
        account, sendable = self.account, ~held_back(records.marks)
        chosen, count = sendable & np.isin(records.marks, account.waiting), None
        if math.isinf(self.epsilon):
            if account.unnoised_version == self.offered.version or not sendable.any():
                self.say(f"{self.model.name}: nothing to send (no {self.model.noun}s that this version has not had)")
                return pending
            chosen, account.unnoised_version = sendable, self.offered.version
        elif not first:
            count = self._ready_count("update", chosen)
            if count is None:
                self.say(f"{self.model.name}: nothing to send ({self._why_waiting(records, chosen)})")
                return pending
            if account.catching_up:
                account.catching_up = False
                account.write_off_waiting()
                skipped = plural(int(chosen.sum()), self.model.noun)
                self.say(f"{self.model.name}: nothing to send (the last sender may have sent these {skipped})")
                return pending
        total, count = records.release(self.model.align(self.offered.weights), chosen, self.epsilon, count)
        account.spend(records.marks[chosen])
        update = Update(
            claim=pending.turn,
            model=self.model.name,
            version=self.offered.version,
            epsilon=None if math.isinf(self.epsilon) else self.epsilon,
            count=count,
            total=to_lists({name: values for name, values in total.items() if name in self.offered.weights}),
        )
        return pending.model_copy(update={"update": update, "records": int(chosen.sum())})

    def _with_gain(self, pending: Pending, records: Records) -> Pending:
        """Adds the noised gain of the team's weights, once enough held-back records have not been used for one."""
        if not self.offered.version or self.account.catching_up:
            return pending
        chosen = held_back(records.marks) & np.isin(records.marks, self.account.waiting)
        count = self._ready_count("gain", chosen)
        if count is None:
            return pending
        release = records.release_gain(self.model.align(self.offered.weights), chosen, self.epsilon, count)
        self.account.spend(records.marks[chosen])
        sum_epsilon = releases.split_budget(int(chosen.sum()), self.epsilon, count).epsilon
        gain = Gain(
            claim=pending.turn,
            model=self.model.name,
            version=self.offered.version,
            epsilon=None if math.isinf(self.epsilon) else self.epsilon,
            count=release.count,
            total=float(release.total[0]),
            noise=math.sqrt(2) * self.model.gain_sensitivity / sum_epsilon,
        )
        return pending.model_copy(update={"gain": gain})

    def _ready_count(self, purpose: str, chosen: Chosen) -> int | None:
        """Asks the noisy threshold. Its noise is kept from visit to visit, until the records pass it."""
        waiting, noise = int(chosen.sum()), self.account.threshold_noise
        if math.isinf(self.epsilon):
            return releases.ready_count(waiting, self.model.batch, 0, self.epsilon)
        if purpose not in noise:
            noise[purpose] = releases.draw_threshold_noise(self.epsilon)
            self.account.threshold_epsilon = self.epsilon
        count = releases.ready_count(waiting, self.model.batch, noise[purpose], self.epsilon)
        if count is not None:
            del noise[purpose]
        return count

    def _why_waiting(self, records: Records, chosen: Chosen) -> str:
        noun = self.model.noun
        if chosen.any():
            batch = releases.batch_threshold(self.model.batch, self.epsilon)
            return f"{plural(int(chosen.sum()), f'new {noun}')} so far, and a release takes about {batch:,}"
        if not len(records.marks):
            return f"no known {noun}s yet"
        if not records.identities.named.all():
            return f"no new {noun}s with a name; those without one leave in the first release only"
        return f"no new {noun}s, and each is released only once, to any team"
