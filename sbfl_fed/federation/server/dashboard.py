"""The read-only dashboard and status API, behind one password."""

import base64
import logging
import secrets
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from sbfl_fed.errors import InputError
from sbfl_fed.federation.models import MODELS
from sbfl_fed.federation.server.folder import Rules, ServerFolder
from sbfl_fed.federation.server.status import format_time, team_status
from sbfl_fed.federation.server.store import Store
from sbfl_fed.reports.templates import fill_template
from sbfl_fed.wording import plural

log = logging.getLogger("fedrak.server")

HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
}


@dataclass(frozen=True)
class Dashboard:
    folder: ServerFolder
    store: Store
    rules: Rules

    def routes(self) -> list[Route]:
        return [Route("/", self.page), Route("/api/status", self.api), Route("/health", self.health)]

    def page(self, request: Request) -> Response:
        self._admit(request)
        status = team_status(self.store, self.rules)
        page = fill_template(__package__, "dashboard.html", time=format_time, plural=plural, about=MODELS, **status)
        return HTMLResponse(page, headers=HEADERS)

    def api(self, request: Request) -> Response:
        self._admit(request)
        return JSONResponse(team_status(self.store, self.rules), headers=HEADERS)

    def health(self, request: Request) -> Response:
        """Tells that the store answers, and nothing else, since it needs no password."""
        with self.store.transaction() as database:
            database.execute("SELECT id FROM team")
        return JSONResponse({"status": "ok"}, headers=HEADERS)

    def _admit(self, request: Request) -> None:
        """Checks the password against its file, which is read each time so that a change needs no restart."""
        try:
            password = self.folder.password()
        except InputError as error:
            log.error("%s", error)
            raise HTTPException(503, "the dashboard's password cannot be used. The server's log says why.") from error
        if not secrets.compare_digest(offered_password(request), password.encode()):
            raise HTTPException(
                401, "this needs the dashboard password.", {"www-authenticate": 'Basic realm="FEDRak dashboard"'}
            )


def offered_password(request: Request) -> bytes:
    """The password in a request. Browsers send it as Basic, with any user name, and scripts as Bearer."""
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return value.encode()
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
