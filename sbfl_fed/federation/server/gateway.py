"""The gateway for members: checks the invite and the size of every request, then lets Flower's Fleet API answer."""

import logging
import secrets
import threading
import time

from flwr.serverapp import ServerApp
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.flower.link import FLEET_PATHS, FleetApi, Visit
from sbfl_fed.federation.protocol import ENROL_PATH, LARGEST_BODY, PROTOCOL, VISIT_HEADER, Enrolment, Welcome
from sbfl_fed.federation.server.roster import member_with
from sbfl_fed.federation.server.server_app import PATIENCE
from sbfl_fed.federation.server.store import Store

log = logging.getLogger("fedrak.server")

VISITS_PER_MEMBER = 16
BYTES_PER_VISIT = 2 * LARGEST_BODY


class Gateway:
    def __init__(self, store: Store, app: ServerApp) -> None:
        self._store = store
        self._app = app
        self._fleet = FleetApi()
        self._visits: dict[str, Visit] = {}

    def routes(self) -> list[Route]:
        fleet = [Route(path, self, methods=["POST"]) for path in FLEET_PATHS]
        return [Route(ENROL_PATH, self.enrol, methods=["POST"]), *fleet]

    async def enrol(self, request: Request) -> Response:
        member = await self._admit(request)
        try:
            enrolment = Enrolment.model_validate_json(await read_body(request))
        except ValidationError:
            enrolment = None
        if enrolment is None or enrolment.protocol != PROTOCOL:
            behind = "the server" if enrolment and enrolment.protocol > PROTOCOL else "this machine"
            raise HTTPException(
                400,
                f"version mismatch: it speaks protocol {PROTOCOL}, so nothing was sent. Upgrade fedrak on {behind}.",
            )
        # The oldest visits make room, because they are what killed machines leave behind.
        own = [key for key, visit in list(self._visits.items()) if visit.member == member]
        for key in own[: 1 - VISITS_PER_MEMBER]:
            self._end(key)
        key = secrets.token_hex(16)
        self._visits[key] = visit = Visit(member, enrolment.public_key.encode())
        threading.Thread(target=self._conduct, args=(key, visit), daemon=True).start()
        return Response(Welcome(visit=key, time=time.time()).model_dump_json(), media_type="application/json")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        member = await self._admit(request)
        visit = self._visits.get(request.headers.get(VISIT_HEADER, ""))
        if visit is None or visit.member != member:
            raise HTTPException(410, "this visit is over.")
        body = await read_body(request)
        visit.bytes_received += len(body)
        if visit.bytes_received > BYTES_PER_VISIT:
            raise HTTPException(413, f"oversized: a visit may send {BYTES_PER_VISIT} bytes.")
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._fleet.answer(visit, scope, replay, send)

    async def _admit(self, request: Request) -> str:
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        member = await run_in_threadpool(member_with, self._store, token)
        if member is None:
            raise HTTPException(401, "the invite is unknown or was revoked. Ask for a new one from `fedrak invite`.")
        return member

    def _conduct(self, key: str, visit: Visit) -> None:
        try:
            visit.conduct(self._app, PATIENCE)
        except FedrakError as error:
            log.error("%s", error)
        finally:
            self._end(key)

    def _end(self, key: str) -> None:
        if visit := self._visits.pop(key, None):
            visit.close()


async def read_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > LARGEST_BODY:
                raise HTTPException(413, f"oversized: a request may hold {LARGEST_BODY} bytes.")
    except ClientDisconnect:
        raise HTTPException(400, "the request was cut off.") from None
    return bytes(body)
