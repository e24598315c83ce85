import ast
import inspect

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbfl_fed.defects.mining.functions import TOP_LEVEL, compare, outline

SOURCE = b'''"""def not_this(): pass"""
LIMIT = 3

class Cart:
    rate = 2

    @property
    def total(
        self,
    ):
        """Prose."""
        text = """
def nor_this(): # if
"""
        def inner(): return 1  # it's nested
# a comment at the margin
        return text

if LIMIT:
    async def later():
        print "old" if LIMIT else 'or'
'''


def test_functions_are_found_with_their_lines_of_code():
    found = outline(SOURCE)
    assert {name: list(found.numbered_lines(name)) for name in found.spans} == {
        TOP_LEVEL: [2, 4, 5, 19],
        "Cart.total": [7, 8, 9, 10, 12, 13, 14, 15, 17],
        "later": [20, 21],
    }


@pytest.mark.parametrize("module", [ast, inspect])
def test_functions_end_where_the_syntax_tree_says(module):
    source = inspect.getsource(module)
    found = outline(source.encode())
    ends = {node.name: node.end_lineno for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
    assert {name: max(found.numbered_lines(name)) for name in ends} == ends


def test_comments_docstrings_and_line_ends_are_no_change():
    reworded = SOURCE.replace(b"Prose.", b"More\n\nprose.").replace(b"it's", b"it is").replace(b"\n", b"\r\n")
    assert compare(outline(SOURCE), outline(reworded)) == []


def test_an_edit_is_measured():
    [edit] = compare(outline(SOURCE), outline(SOURCE.replace(b"return text", b"return text or rate and 'if'")))
    assert (edit.name, edit.complexity_before, edit.complexity, edit.added_logic) == ("Cart.total", 1, 3, 1)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["def f", "class A", "@", ":", "\n", " ", '"', '"""', "'", "#", "\\", "x", ")"])))
def test_any_text_keeps_its_line_numbers_and_has_each_line_in_one_function(pieces):
    text = "".join(pieces)
    found = outline(text.encode())
    assert found.code.count("\n") == text.count("\n") + 1
    numbers = [number for name in found.spans for number in found.numbered_lines(name)]
    assert len(numbers) == len(set(numbers))
