"""A real server's store and a member's real ledger, with calls in place of the transport."""

import shutil
from contextlib import closing

from sbfl_fed.federation.member.exchange import Exchange
from sbfl_fed.federation.member.folder import ledger_path
from sbfl_fed.federation.privacy.ledger import Ledger
from sbfl_fed.federation.protocol import Grants, Receipt
from sbfl_fed.federation.server.folder import Identity, Rules
from sbfl_fed.federation.server.roster import invite_member
from sbfl_fed.federation.server.status import team_status
from sbfl_fed.federation.server.store import Store
from sbfl_fed.federation.server.team import Team
from sbfl_fed.project.state import State

STEPS = ("drafted", "granted", "stored")  # after each of which a member can be killed


class OfflineServer:
    def __init__(self, database, members=("shop",), **rules):
        self.database, self.rules = database, Rules(**rules)
        self.received = []  # every update and gain that left a member, whatever the store has forgotten since
        with closing(Store(database)) as store:
            for member in members:
                invite_member(store, Identity(name="localhost", port=1, fingerprint=""), member)

    def back_up(self, name="backup"):
        return shutil.copy(self.database, self.database.with_name(name))

    def restore(self, backup):
        shutil.copy(backup, self.database)

    def status(self):
        with closing(Store(self.database)) as store:
            return team_status(store, self.rules)

    def visit(self, machine, records, member="shop", epsilon=4.2, killed_when=None, **options):
        """One visit from the project folder `machine`. Returns what `fedrak join` would print of its sending."""
        lines = []
        options.setdefault("metrics_shown", self.rules.metrics)
        exchange = Exchange(Ledger.load(ledger_path(State(machine))), records, epsilon, lines.append, **options)
        with closing(Store(self.database)) as store:
            for step in self.steps(Team.under(self.rules, store), member, exchange):
                if step == killed_when:
                    break
        return "\n".join([*lines, *exchange.rejections])

    def steps(self, team, member, exchange):
        claims = exchange.claim(team.offer(member)).claims
        yield "drafted"
        grants = Grants(granted=[claim.id for claim in claims if team.grant(member, claim)])
        yield "granted"
        sent = exchange.send(grants)
        self.received += [*sent.updates, *sent.gains]
        verdicts = team.receive(member, sent)
        yield "stored"
        exchange.settle(Receipt(verdicts=verdicts, models=team.models()))
