"""`fedrak join`, top to bottom: gather the records, visit the server, and consider what it offers."""

import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.arrays import to_lists
from sbfl_fed.federation.invites import Invite
from sbfl_fed.federation.member.adoption import WeightFiles, consider
from sbfl_fed.federation.member.choices import Choices
from sbfl_fed.federation.member.connection import UnreachableError, connect
from sbfl_fed.federation.member.folder import ledger_path, sole_member
from sbfl_fed.federation.member.memory import Memory
from sbfl_fed.federation.member.spending import Spending
from sbfl_fed.federation.member.visits import exchange_with
from sbfl_fed.federation.member.wording import describe_release, explain_no_release
from sbfl_fed.federation.models import MODELS
from sbfl_fed.federation.models.interface import Sources
from sbfl_fed.federation.privacy.ledger import Ledger
from sbfl_fed.federation.protocol import Claims, TeamModel, Updates
from sbfl_fed.project.state import State
from sbfl_fed.wording import plural


def join_once(invite: Invite, sources: Sources, epsilon: float, *, receive_only: bool = False) -> None:
    with connect(invite) as http, sole_member(sources.state):
        records = {} if receive_only else {name: model.gather(sources) for name, model in MODELS.items()}
        if not receive_only:
            Choices(epsilon, sources.table, sources.label).remember(sources.state)
        team, receipt, rejections = exchange_with(http, invite, sources, records, epsilon)
        sources.say(f"visited {invite.address} as the member {team.partition('/')[2]}")
        memory = Memory.load(sources.state).remember(team, receipt.models)
        memory.save(sources.state)
        for name, model in MODELS.items():
            offered = receipt.models.get(name)
            if offered is None:
                news = "the server does not have this model"
            elif not offered.version:
                news = f"no team weights yet; they need updates from {plural(offered.waiting_for, 'more member')}"
            elif memory.declined.get(name) == offered.version:
                news = f"team version {offered.version} not adopted, because you went back from it"
            else:
                own = model.gather(replace(sources, say=lambda line: None)) if receive_only else records[name]
                outcome = consider(WeightFiles(sources.state, model), model.align(offered.weights), own)
                news = f"team version {offered.version} {outcome}"
            sources.say(f"{name}: {news}")
    if rejections:
        raise FedrakError(" ".join(rejections))


def join_hourly(invite: Invite, sources: Sources, epsilon: float) -> None:
    """Until interrupted. After the first visit, a server that is down is only reported."""
    join_once(invite, sources, epsilon)
    with suppress(KeyboardInterrupt):
        while True:
            sources.say("next visit in an hour; Ctrl-C stops, and --once does not wait")
            time.sleep(3600)
            try:
                join_once(invite, sources, epsilon)
            except UnreachableError as error:
                sources.say(str(error))


def preview(sources: Sources, epsilon: float, *, receive_only: bool = False) -> dict[str, Any]:
    """The two messages that a visit would send. Contacts nobody, spends nothing and writes nothing."""
    memory, ledger, drafts = Memory.load(sources.state), Ledger.load(ledger_path(sources.state)), []
    for name, model in {} if receive_only else MODELS.items():
        spending, records = Spending(ledger, model, memory.team, secrets.token_bytes(32)), model.gather(sources)
        offered = memory.models.get(name) or TeamModel(version=0, weights=to_lists(model.start()), waiting_for=0)
        turn = spending.account.turns.get(memory.team, 0)
        if pending := spending.pending() or (records and spending.draft(records, offered, turn, epsilon)):
            drafts.append(pending)
            sources.say(f"{name}: would send {describe_release(model, pending)}, unless another machine has")
        elif records:
            sources.say(explain_no_release(spending, records, 0))
    updates, claims = Updates(updates=[d.update for d in drafts]), Claims(claims=[d.claim for d in drafts])
    return claims.model_dump() | updates.model_dump()


def go_back(state: State) -> Iterator[str]:
    """Restores the project's own weights, until the team has a newer version."""
    with sole_member(state):
        memory = Memory.load(state)
        for name, model in MODELS.items():
            files = WeightFiles(state, model)
            if not files.from_team():
                yield f"{name}: the team's weights are not in use"
                continue
            memory = memory.decline(name)
            memory.save(state)
            files.go_back()
            yield f"{name}: back to {'its own' if files.current() else 'the shipped'} weights"
