"""What the server does with bad updates."""

import math

import pytest

from federation.teams import send
from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.models import MODELS
from sbfl_fed.federation.protocol import LARGEST_BODY

NAME = next(iter(MODELS["defect"].start()))

BAD = [
    ({"total": {NAME: [math.nan]}}, "NaN or infinity"),
    ({"total": {NAME: [-math.inf]}}, "NaN or infinity"),
    ({"total": {NAME: [1e300]}}, "above"),
    ({"total": {NAME: [1.0, 2.0]}}, "wrong shape"),
    ({"total": {"my column": [1.0]}}, "does not have"),
    ({"total": {}}, "no values"),
    ({"version": 7}, "version mismatch"),
    ({"claim": "0" * 32}, "not granted"),
    ({"count": 0}, "count is not valid"),
    ({"epsilon": math.nan}, "epsilon is not valid"),
]


def test_bad_updates_are_rejected_with_a_reason_and_harm_nothing(own_server):
    server = own_server.start()
    send(server.invite("a"))
    update, receipt = send(good := server.invite("b"))
    before, bad = receipt.models["defect"], server.invite("c")
    assert before.waiting_for == 1

    for changes, reason in BAD:
        _, receipt = send(bad, **changes)
        assert reason in receipt.error + "".join(verdict.reason for verdict in receipt.verdicts)
        assert not any(verdict.stored for verdict in receipt.verdicts)
    with pytest.raises(FedrakError, match="oversized"):
        send(bad, total={NAME: [0.123456789] * (LARGEST_BODY // 11)})
    assert "repeated" in send(good, again=update)[1].verdicts[0].reason
    assert [server.updates(name) for name in "abc"] == [1, 1, 0]

    # One member is not a quorum, however often it sends.
    assert send(good)[1].models["defect"] == before
    after = send(bad)[1].models["defect"]
    assert after.version == 1
    assert [name for name in after.weights if after.weights[name] != pytest.approx(before.weights[name])] == [NAME]
    server.kill()
    assert "my column" not in server.log
    assert b"my column" not in server.stored_bytes()
