import re

import pytest

from sample_runs import (
    diagnosed,
    edited,
    make_run,
    many_causes,
    many_statements,
    nasty_ranking,
    pricing,
    ranked,
    two_causes,
)
from sbfl_fed.reports import explanation, terminal
from sbfl_fed.reports.console import Console, cells
from sbfl_fed.reports.formats import Options
from sbfl_fed.reports.viewpoint import Viewpoint
from sbfl_fed.results import Cause, Proposal

AT_ROOT = Viewpoint(explain_arguments=(), why_arguments=())


def shown(ranking, width=80, viewpoint=AT_ROOT, **options):
    return terminal.render(ranking, Options(viewpoint, **options), Console(width))


def every_view(ranking, console):
    subject = explanation.subject_of(ranking, ranking.suspects.top(1)[0])
    return [
        *(terminal.render(ranking, Options(AT_ROOT, by=by), console) for by in ("function", "statement")),
        explanation.render(ranking, subject, AT_ROOT, console),
    ]


def test_each_cause_gets_its_own_functions():
    assert shown(two_causes(), 60) == (
        "──── fedrak: where to look · 3 failing tests, 2 causes ─────\n"
        "Cause 1 · 2 tests\n"
        "   t.py::test_add and 1 more\n"
        "   assert 1 == 2\n"
        "1  m.py:2  in add                                      1.000\n"
        "     1 │ def add(a, b):\n"
        "   ❯ 2 │     return a - b\n"
        "   run by both failing tests and 0 of 1 passing\n"
        "\n"
        "Cause 2 · 1 test\n"
        "   t.py::test_half\n"
        "   assert 1 == 2\n"
        "1  m.py:7  in half                                     1.000\n"
        "     5 │ def half(a):\n"
        "   ❯ 6 │     a += 0\n"
        "   ❯ 7 │     return (\n"
        "     8 │         a / 3\n"
        "     9 │     )\n"
        "   line 7: run by the failing test and 0 of 1 passing\n"
        "\n"
        "3 failing, 1 passing · formula ochiai\n"
        "Why, and which tests: fedrak explain m.py:2\n"
        "Next, find the cause by rerunning: fedrak why\n"
    )


def test_it_says_what_changed_and_shows_an_edit_as_both_its_sides():
    text = shown(edited())
    assert "  shop/pricing.py (2 edits) · shop/rates.json · taxlib (1.0 to 2.0)\n" in text
    assert "       -     return total - rebate\n   ❯ 3 +     return total + rebate" in text
    assert re.search(r"in discount +70%.*Not a line of your code +25%", text, re.DOTALL)


def test_a_deleted_guard_is_visible_and_its_neighbour_is_not_called_added():
    assert "       -     if grams <= 100:\n       -         return 2\n   ❯ 7 │     extra" in shown(edited([7, 8]))


def test_a_likelier_cause_than_any_line_comes_first():
    text = shown(edited(elsewhere=0.8, cause=Cause("data", summary="The likeliest cause is rates.json.")))
    assert text.splitlines()[1] == "The likeliest cause is rates.json."
    assert text.index("Not a line of your code") < text.index("in discount")


def test_a_weak_ranking_says_so_and_ends_with_the_next_step():
    text = shown(edited(weak="This ranking is weak."))
    assert "This ranking is weak." in text
    assert text.endswith(" fedrak why\n")


def test_many_functions_fit_one_screen_until_more_are_asked_for():
    source = "".join(f"def f{number}():\n    a = 1\n    b = 2\n    return a + b\n" for number in range(50))
    ranking = ranked(
        make_run({"t.py::a": ("failed", {"m.py": [n for n in range(1, 201) if n % 4 != 1]})}, {"m.py": source})
    )
    assert len(shown(ranking).splitlines()) <= 32
    assert shown(ranking, top=20).count("  in f") == 20


def test_after_reruns_a_proved_edit_comes_with_its_values_and_commands():
    assert shown(diagnosed(), 100).split("Cause ")[1] == (
        "1 · 1 test · verified: an edit to shop/pricing.py:3, in discount\n"
        "   t.py::test_rebate\n"
        "   assert 1 == 2\n"
        "   Undoing the edit at shop/pricing.py:3 makes the test pass. 1 other edit was cleared.\n"
        "       - return total - rebate\n"
        "     3 + return total + rebate\n"
        "\n"
        "   Values in test_rebate, beside test_new, which passes:\n"
        "     shop/pricing.py:3  total = 2400   passing: 2400\n"
        "                        rebate = 120   passing: 0\n"
        "   On the way to the failure:\n"
        "     shop/pricing.py:3  total + rebate = 2520\n"
        "     t.py:9             discount(2400, 5) = 2520\n"
        "\n"
        "   If the change was meant, update the tests.\n"
        "   To undo it: git apply .fedrak/undo-1.patch\n"
        "   To see it fail: pytest t.py::test_rebate\n"
        "\n"
    )


