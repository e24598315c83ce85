"""The server's state folder: its certificate, its address and the dashboard's password, all owner-only."""

import hashlib
import ipaddress
import re
import secrets
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

from sbfl_fed.errors import InputError
from sbfl_fed.federation.invites import HOST, format_address
from sbfl_fed.project.files import read_document, write_atomically, write_document
from sbfl_fed.project.roots import find_root, repository_top
from sbfl_fed.project.state import State

FORMAT = 1
DEFAULT_QUORUM, DEFAULT_RULE = 3, "robust"
IGNORED = "/team-*\n/.team-*\n"


@dataclass(frozen=True)
class Identity:
    """What an invite says about the server."""

    name: str
    port: int
    fingerprint: str


@dataclass(frozen=True)
class ServerFolder:
    path: Path

    @classmethod
    def at(cls, path: Path | None) -> "ServerFolder":
        """The default in a checkout is inside `.git`, since `git clean` would take the keys with the ignored files."""
        root = find_root(Path.cwd())
        git = (repository_top(root) or root) / ".git"
        return cls(path or (git / "fedrak-server" if git.is_dir() else State(root).folder / "server"))

    @property
    def database(self) -> Path:
        return self.path / "team-store.sqlite"

    @property
    def key(self) -> Path:
        return self.path / "team-key.pem"

    @property
    def certificate(self) -> Path:
        return self.path / "team-certificate.pem"

    @property
    def password_file(self) -> Path:
        return self.path / "team-dashboard-password"

    @property
    def lock(self) -> Path:
        return self.path / "team-server.lock"

    @property
    def _identity(self) -> Path:
        return self.path / "team-identity.json"

    def create(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        ignore = self.path / ".gitignore"
        if not any(self.path.iterdir()):
            self.path.chmod(0o700)  # a folder that holds other things keeps its mode; our files in it are owner-only
            write_atomically(ignore, "*\n", private=True)
        elif not self._identity.exists():
            with ignore.open("a", encoding="utf-8") as file:
                file.write("\n" + IGNORED)

    def identity(self) -> Identity:
        if not self._identity.exists():
            raise InputError(
                f"no team server has run in {self.path}. Start `fedrak serve` first, or name its folder with --state."
            )
        stored = read_document(self._identity, FORMAT)
        return Identity(stored["name"], stored["port"], stored["fingerprint"])

    def former_identity(self) -> Identity | None:
        return self.identity() if self._identity.exists() else None

    def settle(self, name: str, port: int) -> Identity:
        """Keeps the certificate, and so every invite, for as long as the public name stays the same."""
        former = self.former_identity()
        if former is None or former.name != name or not self.key.exists():
            write_atomically(self.key, make_certificate(name), private=True)
        # The key file holds the certificate too, so that no crash can part them.
        stored = x509.load_pem_x509_certificate(self.key.read_bytes())
        certificate = stored.public_bytes(serialization.Encoding.PEM).decode()
        write_atomically(self.certificate, certificate, private=True)
        if not self.password_file.exists():
            write_atomically(self.password_file, secrets.token_urlsafe(24) + "\n", private=True)
        identity = Identity(name, port, hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest())
        write_document(self._identity, FORMAT, vars(identity), private=True)
        return identity

    def settle_rules(self, quorum: int | None, rule: str | None) -> tuple[int, str]:
        """Those that are not given stay as they were last time."""
        path = self.path / "team-rules.json"
        last = read_document(path, FORMAT) if path.exists() else {}
        quorum, rule = quorum or last.get("quorum", DEFAULT_QUORUM), rule or last.get("rule", DEFAULT_RULE)
        write_document(path, FORMAT, {"quorum": quorum, "rule": rule}, private=True)
        return quorum, rule

    def password(self) -> str:
        password = self.password_file.read_text(encoding="utf-8").strip()
        if len(password) < 12:
            raise InputError(f"{self.password_file} needs at least 12 characters. Delete it to get a new password.")
        return password


def check_public_name(name: str) -> None:
    try:
        if ":" in name:
            ipaddress.IPv6Address(name)
        valid = len(name) < 254 and re.fullmatch(HOST, format_address(name, 0).removesuffix(":0"))
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"--public-name {name!r} is not a host name or an IP address. Give it without scheme or port.")


def make_certificate(name: str) -> bytes:
    """A key and a self-signed certificate. Members pin it, so it has no expiry to break a nightly job."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "FEDRak team server")])
    try:
        alternative: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        alternative = x509.DNSName(name)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(datetime(2020, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC))  # RFC 5280, 4.1.2.5
        .add_extension(x509.SubjectAlternativeName([alternative]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    plain = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return plain + certificate.public_bytes(pem)
