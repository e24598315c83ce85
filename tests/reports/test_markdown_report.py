import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import sbfl_fed
from sample_runs import (
    UNDO_PATCH,
    diagnosed,
    edited,
    explained,
    green_ranking,
    make_run,
    many_causes,
    many_statements,
    nasty_ranking,
    ranked,
    two_causes,
)
from sbfl_fed.results import Cause, Change, Proposal

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def tokens(ranking):
    blocks = PARSER.parse(sbfl_fed.render(ranking, "markdown"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def structure(ranking):
    return [token.type for token in tokens(ranking) if token.type not in ("text", "code_inline")]


def test_it_gives_the_failure_suspects_source_reasons_and_command():
    text = sbfl_fed.render(two_causes(), "markdown")
    assert "### Cause 2 of 2 · 1 test\n\n`t.py::test_half`\n\n```text\nassert 1 == 2\n```" in text
    assert "| 1 | `m.py:2` in `add` | `return a - b` | 1.000 |" in text
    assert "   1 | def add(a, b):\n > 2 |     return a - b\n" in text
    assert "- Line 2 is run by both failing tests and 0 of 1 passing" in text
    assert re.search(r'```sh\npytest "?t.py::test_half"?\n```', text)


def test_users_text_makes_no_markup_mention_or_link():
    found = tokens(nasty_ranking())
    assert not {token.type for token in found} & {"html_inline", "html_block", "link_open", "image"}
    assert not re.search(r"@octocat|#1|http:|<script", " ".join(each.content for each in found if each.type == "text"))
    assert [token.tag for token in found if token.type == "heading_open"] == ["h2", "h3", "h4"]
    assert sum(token.type == "td_open" for token in found) == 8
    assert any("A lead, not a fix" in token.content for token in found)


def with_text(text):
    source = "x = 1  # " + re.sub("[\r\n]", " ", text)
    ranking = ranked(make_run({f"t.py::a{text}": ("failed", {"m.py": [1]})}, {"m.py": source}, "x" + text))
    cause = Cause("data", summary=text + "x", files=(text,), patch=text + "x")
    fields = {
        "cause": cause,
        "changes": (Change("data", text),),
        "proposal": Proposal(text, text + "x", check=f"x{text}"),
    }
    return explained(ranking, f"shares {text}", weak=text + "x", **fields)._replace(notes=[text + "x"])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text("`|\\*_~<>[]()!#-. \n\ra", max_size=12))
def test_no_text_changes_the_documents_structure(text):
    assert structure(with_text(text)) == structure(with_text("plain"))


def test_it_fits_in_a_comment():
    ranking = many_statements(200, f"step('{'y' * 5000}')")
    text = sbfl_fed.render(ranking._replace(notes=["n" * 5000] * 200), "markdown", top=200)
    assert len(text) < 65_536
    assert "The rest does not fit" in text


def test_it_gives_changes_edits_and_the_chance_that_no_line_is_at_fault():
    text = sbfl_fed.render(edited(), "markdown")
    assert "`shop/rates.json` · `taxlib (1.0 to 2.0)`" in text
    assert "-    |     return total - rebate\n+> 3 |     return total + rebate" in text
    assert "| | Not a line of your code | | 25% |" in text


def test_after_reruns_it_gives_the_verdict_a_whole_patch_the_values_and_the_models_fix():
    text = sbfl_fed.render(diagnosed(), "markdown")
    assert "### Cause 1 of 4 · 1 test · verified: an edit to shop/pricing.py:3, in discount" in text
    assert UNDO_PATCH in [token.content for token in tokens(diagnosed()) if token.type == "fence"]
    assert "rebate = 120   (passing: 0)" in text
    assert "Your model's fix, verified by reruns, and not applied" in text


def test_causes_without_room_are_listed_and_then_counted():
    text = sbfl_fed.render(many_causes(100), "markdown")
    assert "- Cause 7 of 100 · 1 test · verified" in text
    assert "… and 44 more causes, of 44 failing tests." in text


def test_a_green_run_says_so():
    assert "No test failed" in sbfl_fed.render(green_ranking(), "markdown")
