"""The read-only dashboard and status API, behind one password."""

import base64
import secrets
from dataclasses import asdict, dataclass
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from sbfl_fed.federation.server.roster import count_aggregations, format_time, list_members
from sbfl_fed.federation.server.team import Team
from sbfl_fed.reports.templates import fill_template

VERSIONS_SHOWN = 200
HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
}


@dataclass(frozen=True)
class Dashboard:
    team: Team
    password: str

    def routes(self) -> list[Route]:
        return [Route("/", self.page), Route("/api/status", self.api), Route("/health", self.health)]

    def page(self, request: Request) -> Response:
        self._admit(request)
        page = fill_template(__package__, "dashboard.html", time=format_time, **self.status())
        return HTMLResponse(page, headers=HEADERS)

    def api(self, request: Request) -> Response:
        self._admit(request)
        return JSONResponse(self.status(), headers=HEADERS)

    def health(self, request: Request) -> Response:
        """Needs no password, so it tells only that the store answers."""
        count_aggregations(self.team.store)
        return JSONResponse({"status": "ok"}, headers=HEADERS)

    def status(self) -> dict[str, Any]:
        models = [
            {"name": name, "version": model.version, "waiting_for": model.waiting_for, "history": self._history(name)}
            for name, model in self.team.models().items()
        ]
        return {
            "format": 1,
            "version": count_aggregations(self.team.store),
            "quorum": self.team.quorum,
            "rule": self.team.rule,
            "members": [asdict(member) for member in list_members(self.team.store)],
            "models": models,
        }

    def _history(self, model: str) -> list[dict[str, Any]]:
        with self.team.store.transaction() as database:
            rows = database.execute(
                """SELECT version, at, rule, members, gradient, movement FROM versions
                   WHERE model = ? ORDER BY version DESC LIMIT ?""",
                (model, VERSIONS_SHOWN),
            )
            return [dict(row) for row in rows][::-1]

    def _admit(self, request: Request) -> None:
        if not secrets.compare_digest(offered_password(request), self.password.encode()):
            raise HTTPException(
                401, "this needs the dashboard password.", {"www-authenticate": 'Basic realm="FEDRak dashboard"'}
            )


def offered_password(request: Request) -> bytes:
    """Browsers send it as Basic, with any user name, and scripts as Bearer."""
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return value.encode()
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
