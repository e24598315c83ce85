"""Everything that crosses the wire. One visit goes:

member  Enrolment ▶      ◀ Welcome                       server
                         ◀ Offer     (Flower: query)
        Claims ▶         ◀ Grants    (Flower: train)
        Updates ▶        ◀ Receipt   (Flower: evaluate)

A member's machines take numbered turns, and an update leaves only after its turn is granted. Two machines that start
together therefore cannot both spend the same rows.
"""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from sbfl_fed.federation.arrays import Lists
from sbfl_fed.project.settings import LARGEST_EPSILON, SMALLEST_EPSILON

PROTOCOL = 1
ENROL_PATH = "/v1/enrol"
VISIT_HEADER = "fedrak-visit"
LARGEST_BODY = 4 * 2**20
LARGEST_COUNT = 2**40
MEMBER_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"

Id = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Count = Annotated[int, Field(ge=0, le=LARGEST_COUNT)]
ModelName = Annotated[str, Field(pattern=r"^[a-z]{1,16}$")]
Sealed = Annotated[str, Field(pattern=r"^[A-Za-z0-9+/=]*$", max_length=8192)]
Sentence = Annotated[str, Field(pattern=r"^[ -~]*$", max_length=400)]  # no control codes reach a terminal
Time = Annotated[float, Field(ge=0, le=2**35)]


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
    waiting_for: Count  # more members, before the next version


class Turns(Payload):
    """What all of this member's machines have claimed so far for one model."""

    taken: Count = 0
    last_at: Time = 0.0
    sealed: Sealed = ""
    records: Count = 0  # at least so many have been released, going by the noised counts


class Offer(Payload):
    team: Id
    member: Annotated[str, Field(pattern=MEMBER_NAME)]
    models: dict[ModelName, TeamModel]
    turns: dict[ModelName, Turns]


class Claim(Payload):
    id: Id  # random
    model: ModelName
    turn: Count
    sealed: Sealed


class Claims(Payload):
    claims: Annotated[list[Claim], Field(max_length=4)]


class Grants(Payload):
    granted: list[Id]


class Update(Payload):
    claim: Id
    model: ModelName
    version: Count  # of the weights at which the gradients were taken
    epsilon: Annotated[float, Field(ge=SMALLEST_EPSILON, le=LARGEST_EPSILON)] | None  # None: no noise was added
    count: Annotated[int, Field(ge=1, le=10**9)]
    total: Lists


class Updates(Payload):
    updates: Annotated[list[Update], Field(max_length=4)]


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
