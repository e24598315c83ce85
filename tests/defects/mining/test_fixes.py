import pytest

from defect_samples import Repo, module_text
from sbfl_fed.defects.mining.fixes import describes_fix, fixes_are_recognised
from sbfl_fed.defects.mining.repository import open_repository
from sbfl_fed.errors import InputError

FIXES = [
    "fix(parser): handle indentation",
    "fix!: accept empty input",
    "BUG: wrong sign",
    "[bugfix] totals",
    "🐛 Totals",
    "Fix crash when formatting docstrings",
    "Fix NameError caused by a typo",
    "Regression since 2.1 in the reader",
    "Handle None\n\nFixes #12",
    "Parser updates (#12)\n\n* Add a test\n* Fix crash on empty input",
    "Squashed commit of the following:\n\ncommit 1a2b\nAuthor: A\n\n    Fix the total",
    "Fehler behoben: falsche Summe",
    "Corrige le total",
    "Corrección del total",
    "Исправлена сумма",
    "修复总数错误",
    "合計のバグを直す",
]
OTHERS = [
    "Add linear regression",
    "Speed up logistic regression when data is sparse",
    "Add a regression test",
    "Add fixed-width columns",
    "Link to the bug tracker",
    "Fixed #123 -- Added a setting.",
    "Add IPv6, fixes #72",
    "feat: export\n\n* fix review comments",
    "Fix typo",
    "Fix indentation",
    "fix(docs): the example",
    "docs: fix the example",
    "Fix failing tests",
    "Add a prefix to the debug fixture",
    "Neue Option",
    "Fehlermeldung kürzen",
]


@pytest.mark.parametrize("message", FIXES + OTHERS)
def test_fixes_are_told_from_their_messages(message):
    assert describes_fix(message) is (message in FIXES)


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit("Start", {"a.py": module_text("a", 3)})
    return repo


def fixes_of(repo):
    return [commit.subject for commit in open_repository(repo.folder).history.commits if commit.is_fix]


def test_the_diff_decides_where_the_message_cannot(repo):
    repo.commit("Fix the total", {"a.py": '# a remark\n"""Prose."""\n'})
    repo.commit("Fix the sum", {"tests/test_a.py": "x = 1\n"})
    repo.commit("Prevent an empty total", {"a.py": "x = 1\n"})
    repo.commit("Handle PDF files", {"a.py": module_text("pdf", 40)})
    repo.commit("Round half up", {"a.py": "y = 1\n", "changes/12.bugfix.rst": "Totals\n"})
    assert fixes_of(repo) == ["Prevent an empty total", "Round half up"]


def test_a_commit_is_a_fix_if_its_branch_was(repo):
    for branch in ("fix/total", "feature/sum"):
        repo.git("switch", "-c", branch)
        repo.commit(f"Work on {branch[-3:]}", {"a.py": f"{branch[-3:]} = 1\n"})
        repo.git("switch", "main")
        repo.git("merge", "--no-ff", branch, "-m", f"Merge pull request #1 from a/{branch}")
    assert fixes_of(repo) == ["Work on tal"]


def test_a_projects_own_pattern_replaces_the_words(repo):
    repo.commit("Fix a crash", {"a.py": "x = 1\n"})
    repo.commit("Totals\n\nTicket: DEF-12", {"a.py": "y = 1\n"})
    (repo.folder / "pyproject.toml").write_text("[tool.fedrak]\nfix_pattern = '^Ticket: DEF-'\n")
    assert fixes_of(repo) == ["Totals"]
    (repo.folder / "pyproject.toml").write_text("[tool.fedrak]\nfix_pattern = '('\n")
    with pytest.raises(InputError, match=r"fix_pattern.*not a regular expression"):
        fixes_of(repo)


@pytest.mark.parametrize(
    ("counts", "recognised"),
    [
        ({"Fix the total": 20, "Add an option": 80}, True),
        ({"Fehler behoben": 20, "Neue Option": 80}, True),
        ({"Fix import": 2, "Hitilafu imerekebishwa": 40, "Chaguo jipya": 58}, False),
        ({"Fix the total": 15, "Add an option": 35, "SHOP-123": 50}, False),
    ],
)
def test_a_rate_of_fixes_is_believed_only_if_most_messages_are_understood(counts, recognised):
    messages = [message for message, count in counts.items() for _ in range(count)]
    assert fixes_are_recognised(messages, list(map(describes_fix, messages)), has_own_pattern=False) is recognised
