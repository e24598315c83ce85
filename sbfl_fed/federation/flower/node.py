"""A Flower node inside the member's own process.

The stock SuperNode downloads the run's code from the server and executes it. This one hands each message to the
ClientApp that is installed here, has no call that fetches code, and opens no port.
"""

import time
from base64 import b64encode
from datetime import UTC, datetime

import httpx
from flwr.app import Context, Message, RecordDict
from flwr.app.message import remove_content_from_message
from flwr.clientapp import ClientApp
from flwr.common.constant import HEARTBEAT_MAX_INTERVAL, TIMESTAMP_HEADER
from flwr.common.serde import message_to_proto
from flwr.proto.fleet_pb2 import ActivateNodeRequest, PullMessagesRequest, PushMessagesRequest
from flwr.proto.message_pb2 import ConfirmMessageReceivedRequest, PullObjectRequest, PushObjectRequest
from flwr.proto.node_pb2 import Node as NodeId
from flwr.supercore.constant import FLEET_HTTP_PUBLIC_KEY_HEADER, FLEET_HTTP_SIGNATURE_HEADER
from flwr.supercore.primitives.asymmetric import generate_key_pairs, public_key_to_bytes, sign_message
from flwr.supercore.protobuf.client import ProtobufCall, ProtobufClientInterceptor, ProtobufRequestContext
from flwr.supernode.fleet_http_client import FleetHttpClient

from sbfl_fed.federation.flower.envelope import MalformedMessageError, deflate, inflate
from sbfl_fed.federation.protocol import ENROL_PATH, PROTOCOL, VISIT_HEADER, Enrolment, Welcome

PATIENCE = 120.0


class PinnedFleetClient(FleetHttpClient):
    """Flower's Fleet calls over our connection. Its own would follow redirects and proxy settings to other hosts."""

    def __init__(self, http: httpx.Client, signer: ProtobufClientInterceptor) -> None:
        self._client = http
        self._base_url = str(http.base_url).rstrip("/")
        self._interceptors = (signer,)
        self._retry_invoker = None


class Node:
    """One visit. Its key is new each time, so a killed member can come straight back."""

    def __init__(self, http: httpx.Client) -> None:
        self._private_key, public_key = generate_key_pairs()
        self._public_key = public_key_to_bytes(public_key)
        enrolment = Enrolment(protocol=PROTOCOL, public_key=self._public_key.decode())
        self._welcome = Welcome.model_validate_json(http.post(ENROL_PATH, content=enrolment.model_dump_json()).content)
        self._welcomed_at = time.monotonic()
        self._fleet = PinnedFleetClient(http, self)
        # Visits are far shorter than this interval, so none needs a heartbeat.
        request = ActivateNodeRequest(public_key=self._public_key, heartbeat_interval=HEARTBEAT_MAX_INTERVAL)
        self._id = NodeId(node_id=self._fleet.ActivateNode(request).node_id)

    def intercept(self, context: ProtobufRequestContext, call_next: ProtobufCall) -> httpx.Response:
        """Flower's node signature, but by the server's clock: it refuses a member whose own is 5 s fast."""
        now = self._welcome.time + time.monotonic() - self._welcomed_at
        timestamp = datetime.fromtimestamp(now, UTC).isoformat()
        signature = sign_message(self._private_key, timestamp.encode())
        context.request.headers.update(
            {
                VISIT_HEADER: self._welcome.visit,
                TIMESTAMP_HEADER: timestamp,
                FLEET_HTTP_PUBLIC_KEY_HEADER: b64encode(self._public_key).decode(),
                FLEET_HTTP_SIGNATURE_HEADER: b64encode(signature).decode(),
            }
        )
        return call_next(context)

    def receive(self) -> Message:
        deadline, pause = time.monotonic() + PATIENCE, 0.01
        while not (pulled := self._fleet.PullMessages(PullMessagesRequest(node=self._id))).messages_list:
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("the server sent nothing")
            time.sleep(pause)
            pause = min(2 * pause, 1.0)
        if not pulled.message_object_trees:
            raise MalformedMessageError("the message has no parts")
        run_id = pulled.messages_list[0].metadata.run_id

        def fetch(key: str) -> bytes:
            return self._fleet.PullObject(PullObjectRequest(node=self._id, run_id=run_id, object_id=key)).object_content

        tree = pulled.message_object_trees[0]
        message = inflate(tree, fetch)
        confirmation = ConfirmMessageReceivedRequest(node=self._id, run_id=run_id, message_object_id=tree.object_id)
        self._fleet.ConfirmMessageReceived(confirmation)  # or it would be delivered again
        return message

    def answer(self, app: ClientApp, message: Message) -> Message:
        """An exception stays on this machine. Flower's own node would send its text, paths and all."""
        return app(message, Context(message.metadata.run_id, self._id.node_id, {}, RecordDict(), {}))

    def send(self, reply: Message, question: Message) -> None:
        reply.metadata.created_at = question.metadata.created_at  # the server's clock again
        reply.metadata.ttl = question.metadata.ttl
        tree, contents = deflate(reply)
        head = message_to_proto(remove_content_from_message(reply))
        pushed = self._fleet.PushMessages(
            PushMessagesRequest(node=self._id, messages_list=[head], message_object_trees=[tree])
        )
        for key, content in contents.items():
            if key in pushed.objects_to_push:
                self._fleet.PushObject(
                    PushObjectRequest(
                        node=self._id,
                        run_id=reply.metadata.run_id,
                        session_id=pushed.session_id,
                        object_id=key,
                        object_content=content,
                    )
                )
