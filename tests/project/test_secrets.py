import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbfl_fed.project.secrets import Secrets, mask, secret_values

TOKEN = "zq7/Made'Up\\X91é+k3v8w2r5t6y0p4"


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("API_TOKEN", "abc123xyz", "abc123xyz"),
        ("AWS_SECRET_ACCESS_KEY", "abc123xyz", "abc123xyz"),
        ("PGPASSWORD", "abc123xyz", "abc123xyz"),
        ("MYSQL_PWD", "abc123xyz", "abc123xyz"),
        ("stripe_key", "abc123xyz", "abc123xyz"),
        ("DATABASE_URL", "postgres://app:abc123xyz@db/app", "abc123xyz"),
        ("ODBC", "Server=db;Password=abc123xyz;", "abc123xyz"),
        ("DATABASE_URL", "postgres://db:5432/app", None),
        ("PWD", "/home/abc123xyz", None),
        ("OLDPWD", "/home/abc123xyz", None),
        ("SSH_AUTH_SOCK", "/run/abc123xyz", None),
        ("KEYBOARD", "abc123xyz", None),
        ("GIT_AUTHOR_NAME", "abc123xyz", None),
        ("TOKENIZERS_PARALLELISM", "abc123xyz", None),
    ],
)
def test_secrets_are_told_by_name_or_by_their_place_in_a_url(name, value, secret):
    assert list(secret_values({name: value}).values()) == ([secret] if secret else [])


@pytest.mark.parametrize(
    "spelling",
    [
        TOKEN,
        repr(TOKEN),
        repr(repr(TOKEN)),
        repr(TOKEN.encode()),
        json.dumps(TOKEN),
        quote(TOKEN, safe=""),
        f"'{TOKEN[:5]}...{TOKEN[-5:]}'",
        f"Skipping 9 identical leading characters\n- {TOKEN[9:]}",
    ],
)
def test_a_secret_is_masked_however_it_was_escaped_or_cut(spelling):
    masked = Secrets({"T": TOKEN}).mask(f"assert {spelling} == 1")
    assert masked.startswith("assert ") and masked.endswith(" == 1")
    assert not any(part in masked for part in ("zq7", "Made", "X91", "k3v8", "y0p4"))


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_secret_is_masked_in_basic_authentication(user):
    header = base64.b64encode(f"{user}:{TOKEN}".encode()).decode()
    assert len(Secrets({"T": TOKEN}).mask(header).replace("<secret>", "")) < 12


def test_switches_and_words_that_hold_a_short_secret_stay(monkeypatch):
    monkeypatch.setenv("USE_AUTH", "true")
    monkeypatch.setenv("DB_PASS", "secret")
    assert mask("true secretary 'secret'") == "true secretary '<secret>'"


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.text(min_size=8), st.text("ab =-/"))
def test_arguments_and_test_ids_can_be_restored(value, around):
    secrets = Secrets({"TOKEN": value})
    argument = f"{around}{value}{around}"
    test = f"t.py::test_a[{value.encode('unicode_escape').decode()}]"
    assert secrets.unmask(secrets.mask_reversibly(argument)) == argument != secrets.mask_reversibly(argument)
    assert secrets.unmask(secrets.mask_test_id(test)) == test != secrets.mask_test_id(test)
