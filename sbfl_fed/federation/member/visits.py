"""Carries a member's exchange over Flower, and visits again until it is complete."""

import time
from contextlib import suppress

import httpx
from flwr.app import Context, Message
from flwr.clientapp import ClientApp

from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.flower.envelope import MalformedMessageError, unwrap, wrap
from sbfl_fed.federation.flower.node import Node
from sbfl_fed.federation.invites import Invite
from sbfl_fed.federation.member.connection import UnreachableError
from sbfl_fed.federation.member.exchange import Exchange
from sbfl_fed.federation.protocol import Grants, Offer, Receipt

VISITS = 5  # at most, to get past lost connections
MESSAGES = 3  # in one visit


def complete(http: httpx.Client, invite: Invite, exchange: Exchange) -> Receipt:
    """Visits until nothing is left to send, and returns the last receipt."""
    for attempt in range(1, VISITS + 1):
        try:
            receipt = visit(http, exchange)
        except httpx.TransportError as error:
            if attempt == VISITS:
                raise UnreachableError(invite, error) from error
            exchange.say("the connection broke; trying again")
            time.sleep(attempt)
            continue
        if not exchange.unfinished:
            break
    return receipt


def visit(http: httpx.Client, exchange: Exchange) -> Receipt:
    exchange.begin_visit()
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
