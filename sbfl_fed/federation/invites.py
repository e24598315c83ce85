"""The one line that lets a codebase in: `SECRET@HOST:PORT#CERTIFICATE_SHA256`."""

import hashlib
import hmac
import re
from dataclasses import dataclass, field

from sbfl_fed.errors import InputError

HOST = r"[A-Za-z0-9_][A-Za-z0-9._-]*|\[[0-9A-Fa-f:.]+\]"
PATTERN = re.compile(rf"([0-9a-f]{{64}})@({HOST}):([0-9]{{1,5}})#([0-9a-f]{{64}})")


@dataclass(frozen=True)
class Invite:
    secret: str = field(repr=False)
    host: str
    port: int
    fingerprint: str

    @classmethod
    def parse(cls, line: str) -> "Invite":
        match = PATTERN.fullmatch(line.strip())
        if not match or not 0 < int(match[3]) < 2**16:
            raise InputError(
                "the invite is not of the form SECRET@HOST:PORT#CERTIFICATE. "
                "Copy the whole line that `fedrak invite` printed."
            )
        return cls(match[1], match[2].strip("[]"), int(match[3]), match[4])

    @property
    def address(self) -> str:
        return format_address(self.host, self.port)

    @property
    def line(self) -> str:
        return f"{self.secret}@{self.address}#{self.fingerprint}"

    @property
    def token(self) -> str:
        """What a member sends to prove its membership."""
        return hmac.digest(self.secret.encode(), b"token", "sha256").hex()


def format_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def token_digest(token: str) -> str:
    """Hashes a token for the server to store, so that a copy of its folder holds no invite."""
    return hashlib.sha256(token.encode()).hexdigest()
