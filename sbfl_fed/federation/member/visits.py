"""Visits the server until a member's exchange is complete."""

import time
from contextlib import suppress

import httpx

from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.flower.envelope import MalformedMessageError
from sbfl_fed.federation.flower.node import Node
from sbfl_fed.federation.invites import Invite
from sbfl_fed.federation.member.client_app import Exchange, build_client_app
from sbfl_fed.federation.member.connection import UnreachableError
from sbfl_fed.federation.member.folder import ledger_path
from sbfl_fed.federation.models.interface import Records, Sources
from sbfl_fed.federation.privacy.ledger import Ledger
from sbfl_fed.federation.protocol import Receipt

VISITS = 5  # at most, to get past lost connections and lost turns
MESSAGES = 3  # in one visit


def exchange_with(
    http: httpx.Client, invite: Invite, sources: Sources, records: dict[str, Records | None], epsilon: float
) -> tuple[str, Receipt, list[str]]:
    rejections: list[str] = []
    for attempt in range(1, VISITS + 1):
        exchange = Exchange(Ledger.load(ledger_path(sources.state)), invite.seal_key, records, epsilon, sources.say)
        try:
            receipt = visit(http, exchange)
        except httpx.TransportError as error:
            if attempt == VISITS:
                raise UnreachableError(invite, error) from error
            sources.say("the connection broke; trying again")
            time.sleep(attempt)
            continue
        rejections += exchange.rejections
        if not exchange.unfinished:
            break
    return exchange.team, receipt, rejections


def visit(http: httpx.Client, exchange: Exchange) -> Receipt:
    app = build_client_app(exchange)
    try:
        node = Node(http)
        for _ in range(MESSAGES):
            message = node.receive()
            reply = node.answer(app, message)
            if exchange.receipt is None:
                node.send(reply, message)
                continue
            with suppress(httpx.TransportError):  # the receipt is in hand, and the goodbye only frees the server
                node.send(reply, message)
            if exchange.receipt.error:
                raise FedrakError(
                    f"the server rejected the visit: {exchange.receipt.error}. Use the same fedrak on both."
                )
            return exchange.receipt
        raise MalformedMessageError("the visit has no end")
    except ValueError as error:  # from pydantic, protobuf or Flower
        raise FedrakError(
            "the server sent a message that this fedrak cannot read. Use the same fedrak on both."
        ) from error
