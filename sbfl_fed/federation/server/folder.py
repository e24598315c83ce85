"""The server's state folder: its certificate, its address, its rules and the dashboard's password, all owner-only."""

import hashlib
import ipaddress
import os
import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, TypeVar

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sbfl_fed.errors import InputError
from sbfl_fed.federation.invites import HOST, format_address
from sbfl_fed.federation.protocol import MOST_METRICS, MetricName
from sbfl_fed.project.files import read_document, write_atomically, write_document
from sbfl_fed.project.roots import find_root, repository_top
from sbfl_fed.project.state import State

IDENTITY_FORMAT = 1
RULES_FORMAT = 2  # format 1 had neither metrics nor the port
DEFAULT_PORT = 8642
IGNORED = "/team-*\n/.team-*\n"

Port = Annotated[int, Field(ge=0, lt=2**16)]
Stored = TypeVar("Stored", bound=BaseModel)


class Identity(BaseModel):
    """What an invite says about the server."""

    model_config = ConfigDict(frozen=True)

    name: str
    port: Port
    fingerprint: str


class Rules(BaseModel):
    """The options of `fedrak serve` that stay as they were last time."""

    model_config = ConfigDict(frozen=True)

    quorum: Annotated[int, Field(ge=1)] = 3
    rule: str = "robust"
    metrics: Annotated[list[MetricName], Field(max_length=MOST_METRICS)] = []
    port: Port = DEFAULT_PORT  # a second copy, so that the invites outlive the loss of the identity's file

    def metrics_of(self, model: str) -> list[str]:
        return self.metrics if model == "defect" else []


@dataclass(frozen=True)
class ServerFolder:
    path: Path

    @classmethod
    def at(cls, path: Path | None) -> "ServerFolder":
        """The folder at `path`, or else the default one: wherever a server has run, and otherwise the safest place."""
        if path:
            return cls(path)
        root = find_root(Path.cwd())
        in_project = cls(State(root).folder / "server")
        return in_project if in_project.database.exists() else cls.inside_git(root) or in_project

    @classmethod
    def inside_git(cls, checkout: Path) -> "ServerFolder | None":
        """A folder in the repository's own, which `git clean` and `git worktree remove` both leave alone."""
        top = repository_top(checkout)
        if top is None:
            return None
        git = top / ".git"
        if git.is_file():  # a worktree or a submodule; gitrepository-layout(5) describes both files
            git = top / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
        if (git / "commondir").is_file():
            git /= os.fsdecode((git / "commondir").read_bytes()).strip()
        return cls(git.resolve() / "fedrak-server") if git.is_dir() else None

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

    @property
    def _rules(self) -> Path:
        return self.path / "team-rules.json"

    def create(self) -> None:
        """Makes the folder, and has git ignore the server's files in it."""
        self.path.mkdir(parents=True, exist_ok=True)
        ignore = self.path / ".gitignore"
        if not any(self.path.iterdir()):
            self.path.chmod(0o700)  # a folder that holds other things keeps its mode; our files in it are owner-only
            write_atomically(ignore, "*\n", private=True)
        elif not self.key.exists():
            with ignore.open("a", encoding="utf-8") as file:
                file.write("\n" + IGNORED)

    def identity(self) -> Identity:
        if not self._identity.exists():
            raise InputError(
                f"no team server has run in {self.path}. Start `fedrak serve` first, or name its folder with --state."
            )
        return read_checked(self._identity, IDENTITY_FORMAT, Identity)

    def former_identity(self) -> Identity | None:
        """The last run's identity. If its file is lost, the key and the rules still hold all of it."""
        if self._identity.exists():
            return self.identity()
        if not self.key.exists():
            return None
        certificate = read_certificate(self.key)
        return Identity(name=name_in(certificate), port=self.rules().port, fingerprint=fingerprint_of(certificate))

    def settle(self, name: str, port: int) -> Identity:
        """Stores this run's identity. No key is ever overwritten, so going back to a name brings back its invites."""
        if self.key.exists():
            certified = name_in(read_certificate(self.key))
            if self._key_for(certified) != self._key_for(name):
                self.key.replace(self._key_for(certified))
        if not self.key.exists():
            if self._key_for(name).exists():
                self._key_for(name).replace(self.key)
            else:
                write_atomically(self.key, make_certificate(name), private=True)
        # The key file holds the certificate too, so that no crash can part them.
        certificate = read_certificate(self.key)
        write_atomically(self.certificate, certificate.public_bytes(serialization.Encoding.PEM), private=True)
        identity = Identity(name=name, port=port, fingerprint=fingerprint_of(certificate))
        write_document(self._identity, IDENTITY_FORMAT, identity.model_dump(), private=True)
        return identity

    def _key_for(self, name: str) -> Path:
        """Where the key for a public name is kept while the server goes by another."""
        digest = hashlib.sha256(str(alternative_name(name).value).lower().encode()).hexdigest()
        return self.path / f"team-key-{digest[:12]}.pem"

    def rules(self) -> Rules:
        return read_checked(self._rules, RULES_FORMAT, Rules) if self._rules.exists() else Rules()

    def save_rules(self, rules: Rules) -> None:
        write_document(self._rules, RULES_FORMAT, rules.model_dump(), private=True)

    def password(self) -> str:
        """The dashboard's password. A new one is made if its file is missing."""
        if not self.password_file.exists():
            write_atomically(self.password_file, secrets.token_urlsafe(24) + "\n", private=True)
        try:
            password = self.password_file.read_text(encoding="utf-8-sig").strip()
        except UnicodeDecodeError as error:
            raise InputError(
                f"{self.password_file} is not in UTF-8. Save it so, or delete it for a new one."
            ) from error
        if len(password) < 12:
            raise InputError(f"{self.password_file} needs at least 12 characters. Delete it to get a new password.")
        return password


def read_checked(path: Path, version: int, kind: type[Stored]) -> Stored:
    try:
        return kind.model_validate(read_document(path, version))
    except ValidationError as error:
        raise InputError(f"{path} is damaged. Restore or delete it.") from error


def read_certificate(key: Path) -> x509.Certificate:
    try:
        serialization.load_pem_private_key(key.read_bytes(), password=None)
        return x509.load_pem_x509_certificate(key.read_bytes())
    except (TypeError, ValueError) as error:
        raise InputError(f"{key} is damaged. Restore it, or delete it and give every member a new invite.") from error


def fingerprint_of(certificate: x509.Certificate) -> str:
    return certificate.fingerprint(hashes.SHA256()).hex()


def name_in(certificate: x509.Certificate) -> str:
    return str(certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value[0].value)


def alternative_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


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
    """Makes a key and a self-signed certificate. Members pin it, so it has no expiry to break a nightly job."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "FEDRak team server")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(datetime(2020, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC))  # RFC 5280, 4.1.2.5
        .add_extension(x509.SubjectAlternativeName([alternative_name(name)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    plain = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return plain + certificate.public_bytes(pem)
