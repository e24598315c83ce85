import re

import pytest

from sample_runs import make_run, many_statements, nasty_ranking, ranked, two_causes
from sbfl_fed.reports import explanation, terminal
from sbfl_fed.reports.console import Console, cells


def every_view(ranking, console):
    best = ranking.suspects.top(1)[0]
    return [
        terminal.render(ranking, console, 10),
        terminal.render_regions(ranking, ranking.suspects.functions(), console, 10),
        explanation.render(ranking, best, console),
    ]


def test_each_cause_gets_its_own_list():
    assert terminal.render(two_causes(), Console(60), 10) == (
        "────────────────── fedrak: where to look ───────────────────\n"
        "Cause 1 of 2: t.py::test_add and 1 more\n"
        "assert 1 == 2\n"
        "1  m.py:2  in add                                      1.000\n"
        "     1 │ def add(a, b):\n"
        "   ❯ 2 │     return a - b\n"
        "   · run by both failing tests and 0 of 1 passing\n"
        "\n"
        "Cause 2 of 2: t.py::test_half\n"
        "assert 1 == 2\n"
        "1  m.py:7  in half                                     1.000\n"
        "     6 │ a += 0\n"
        "   ❯ 7 │ return (\n"
        "     8 │     a / 3\n"
        "     9 │ )\n"
        "   · run by the failing test and 0 of 1 passing\n"
        "\n"
        "2  m.py:6  in half                                     0.707\n"
        "     6 │ a += 0\n"
        "   run by 1 failing, 1 passing\n"
        "\n"
        "3 failing, 1 passing · formula ochiai\n"
        "Why, and which tests: fedrak explain m.py:2\n"
    )


def test_ties_are_marked_and_the_hidden_ones_counted():
    text = terminal.render(many_statements(30), Console(), 3)
    assert text.count("1= m.py:") == 3
    assert "and 20 more statements tied at rank 1" in text


def test_a_percentage_appears_only_with_a_calibrated_chance():
    assert "%" not in terminal.render(two_causes(), Console(), 10)
    assert re.search(r" 61% ████▉\n", terminal.render(nasty_ranking(), Console(), 10))


@pytest.mark.parametrize("colour", [False, True])
def test_users_text_cannot_drive_a_terminal_or_a_ci_runner(colour):
    for text in every_view(nasty_ranking(), Console(400, colour)):
        assert ("\x1b[" in text) == colour
        plain = re.sub(r"\x1b\[[\d;]+m", "", text)
        assert "[bold red]x[/] \\x1b[2J\\x07" in plain
        assert not re.search("[\x00-\x09\x0b-\x1f\u202e\udc80]", plain)
        assert not re.search(r"^\s*::|##\[", text, re.MULTILINE)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_fits_the_terminals_encoding(encoding):
    for text in every_view(nasty_ranking(), Console(encoding=encoding)):
        assert text.encode(encoding).startswith(b"-----")
        assert "\\u2502" not in text


def test_long_and_wide_source_stays_within_the_width():
    source = f"def {'f' * 200}():\n    return '{'漢' * 200}'\n"
    ranking = ranked(make_run({"t.py::a": ("failed", {"m.py": [2]})}, {"m.py": source}, "x" * 500))
    assert {max(map(cells, text.splitlines())) for text in every_view(ranking, Console(80))} == {80}


def test_a_lead_is_not_called_a_fix():
    for text in every_view(nasty_ranking(), Console()):
        assert "A lead, not a fix" in text
        assert "   - x = 1\n   + x = 2" in text


def test_an_explanation_gives_each_signals_factor():
    text = every_view(nasty_ranking(), Console())[2]
    assert re.search(r"×4\.00 █+", text)
    assert re.search(r"×0\.50 █+ +is a plain assignment", text)
