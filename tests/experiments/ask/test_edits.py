import pytest

from sbfl_fed.experiments.ask.edits import Refused, apply_edits
from sbfl_fed.experiments.ask.reach import passing_tests_of
from sbfl_fed.experiments.ask.reply import Edit
from sbfl_fed.runs.rows import Patterns
from sbfl_fed.runs.run import Result, Run

SOURCE = b'''LIMIT = 3
def double(n=1):
    """
    >>> double(2)
    4
    """
    return n * 2
def half(n):
    return n / 2
@cache
def rate():
    return 7
def at_import():
    return 8
@pytest.fixture
def sample():
    return 9
'''
LINES_RUN = {"t.py::double": 7, "t.py::half": 9, "app.py::app.double": 7}
EVERY_TEST = [*LINES_RUN, "t.py::other"]


@pytest.fixture
def run(tmp_path):
    patterns = Patterns()
    results = [Result(test, "passed", patterns.pack({"app.py": 1 << line})) for test, line in LINES_RUN.items()]
    results.append(Result("t.py::other", "passed", patterns.pack({"dos.py": 1 << 2})))
    sources = dict.fromkeys(["app.py", "ignored.py", "setup.py", "moved.py"], SOURCE) | {
        "dos.py": b"a = 1\r\nb = 2\r\n"
    }
    for name, content in sources.items():
        (tmp_path / name).write_bytes(content + b"#" * (name == "moved.py"))
    (tmp_path / "link.py").symlink_to("app.py")
    sources |= {"link.py": SOURCE, "../up.py": SOURCE}
    return Run(results, patterns, sources, {"t.py": SOURCE}, imported={"app.py": 1 << 14})


def applied(run, root, *edit):
    return apply_edits([Edit(*edit)], run, root, lambda name: name != "ignored.py")


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("t.py", "n * 2", "n"), "not product code"),
        (("pytest.ini", "a", "b"), "not product code"),
        (("setup.py", "n * 2", "n"), "not product code"),
        (("../up.py", "n * 2", "n"), "inside the project"),
        (("ignored.py", "n * 2", "n"), "ignored"),
        (("link.py", "n * 2", "n"), "symbolic link"),
        (("moved.py", "n * 2", "n"), "changed since"),
        (("app.py", "return n", "return"), "2 times"),
        (("app.py", "absent", "x"), "0 times"),
        (("app.py", "", "x"), "lacks"),
        (("app.py", "n * 2", "n * 2"), "change nothing"),
        (("app.py", "n * 2", "n *"), "valid Python"),
        (("app.py", "    4\n", "    5\n"), "doctest"),
        (("app.py", "return 9", "return 0"), "fixture"),
    ],
)
def test_only_plain_edits_to_product_code_are_taken(run, tmp_path, edit, words):
    with pytest.raises(Refused, match=words):
        applied(run, tmp_path, *edit)


def test_an_edit_keeps_the_line_ends_of_its_file(run, tmp_path):
    assert applied(run, tmp_path, "dos.py", "1\nb", "1\nc = 0\nb") == {"dos.py": b"a = 1\r\nc = 0\r\nb = 2\r\n"}


@pytest.mark.parametrize(
    ("old", "new", "tests"),
    [
        ("n / 2", "n // 2", ["t.py::half"]),
        ("LIMIT = 3", "import math\nLIMIT = 3", list(LINES_RUN)),
        ("def half", "def third(n): return n / 3\ndef half", list(LINES_RUN)),
        ("LIMIT = 3", "LIMIT = 4", EVERY_TEST),
        ("LIMIT = 3", "LIMIT = 3\nfrom other import LIMIT", EVERY_TEST),
        ("n=1", "n=2", EVERY_TEST),
        ("return 7", "return 0", EVERY_TEST),
        ("return 8", "return 0", EVERY_TEST),
    ],
)
def test_the_passing_tests_that_a_patch_could_break_are_chosen(run, tmp_path, old, new, tests):
    assert passing_tests_of(run, applied(run, tmp_path, "app.py", old, new)) == tests
