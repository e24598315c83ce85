import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbfl_fed.errors import InputError
from sbfl_fed.federation.privacy import ledger
from sbfl_fed.federation.privacy.ledger import Account, Identities, Ledger, mark_records


@settings(derandomize=True, deadline=None, max_examples=30)
@given(nights=st.lists(st.lists(st.binary(max_size=1), unique=True), max_size=5))
def test_a_record_waits_on_its_first_night_only(tmp_path_factory, nights):
    path, seen = tmp_path_factory.mktemp("ledger") / "ledger.json", set()
    for night in nights:
        stored, marks = Ledger.load(path), mark_records(night)
        account = stored.account("defect")
        account.admit(Identities.by_name(marks))
        assert np.isin(marks, account.waiting).tolist() == [one not in seen for one in night]
        account.spend(marks)
        stored.save()
        seen.update(night)


def test_a_full_ledger_admits_nothing_instead_of_forgetting(monkeypatch):
    monkeypatch.setattr(ledger, "MOST_MARKS", 2)
    account = Account()
    account.remember(Identities.by_name(mark_records([b"a", b"b"])))
    account.admit(Identities.by_name(mark_records([b"c"])))
    assert not len(account.waiting)


@pytest.mark.parametrize(
    "text",
    [
        "",
        '{"format": 1}',
        '{"format": 1, "accounts": {"defect": {"spent": "?"}}}',
        '{"format": 2, "accounts": {"defect": {"known": "?"}}}',
        '{"format": 2, "accounts": {"defect": {"sends": true, "turns": ["a"]}}}',
    ],
)
def test_a_damaged_ledger_is_never_taken_for_an_empty_one(tmp_path, text):
    (tmp_path / "ledger.json").write_text(text)
    with pytest.raises(InputError, match=r"ledger\.json is damaged"):
        Ledger.load(tmp_path / "ledger.json")
