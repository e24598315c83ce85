"""HTTPS to the invite's address and certificate, and to nowhere else."""

import hashlib
import ssl

import httpx
from pydantic import ValidationError

from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.invites import Invite
from sbfl_fed.federation.protocol import LARGEST_BODY, Refusal

CONNECT_SECONDS = 20.0
ANSWER_SECONDS = 120.0


class UnreachableError(FedrakError):
    """Trying again later may work."""

    def __init__(self, invite: Invite, error: Exception) -> None:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        super().__init__(
            f"cannot reach the team server at {invite.address} ({cause}). "
            "Check that `fedrak serve` is running, then join again: nothing is lost or counted twice."
        )


class PinnedTransport(httpx.HTTPTransport):
    """Reads no more of an answer than the protocol allows, and unpacks none."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        response = super().handle_request(request)
        body = bytearray()
        try:
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > LARGEST_BODY:
                    raise FedrakError("the server's answer is larger than any that `fedrak serve` sends.")
        finally:
            response.close()
        if response.status_code == httpx.codes.GONE or response.is_server_error:
            raise httpx.RemoteProtocolError("the server broke off the visit")
        if response.status_code != httpx.codes.OK:
            raise FedrakError(f"the server refused: {refusal_reason(response.status_code, bytes(body))}")
        return httpx.Response(response.status_code, content=bytes(body))


def refusal_reason(status: int, body: bytes) -> str:
    try:
        return Refusal.model_validate_json(body).error
    except ValidationError:
        return f"HTTP status {status}."


def connect(invite: Invite) -> httpx.Client:
    """Checks the certificate before anything secret is sent."""
    try:
        certificate = ssl.get_server_certificate((invite.host, invite.port), timeout=CONNECT_SECONDS)
    except (OSError, UnicodeError) as error:
        raise UnreachableError(invite, error) from error
    if hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest() != invite.fingerprint:
        raise FedrakError(
            f"the certificate at {invite.address} is not the one in the invite, so nothing was sent. "
            "If the server was set up anew, ask for a new invite; if not, something stands between you and it."
        )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False  # only this one certificate is trusted, whichever name leads to it
    context.load_verify_locations(cadata=certificate)
    return httpx.Client(
        base_url=f"https://{invite.address}",
        headers={"authorization": f"Bearer {invite.token}"},
        transport=PinnedTransport(verify=context),
        timeout=httpx.Timeout(ANSWER_SECONDS, connect=CONNECT_SECONDS),
        trust_env=False,
    )
