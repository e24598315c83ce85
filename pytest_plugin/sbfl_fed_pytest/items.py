"""What pytest's items stand for."""

from types import FunctionType
from typing import Any

import pytest

MAX_WRAPPERS = 20


def function_of_test(item: pytest.Item) -> FunctionType | None:
    """The function that the user wrote, inside any decorators."""
    function: Any = item.function if isinstance(item, pytest.Function) else None
    for _ in range(MAX_WRAPPERS):
        if type(function) is not FunctionType:
            return None
        fields = vars(function)
        inner = fields["hypothesis"].inner_test if "is_hypothesis_test" in fields and "hypothesis" in fields else None
        if not (inner := inner or fields.get("__wrapped__")):
            return function
        function = inner
    return None
