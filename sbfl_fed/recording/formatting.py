"""Recognizes a `__repr__` or `__str__` that an assertion library calls to word a failure.

Only failing tests make such calls, so their lines would go straight to the top.
"""

from __future__ import annotations

from opcode import opmap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

FORMATTING_METHODS = frozenset(["__repr__", "__str__", "__format__"])
ASSERTION_LIBRARIES = (
    *("_pytest._io.", "assertpy.", "delayed_assert.", "expects.", "hamcrest.", "precisely.", "softest.", "sure."),
    *("testtools.matchers.", "hypothesis.vendor.pretty.", "numpy.testing.", "pandas._testing."),
)
# To these plugins, a value's text is the result under test.
SNAPSHOT_WORDS = ("snap", "regression", "regtest", "golden", "approval", "insta", "verify", "expect", "doctest")
TEXT_MODULES = ("reprlib", "pprint", "string", "dataclasses")
_FORMATTING_OPCODES = frozenset(
    opmap.get(name) for name in ("FORMAT_VALUE", "FORMAT_SIMPLE", "FORMAT_WITH_SPEC", "CONVERT_VALUE", "BINARY_OP")
)


def words_a_failure(frame: FrameType) -> bool:
    """Whether the formatting method that runs in `frame` was called by an assertion library or a plugin."""
    caller = frame.f_back
    while caller and caller.f_globals.get("__name__") in TEXT_MODULES:
        caller = caller.f_back
    if caller is None:
        return False
    module, code = f"{caller.f_globals.get('__name__')}.", caller.f_code
    if code.co_name in FORMATTING_METHODS:  # a container's
        return words_a_failure(caller)
    if module.startswith(ASSERTION_LIBRARIES):
        return not _is_message_of_error(frame)
    is_plugin = module.startswith("pytest_") and not any(word in module for word in SNAPSHOT_WORDS)
    if is_plugin and frame.f_code.co_name == "__repr__":
        return True
    # Elsewhere `str(value)` may be what is checked, but an f-string in an assertion helper is a message.
    is_helper = is_plugin or "__tracebackhide__" in code.co_varnames
    return is_helper and code.co_code[caller.f_lasti] in _FORMATTING_OPCODES and not _is_message_of_error(frame)


def is_under_wording(frame: FrameType | None) -> bool:
    """Whether `frame`, or one that called it, words a failure."""
    while frame:
        if frame.f_code.co_name in FORMATTING_METHODS and words_a_failure(frame):
            return True
        frame = frame.f_back
    return False


def _is_message_of_error(frame: FrameType) -> bool:
    """An exception's text is often what a test matches."""
    return issubclass(type(frame.f_locals.get("self")), BaseException)