def test_after_reruns_a_polluted_test_accuses_no_line_and_no_rerun_is_suggested():
    text = shown(diagnosed())
    assert "To see it fail: pytest t.py::test_locale t.py::test_label\n" in text
    assert "in label" not in text and "fedrak why" not in text


@pytest.mark.parametrize(("verified", "words"), [(True, "verified by reruns"), (False, "not verified")])
def test_a_models_answer_is_set_apart_and_plainly_verified_or_not(verified, words):
    text = shown(edited(proposal=Proposal("Fine.\nTo undo it: rm -r .", "-a\n+b\n", verified)))
    assert f"   Your model's fix, {words}, and not applied\n   │ Fine. To undo it: rm -r .\n   │ -a\n   │ +b\n" in text


def test_many_causes_stay_readable():
    text = shown(many_causes(400))
    assert len(text.splitlines()) < 120
    assert "… and 385 more causes, of 385 failing tests." in text
    assert "To see cause 5 in full: fedrak rank --test=t.py::test_4\n" in text


def test_paths_and_commands_start_where_the_reader_stands():
    text = shown(diagnosed(), 120, Viewpoint("api", explain_arguments=("api",), why_arguments=("api",))).replace(
        "\\", "/"
    )
    assert "Undoing the edit at api/shop/pricing.py:3 makes" in text
    assert "git -C api apply .fedrak/undo-1.patch" in text
    assert "pytest api/t.py::test_locale api/t.py::test_label" in text
    assert "fedrak explain api/shop/pricing.py:7 api" in text


def test_without_suspects_the_failure_and_every_note_are_printed():
    text = shown(pricing(("test_rates", []))._replace(notes=["A worker crashed.", "out.json was not written."]))
    assert all(words in text for words in ("t.py::test_rates", "A worker crashed.", "out.json was not written."))


def test_failing_subtests_are_named_and_rerun_through_their_test():
    ranking = edited()
    tests = tuple(ranking.groups[0].tests[0]._replace(id=f"t.py::a (n={n})", parent="t.py::a") for n in (3, 4))
    text = shown(edited(tests=tests)._replace(reran=True))
    assert "Cause 1 · 1 test, 2 subtests" in text
    assert "   t.py::a\n   failing subtests: (n=3), (n=4)\n" in text
    assert "To see it fail: pytest t.py::a\n" in text
    assert "1 of 2 failing cases" in shown(edited(tests=tests)._replace(tests=tests))


def test_a_withheld_file_is_shown_by_location_only():
    text = shown(edited()._replace(source_lines=lambda file: []))
    assert "shop/pricing.py:3  in discount" in text
    assert "rebate" not in text


def test_an_explanation_gives_the_values_at_its_statement():
    ranking = diagnosed()
    here, elsewhere = (
        explanation.render(ranking, explanation.subject_of(ranking, suspect), AT_ROOT, Console())
        for suspect in (ranking.suspects.find("shop/pricing.py", line) for line in (3, 7))
    )
    assert "rebate = 120   passing: 0" in here and "discount(2400, 5) = 2520" in here
    assert "Values in" not in elsewhere


def test_ties_are_marked_and_the_hidden_ones_counted():
    text = shown(many_statements(30), top=3, by="statement")
    assert text.count("1= m.py:") == 3
    assert "and 20 more statements tied at rank 1" in text


@pytest.mark.parametrize(
    ("functions", "words"), [(5, "and 2 more functions"), (500, "and at least 100 more functions")]
)
def test_tied_functions_are_counted_up_to_a_limit(functions, words):
    source = "".join(f"def f{number}():\n    step()\n" for number in range(functions))
    run = make_run({"t.py::a": ("failed", {"m.py": range(2, 2 * functions + 1, 2)})}, {"m.py": source})
    assert f"{words} tied at rank 1" in shown(ranked(run), top=3)


def test_a_percentage_appears_only_with_a_calibrated_chance():
    assert "%" not in shown(two_causes())
    assert re.search(r" 61% ████▉\n", shown(nasty_ranking(), by="statement"))


@pytest.mark.parametrize("verified", [False, True])
@pytest.mark.parametrize("colour", [False, True])
def test_users_text_cannot_drive_a_terminal_or_a_ci_runner(colour, verified):
    for text in every_view(nasty_ranking(verified), Console(400, colour)):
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
        assert "     - x = 1\n     + x = 2" in text


def test_an_explanation_gives_each_signals_factor():
    text = every_view(nasty_ranking(), Console())[2]
    assert re.search(r"×4\.00 █+", text)
    assert re.search(r"×0\.50 █+ +is a plain assignment", text)
