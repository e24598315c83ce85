"""`fedrak join`, top to bottom: gather the records, visit the server, and consider what it offers."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.arrays import to_lists
from sbfl_fed.federation.invites import Invite
from sbfl_fed.federation.member.adoption import WeightFiles, consider
from sbfl_fed.federation.member.connection import UnreachableError, connect
from sbfl_fed.federation.member.exchange import Exchange
from sbfl_fed.federation.member.folder import Choices, LastVisit, ledger_path, sole_member
from sbfl_fed.federation.member.visits import complete
from sbfl_fed.federation.models import MODELS, team_model
from sbfl_fed.federation.models.interface import Records, Sources
from sbfl_fed.federation.privacy.ledger import Ledger
from sbfl_fed.federation.protocol import Offer, TeamModel
from sbfl_fed.project.state import State
from sbfl_fed.wording import plural

Confirm = Callable[[str], bool]


def join_once(
    invite: Invite,
    sources: Sources,
    epsilon: float,
    *,
    receive_only: bool = False,
    first: bool = False,
    take_over: Collection[str] = (),
    confirm: Confirm | None = None,
) -> None:
    """Exchanges weights once. `confirm` asks the user, where neither ledger nor server shows an earlier release."""
    state = sources.state
    # Before connecting, since how long this takes would tell the server of the codebase's size.
    records = {} if receive_only else gather_all(sources)
    with connect(invite) as http, sole_member(state):
        if not receive_only:
            Choices(epsilon, sources.table, sources.label).remember(state)
        last = LastVisit.load(state)
        exchange = Exchange(
            Ledger.load(ledger_path(state)), records, epsilon, sources.say, first, take_over, last.metrics
        )
        last = last.followed_by(complete(http, invite, exchange).models, exchange.team)
        if confirm and records and exchange.may_be_first and confirm(first_question(state, records, epsilon, last)):
            exchange.first = True
            last = last.followed_by(complete(http, invite, exchange).models, exchange.team)
        last.save(state)
        sources.say(f"visited {invite.address} as the member {last.member}")
        for name in MODELS:
            sources.say(f"{name}: {receive(name, last, sources, records)}")
    if exchange.rejections:
        raise FedrakError(" ".join(exchange.rejections))


def gather_all(sources: Sources) -> dict[str, Records | None]:
    return {name: model.gather(sources) for name, model in MODELS.items()}


def receive(name: str, visit: LastVisit, sources: Sources, records: Mapping[str, Records | None]) -> str:
    """Considers one model's team weights for adoption, and returns what happened."""
    offered = visit.models.get(name)
    if offered is None:
        return "the server does not have this model"
    if not offered.version:
        return f"no team weights yet; they need updates from {plural(offered.waiting_for, 'more member')}"
    if visit.declined.get(name) == offered.version:
        return f"team version {offered.version} not adopted, because you went back from it"
    model = team_model(name, offered.metrics)
    own = records[name] if name in records else model.gather(replace(sources, say=lambda line: None))
    outcome = consider(WeightFiles(sources.state, model), model.align(offered.weights), own)
    return f"team version {offered.version} {outcome}"


def first_question(state: State, records: Mapping[str, Records | None], epsilon: float, last: LastVisit) -> str:
    exchange = Exchange(Ledger.load(ledger_path(state)), records, epsilon, lambda line: None, first=True)
    exchange.draft(expected_offer(exchange.ledger, last))
    return "\n".join(
        [
            "",
            *exchange.describe_drafts(),
            "Each row or fault can be sent once in its life. Say no if any machine has ever sent this codebase's,",
            f"to any server. Make this machine the sender for {last.member}, and send these now?",
        ]
    )


def expected_offer(ledger: Ledger, last: LastVisit) -> Offer:
    """The offer that the server would make if nothing had changed since the last visit."""
    models = {
        name: last.models.get(name) or TeamModel(version=0, weights=to_lists(model.start()), waiting_for=0)
        for name, model in MODELS.items()
    }
    turns = {name: ledger.account(name).turns[-1:] for name in MODELS}
    return Offer(team=last.server or "0" * 32, member=last.member or "unknown", models=models, turns=turns)


def join_hourly(invite: Invite, sources: Sources, epsilon: float, confirm: Confirm | None = None) -> None:
    """Joins every hour until interrupted. After the first visit, a server that is down is only reported."""
    join_once(invite, sources, epsilon, confirm=confirm)
    with suppress(KeyboardInterrupt):
        while True:
            sources.say("next visit in an hour; Ctrl-C stops, and --once does not wait")
            time.sleep(3600)
            try:
                join_once(invite, sources, epsilon)
            except UnreachableError as error:
                sources.say(str(error))


def preview(
    sources: Sources,
    epsilon: float,
    *,
    receive_only: bool = False,
    first: bool = False,
    take_over: Collection[str] = (),
) -> dict[str, Any]:
    """The two messages that a visit would send. It contacts nobody, spends nothing and writes nothing."""
    last, ledger = LastVisit.load(sources.state), Ledger.load(ledger_path(sources.state))
    records = {} if receive_only else gather_all(replace(sources, write_cache=False))
    if records and not (first or take_over or ledger.shows_a_turn):
        sources.say("this machine has sent nothing yet, so here is what `fedrak join --first` would send")
        first = True
    if not last.team:
        sources.say("if the team has declared its own metrics, `fedrak join --receive-only` fetches them for this view")
    exchange = Exchange(ledger, records, epsilon, sources.say, first, take_over, last.metrics if not first else [])
    claims = exchange.draft(expected_offer(ledger, last))
    for line in exchange.describe_drafts():
        sources.say(line)
    return claims.model_dump() | exchange.updates().model_dump()


def go_back(state: State) -> Iterator[str]:
    """Restores the project's own weights, until the team has a newer version."""
    with sole_member(state):
        last = LastVisit.load(state)
        for name, model in MODELS.items():
            files = WeightFiles(state, model)
            if not files.from_team():
                yield f"{name}: the team's weights are not in use"
                continue
            last = last.declining(name)
            last.save(state)
            files.go_back()
            yield f"{name}: back to {'its own' if files.current() else 'the shipped'} weights"
