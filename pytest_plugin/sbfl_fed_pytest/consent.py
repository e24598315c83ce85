"""The options that only the person at the keyboard may give, so that a checkout cannot switch them on for everyone."""

import shlex
from collections.abc import Mapping
from typing import NamedTuple

import pytest

UNCONFINED, ASK = "--fedrak-unconfined", "--fedrak-ask"


class Consent(NamedTuple):
    unconfined: bool
    ask: str | None


def consent_of(config: pytest.Config, environment: Mapping[str, str]) -> Consent:
    """Read them from the command line and from the variables that pytest started with, and from nowhere else."""
    for word in config.getini("addopts"):
        if (flag := word.partition("=")[0]) in (UNCONFINED, ASK):
            raise pytest.UsageError(f"{flag} cannot be set in pytest's configuration. Give it on the command line.")
    words = [*shlex.split(environment.get("PYTEST_ADDOPTS", "")), *map(str, config.invocation_params.args)]
    command = environment.get("FEDRAK_ASK")
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word == ASK:
            command = following
        elif word.startswith(f"{ASK}="):
            command = word.partition("=")[2]
    return Consent(UNCONFINED in words, command or None)
