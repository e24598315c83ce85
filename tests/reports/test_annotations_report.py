import re
from collections import Counter
from urllib.parse import unquote

import sbfl_fed
from sample_runs import (
    NASTY_FILE,
    diagnosed,
    edited,
    green_ranking,
    make_run,
    many_statements,
    nasty_ranking,
    ranked,
    two_causes,
)
from sbfl_fed.reports.formats import Options, render_report
from sbfl_fed.reports.viewpoint import Viewpoint
from sbfl_fed.results import Cause


def parse(text):
    """As the runner does: properties end at the first `::`, and split at commas."""
    commands = [re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups() for line in text.splitlines()]
    return [
        (
            level,
            {name: unquote(value) for name, value in (pair.split("=", 1) for pair in pairs.split(","))},
            unquote(body),
        )
        for level, pairs, body in commands
    ]


def test_the_best_suspect_of_each_cause_is_a_warning():
    commands = parse(sbfl_fed.render(two_causes(), "github"))
    assert [(level, where["line"], where["endLine"]) for level, where, _ in commands] == [
        ("warning", "2", "2"),
        ("warning", "7", "9"),
        ("notice", "6", "6"),
    ]
    assert "t.py::test_half" in commands[1][2]


def test_users_text_starts_no_command_and_survives_escaping():
    lead, best, proposal, second, note = parse(sbfl_fed.render(nasty_ranking(), "github"))
    assert best[1]["file"] == second[1]["file"] == NASTY_FILE
    assert "100%0A" in best[2]
    assert "\x1b" not in best[2] + note[2] + lead[2] + proposal[2]
    assert lead[1]["title"] == "fedrak: A lead, not a fix"


def test_no_more_are_printed_than_github_shows():
    commands = parse(sbfl_fed.render(many_statements(100), "github", top=100))
    assert Counter(level for level, _, _ in commands) == {"warning": 10, "notice": 10}


def test_paths_start_at_the_top_of_the_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    commands = parse(
        render_report(two_causes(), "github", Options(Viewpoint.at(tmp_path, tmp_path / "packages" / "maths")))
    )
    assert commands[0][1]["file"] == "packages/maths/m.py"


def test_a_green_run_prints_nothing():
    assert sbfl_fed.render(green_ranking(), "github") == ""


def test_a_failure_without_suspects_says_why():
    failure, note = parse(sbfl_fed.render(ranked(make_run({"t.py::a": ("failed", {})}, {})), "github"))
    assert (failure[0], failure[1]["file"]) == ("notice", "t.py")
    assert "ran no project code" in note[2]


def test_a_cause_is_pinned_on_what_changed_with_its_patch():
    edit, order, data, proposal, *_ = parse(sbfl_fed.render(diagnosed(), "github"))
    assert (edit[0], edit[1]["file"], edit[1]["line"]) == ("warning", "shop/pricing.py", "3")
    assert "-    return total + rebate\n+    return total - rebate" in edit[2]
    assert (order[1]["file"], data[1]["file"]) == ("t.py", "rates.json")
    assert "verified by reruns, and not applied" in proposal[1]["title"]


def test_the_best_suspect_tells_what_changed():
    level, _, message = parse(sbfl_fed.render(edited(), "github"))[0]
    assert level == "warning"
    assert all(text in message for text in ("taxlib (1.0 to 2.0)", "return total - rebate", "your code: 25%"))


def test_no_line_is_a_warning_when_the_cause_is_likelier_elsewhere():
    commands = parse(sbfl_fed.render(edited(cause=Cause("data", files=("shop/rates.json",))), "github"))
    assert [where["file"] for level, where, _ in commands if level == "warning"] == ["shop/rates.json"]
