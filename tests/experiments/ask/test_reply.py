import json
import random
import shlex
import sys

import pytest

from sbfl_fed.experiments.ask.command import NoAnswer, consult
from sbfl_fed.experiments.ask.page import FORM
from sbfl_fed.experiments.ask.reply import Edit, read_reply
from sbfl_fed.rerun.budget import Budget
from sbfl_fed.results import Line

ANSWER = {
    "suspects": [{"file": "./shop/pricing.py", "line": 21}],
    "explanation": 'Braces {"edits": []} in prose.',
    "edits": [{"file": "shop\\pricing.py", "old": "a + b", "new": ""}],
}


@pytest.mark.parametrize(
    "around", ["%s", "Sure!\n```json\n%s\n```\nUse {} here.", '{"explanation": "draft"} or %s', '{"answer": %s}']
)
def test_the_last_answer_is_found_in_whatever_surrounds_it(around):
    reply = read_reply(around % json.dumps(ANSWER, indent=1))
    assert reply == ((Line("shop/pricing.py", 21),), ANSWER["explanation"], (Edit("shop/pricing.py", "a + b", ""),))


@pytest.mark.parametrize("text", ["", "No idea.", FORM, '{"suspects": 3}', '{"a":' * 100_000, '{"edits": ['], ids=len)
def test_a_reply_without_an_answer_is_refused(text):
    with pytest.raises(NoAnswer):
        read_reply(text)


def test_fields_of_any_type_give_text_and_lines_that_can_be_stored():
    chance, oddities = random.Random(0), [None, True, -1, 1.5, 10**30, "7", "\ud800", [], [[]], {}]
    for _ in range(200):
        fields = {name: chance.choice(oddities) for name in ("file", "line", "old", "new")}
        items = [fields, chance.choice(oddities)]
        reply = read_reply(json.dumps({"suspects": items, "explanation": chance.choice(oddities), "edits": items}))
        assert {line for _, line in reply.suspects} <= {0, 7}
        assert "\ud800" not in json.dumps(reply, ensure_ascii=False)


@pytest.mark.parametrize(
    ("code", "seconds", "words"),
    [
        ("import sys; sys.exit('no key')", 100, "status 1. no key"),
        ("import time; time.sleep(200)", 0.1, "five minutes"),
        ("while True: print('x' * 9999)", 100, "too long"),
    ],
)
def test_a_command_that_goes_wrong_is_explained(tmp_path, code, seconds, words):
    with pytest.raises(NoAnswer, match=words):
        consult(shlex.join([sys.executable, "-c", code]), "page", tmp_path, Budget(seconds))


@pytest.mark.skipif(sys.platform == "win32", reason="a shell script")
def test_a_relative_program_is_found_and_no_shell_reads_its_arguments(tmp_path, monkeypatch):
    (script := tmp_path / "model").write_text('#!/bin/sh\ncat; echo "$@"; sleep 200 &\n')
    script.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    assert consult("./model '$HOME' ; *", "pâge ", tmp_path, Budget(100)) == "pâge $HOME ; *\n"
