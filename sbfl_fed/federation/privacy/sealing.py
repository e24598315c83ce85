"""A list of spent faults that a member's machines leave for each other with the server, which cannot read it."""

import base64
import os

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from sbfl_fed.federation.privacy.ledger import MARK, Marks

SLOTS = 512  # always this many, so that the length tells nothing
NONCE_BYTES = 12


def seal(marks: Marks, key: bytes) -> str:
    """The latest `SLOTS` marks, encrypted."""
    plain = marks[-SLOTS:].astype(MARK).tobytes().ljust(SLOTS * MARK.itemsize, b"\0")
    nonce = os.urandom(NONCE_BYTES)
    return base64.b64encode(nonce + AESGCM(key).encrypt(nonce, plain, None)).decode()


def unseal(sealed: str, key: bytes) -> Marks | None:
    """None if it was sealed with another key, or tampered with."""
    try:
        data = base64.b64decode(sealed)
        marks = np.frombuffer(AESGCM(key).decrypt(data[:NONCE_BYTES], data[NONCE_BYTES:], None), MARK)
    except (InvalidTag, ValueError):
        return None
    return np.trim_zeros(marks, "b")
