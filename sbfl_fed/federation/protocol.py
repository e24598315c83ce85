"""Everything that crosses the wire. One visit goes:

member  Enrolment ▶      ◀ Welcome                       server
                         ◀ Offer     (Flower: query)
        Claims ▶         ◀ Grants    (Flower: train)
        Updates ▶        ◀ Receipt   (Flower: evaluate)

Whatever a member sends for a model belongs to a turn, which has a random id. A claim names the turn that it follows,
and is granted only if that is the member's last. So of two copies of one ledger, only one can go on sending.
"""

import hashlib
import secrets
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from sbfl_fed.federation.arrays import LARGEST_SUM, Lists
from sbfl_fed.project.settings import LARGEST_EPSILON, SMALLEST_EPSILON

PROTOCOL = 2
ENROL_PATH = "/v1/enrol"
VISIT_HEADER = "fedrak-visit"
LARGEST_BODY = 4 * 2**20
LARGEST_COUNT = 2**40
MOST_METRICS = 2000
LONGEST_METRIC = 200
TURNS_KEPT = 1000
MEMBER_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"

Id = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Count = Annotated[int, Field(ge=0, le=LARGEST_COUNT)]
NoisedCount = Annotated[int, Field(ge=1, le=10**9)]
Epsilon = Annotated[float, Field(ge=SMALLEST_EPSILON, le=LARGEST_EPSILON)] | None  # None: no noise was added
ModelName = Annotated[str, Field(pattern=r"^[a-z]{1,16}$")]
MetricName = Annotated[str, Field(min_length=1, max_length=LONGEST_METRIC)]
Sentence = Annotated[str, Field(pattern=r"^[ -~]*$", max_length=400)]  # no control codes reach a terminal
Time = Annotated[float, Field(ge=0, le=2**35)]


def new_turn() -> str:
    return secrets.token_hex(16)


def numbered_turn(model: str, number: int) -> str:
    """The id that ledgers and servers both give to a turn of format 1, which had only a number."""
    return hashlib.sha256(f"{model} {number}".encode()).hexdigest()[:32]


class Payload(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, ser_json_inf_nan="constants")


class Enrolment(Payload):
    protocol: Count
    public_key: Annotated[str, Field(max_length=1000)]  # made for this visit, and forgotten after it


class Welcome(Payload):
    visit: Id
    time: Time  # Flower checks signed timestamps, so the member signs by the server's clock


class Refusal(Payload):
    error: Sentence


class TeamModel(Payload):
    version: Count
    weights: Lists
    waiting_for: Count  # members whose updates the next version still needs
    metrics: Annotated[list[MetricName], Field(max_length=MOST_METRICS)] = []  # as declared by `serve --metrics`


class Offer(Payload):
    team: Id
    member: Annotated[str, Field(pattern=MEMBER_NAME)]
    models: dict[ModelName, TeamModel]
    turns: dict[ModelName, Annotated[list[Id], Field(max_length=TURNS_KEPT)]]  # this member's latest, oldest first


class Claim(Payload):
    id: Id
    model: ModelName
    follows: Id | None  # None for a member's first turn


class Claims(Payload):
    claims: Annotated[list[Claim], Field(max_length=4)]


class Grants(Payload):
    granted: list[Id]


class Update(Payload):
    claim: Id
    model: ModelName
    version: Count  # of the weights at which the gradients were taken
    epsilon: Epsilon
    count: NoisedCount
    total: Lists


class Gain(Payload):
    """By how much a version beats the shipped weights on a member's held-back records, with noise."""

    claim: Id
    model: ModelName
    version: Count
    epsilon: Epsilon
    count: NoisedCount
    total: Annotated[float, Field(ge=-LARGEST_SUM, le=LARGEST_SUM)]
    noise: Annotated[float, Field(ge=0, le=LARGEST_SUM)]  # the standard deviation of the noise in `total`


class Updates(Payload):
    updates: Annotated[list[Update], Field(max_length=4)]
    gains: Annotated[list[Gain], Field(max_length=4)] = []


class Verdict(Payload):
    claim: Id
    stored: bool  # by this visit or an earlier one
    reason: Sentence = ""  # why this visit's copy was rejected


class Receipt(Payload):
    verdicts: list[Verdict] = []
    models: dict[ModelName, TeamModel]
    error: Sentence = ""  # why the member's last message could not be read


class Goodbye(Payload):
    pass
