import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbfl_fed.errors import InputError
from sbfl_fed.federation.privacy import ledger
from sbfl_fed.federation.privacy.ledger import Account, Ledger, mark_records
from sbfl_fed.federation.privacy.sealing import SLOTS, seal, unseal

KEY = bytes(32)


def marks(count):
    return mark_records(str(number).encode() for number in range(count))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(nights=st.lists(st.lists(st.binary(max_size=1)), max_size=5))
def test_a_record_is_unspent_on_its_first_night_only(tmp_path_factory, nights):
    path, seen = tmp_path_factory.mktemp("ledger") / "ledger.json", set()
    for night in nights:
        stored = Ledger.load(path)
        assert stored.account("defect").unspent(mark_records(night)[None], "a/b").tolist() == [
            one not in seen for one in night
        ]
        stored.account("defect").spend(mark_records(night))
        stored.save()
        seen.update(night)


def test_a_full_ledger_releases_nothing_instead_of_forgetting(monkeypatch):
    monkeypatch.setattr(ledger, "MOST_MARKS", 3)
    account = Account()
    account.spend(marks(3))
    assert not account.unspent(marks(10)[None], "a/b").any()


@pytest.mark.parametrize("text", ["", '{"format": 1}', '{"format": 1, "accounts": {"defect": {"spent": "?"}}}'])
def test_a_damaged_ledger_is_never_taken_for_an_empty_one(tmp_path, text):
    (tmp_path / "ledger.json").write_text(text)
    with pytest.raises(InputError, match=r"ledger\.json is damaged"):
        Ledger.load(tmp_path / "ledger.json")


@pytest.mark.parametrize("count", [0, 3, SLOTS + 5])
def test_a_sealed_list_keeps_the_latest_marks_and_hides_how_many(count):
    sealed = seal(marks(count), KEY)
    assert np.array_equal(unseal(sealed, KEY), marks(count)[-SLOTS:])
    assert len(sealed) == len(seal(marks(1), KEY))
    assert sealed != seal(marks(count), KEY)


def test_a_sealed_list_opens_only_untouched_and_with_its_key():
    sealed = seal(marks(3), KEY)
    assert unseal(sealed, b"x" * 32) is None
    assert unseal(sealed[4:], KEY) is None
    assert unseal("", KEY) is None
