"""Flower's SuperLink, inside the server's own process.

The stock `flower-superlink` program puts its Control API, which runs code and asks for no credentials, on the port that
members use. Here only the Fleet API exists, and only behind the gateway. Each visit is one Flower run on its own link
state, so a member can neither see nor stall another's messages, and what a killed member leaves is dropped whole.
"""

import logging
import threading
import time
from collections.abc import Iterable
from contextvars import ContextVar

from fastapi import FastAPI
from flwr.app import Context, Message, Metadata, RecordDict
from flwr.app.message import make_message
from flwr.common.constant import NOOP_FLWR_AID, SUPERLINK_NODE_ID
from flwr.server.superlink.linkstate import LinkState, LinkStateFactory
from flwr.serverapp import ServerApp
from flwr.supercore.constant import FLWR_IN_MEMORY_DB_NAME, NOOP_FEDERATION_ID, TaskType
from flwr.supercore.error import http_error_translator
from flwr.supercore.object_store import NoObjectInStoreError, ObjectStoreFactory
from flwr.supercore.protobuf.translation import ProtobufTranslationMiddleware
from flwr.superlink.federation import NoOpFederationManager
from flwr.superlink.grid.inmemory_grid import InMemoryGrid
from flwr.superlink.routers.fleet.node_auth import NodeAuthMiddleware
from flwr.superlink.routers.fleet.router import router as fleet_router
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.types import Receive, Scope, Send

from sbfl_fed.federation.flower.envelope import deflate, inflate

FLEET_CALLS = (
    "activate-node",
    "pull-messages",
    "pull-object",
    "confirm-message-received",
    "push-messages",
    "push-object",
)
FLEET_PATHS = tuple(f"/v1/fleet/{call}" for call in FLEET_CALLS)
MESSAGE_LIFE = 3600.0
HEARTBEAT_SECONDS = 10.0

_current: ContextVar[LinkState] = ContextVar("link state")


class Visit(InMemoryGrid):
    """One run with one node, and the `Grid` through which the ServerApp reaches that node."""

    def __init__(self, member: str, public_key: bytes) -> None:
        super().__init__(LinkStateFactory(FLWR_IN_MEMORY_DB_NAME, NoOpFederationManager(), ObjectStoreFactory()))
        self.member = member
        self.bytes_received = 0
        self._news = threading.Event()
        self._closed = False
        self._node_id = self.state.create_node(NOOP_FLWR_AID, member, public_key, 0)
        run_id = self.state.create_run(
            None, None, None, {}, NOOP_FEDERATION_ID, None, NOOP_FLWR_AID, TaskType.SERVER_APP
        )
        self.set_run(self.state.get_run(run_ids=[run_id])[0])
        self._task_id = self.run.primary_task_id or 0
        self.state.claim_task(self._task_id)
        self.state.activate_task(self._task_id)

    def conduct(self, app: ServerApp, patience: float) -> None:
        """Run `app` to its end, once the node has come online."""
        deadline = time.monotonic() + patience
        while not self.get_node_ids():
            if not self._wait(deadline):
                return
        app(self, Context(self.run.run_id, SUPERLINK_NODE_ID, {}, RecordDict(), {"member": self.member}))

    def notify(self) -> None:
        self._news.set()

    def close(self) -> None:
        self._closed = True
        self._news.set()

    def create_message(
        self, content: RecordDict, message_type: str, dst_node_id: int, group_id: str, ttl: float | None = None
    ) -> Message:
        # `Message(content, node, type)` takes the run from a global, and many runs share this process.
        address = (self.run.run_id, "", SUPERLINK_NODE_ID, dst_node_id, "", group_id)
        return make_message(Metadata(*address, time.time(), ttl or MESSAGE_LIFE, message_type), content)

    def push_messages(self, messages: Iterable[Message]) -> list[str]:
        ids = []
        for message in messages:
            tree, contents = deflate(message)
            # The parts go in first, so that a node which sees the message can fetch all of them.
            for key in self.state.object_store.preregister(self.run.run_id, tree):
                self.state.object_store.put(key, contents[key])
            self.state.store_messages([message])
            ids.append(tree.object_id)
        return ids

    def send_and_receive(self, messages: Iterable[Message], *, timeout: float | None = None) -> list[Message]:
        """Sleeps until the gateway has news. Returns nothing if the node goes away."""
        deadline = time.monotonic() + (timeout or MESSAGE_LIFE)
        asked = self.push_messages(messages)
        # `pull_messages` would delete a reply's parts, some of which are still on their way.
        while not (heads := self.state.get_messages(dst_node_id=SUPERLINK_NODE_ID, reply_to_message_ids=asked)):
            if not self._wait(deadline):
                return []
        store = self.state.object_store

        def fetch(key: str) -> bytes:
            while not (content := store.get(key)):
                if not self._wait(deadline):
                    raise NoObjectInStoreError(key)
            return content

        try:
            return [inflate(store.get_object_tree(head.metadata.message_id), fetch) for head in heads]
        except NoObjectInStoreError:
            return []

    def _wait(self, deadline: float) -> bool:
        if not self._closed:
            self._news.wait(min(HEARTBEAT_SECONDS, max(0.0, deadline - time.monotonic())))
            self._news.clear()
        return not self._closed and time.monotonic() < deadline and self.state.acknowledge_task_heartbeat(self._task_id)


class FleetApi:
    """Flower's own routes and node authentication, answering from the link state of the caller's visit."""

    def __init__(self) -> None:
        logging.getLogger("flwr").disabled = True  # it would log what members send
        self._app = FastAPI(
            openapi_url=None,
            middleware=[
                Middleware(BaseHTTPMiddleware, dispatch=http_error_translator),
                Middleware(ProtobufTranslationMiddleware),
                Middleware(NodeAuthMiddleware),
            ],
        )
        self._app.include_router(fleet_router)
        self._app.state.linkstate_factory = self

    def state(self) -> LinkState:
        return _current.get()

    async def answer(self, visit: Visit, scope: Scope, receive: Receive, send: Send) -> None:
        previous = _current.set(visit.state)
        try:
            await self._app(scope, receive, send)
        finally:
            _current.reset(previous)
            visit.notify()
