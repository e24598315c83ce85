import textwrap

import pytest

from sbfl_fed.source.edits import compare
from sbfl_fed.source.functions import function_lines
from sbfl_fed.source.slices import slice_test
from sbfl_fed.source.statements import SourceFile
from sbfl_fed.source.words import spelling, words_in

SAMPLE = b'''\
class Cart:
    """Docstring."""
    @cached(
        1)
    def total(self,
              tax=0):
        # comment
        if (a and
                b): return 1
        x = 1; y = (
            2)
        try:
            def inner(): pass
        except (A,
                B):
            match x:
                case 1:
                    pass
'''


def test_statements_span_their_lines_and_know_their_function():
    source = SourceFile(SAMPLE)
    assert [source.place("f", statement)[1:4] for statement in source.statements] == [
        (1, 1, "<module>"),
        (3, 6, "Cart.total"),
        *[(first, last, "Cart.total") for first, last in [(8, 9), (10, 11), (12, 12), (13, 13), (14, 15)]],
        *[(line, line, "Cart.total") for line in (16, 17, 18)],
    ]
    assert source.at(4) is source.at(6) and source.at(2) is source.at(7) is source.at(999) is None


@pytest.mark.parametrize("broken", [b"def f(:\n\n  x\n", b"\xff\n\nx\0", b"# coding: nothing\n\nx"])
def test_a_file_that_does_not_parse_has_a_statement_for_each_line(broken):
    assert [statement.line for statement in SourceFile(broken).statements] == [1, 3]


BEFORE = "def f(a):\n    x = g(a, 'b')\n    if x:\n        x += 1\n    y = x; z = 1\n    return y\n"


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("g(a, 'b')", 'g(  # why\n        a,\n        "b",\n    )', []),
        ("def f(a):\n", 'def f(a):\n    """Docs."""\n\n', []),
        ("\n", "\r\n", []),
        ("x += 1", "x += 2", [4]),
        ("z = 1", "z = 2", [5]),
        ("    y = x; z = 1\n", "", [4, 5]),
        ("    y = x", "        y = x", [5]),
        ("    if x:\n", "    print(x)\n    if x:\n", [3]),
    ],
)
def test_edits_count_but_comments_and_layout_do_not(old, new, edited):
    edit = compare(BEFORE.encode(), BEFORE.replace(old, new).encode())
    assert [statement.line for statement in edit.edited_in_new()] == edited


def test_an_insertion_marks_its_neighbours_in_the_old_version():
    edit = compare(BEFORE.encode(), BEFORE.replace("    return", "    check(y)\n    return").encode())
    assert [statement.line for statement in edit.edited_in_old()] == [5, 6]
    assert [(old.line, new.line) for old, new in edit.kept()][-2:] == [(5, 5), (6, 7)]


def test_spellings_of_a_name_give_the_same_words():
    assert words_in("parseHTTPHeaders") == words_in("test_parsing_http_header") == {"pars", "http", "header"}


def test_a_stem_is_spelt_as_one_whole_word():
    assert spelling("validation", "raise ValidationError") == "validation"
    assert spelling("pars", "sparse = parsingTable") == "parsing"


def test_a_test_is_sliced_from_its_failing_line():
    lines = textwrap.dedent('''\
        class TestCart:
            @mark
            def test_total(self):
                cart = Cart()
                text = """
        unindented
        """
                cart.add(1)
                assert cart.size == 1
                total = cart.total()
                assert total == 2
            def test_next(self): pass
        ''').split("\n")
    function = function_lines(lines, 2)
    assert len(function) == 10
    parts = slice_test(function, 2, 11)
    assert (list(parts.failing_lines), parts.needed_lines, parts.assertion_lines) == ([11], {4, 8, 10}, {9})
