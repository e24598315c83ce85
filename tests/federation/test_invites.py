import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbfl_fed.errors import InputError
from sbfl_fed.federation.invites import Invite
from sbfl_fed.federation.server.folder import ServerFolder
from sbfl_fed.federation.server.roster import invite_member, open_roster, revoke_member

hexes = st.binary(min_size=32, max_size=32).map(bytes.hex)
hosts = st.ip_addresses().map(str) | st.sampled_from(["localhost", "fedrak.example.org", "build_7"])


@settings(derandomize=True, deadline=None)
@given(st.builds(Invite, hexes, hosts, st.integers(1, 65535), hexes))
def test_an_invite_survives_being_pasted_but_not_being_cut(invite):
    assert Invite.parse(f"  {invite.line}\r\n") == invite
    assert "secret" not in repr(invite)
    with pytest.raises(InputError, match="whole line"):
        Invite.parse(invite.line[:-1])


def test_member_names_are_checked_and_ignore_case(tmp_path):
    folder = ServerFolder(tmp_path)
    identity = folder.settle("localhost", 1)
    with open_roster(folder) as store:
        assert [invite_member(store, identity, name)[1] for name in ("Shop", "shop")] == [False, True]
        for name in ("", "<b>", "a b", "shop\n", "x" * 65):
            with pytest.raises(InputError, match="cannot name a member"):
                invite_member(store, identity, name)
        with pytest.raises(InputError, match="no member named 'cart'"):
            revoke_member(store, "cart")
