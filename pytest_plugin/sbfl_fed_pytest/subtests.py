"""Notices where each subtest starts and ends. No hook says when one starts, so what opens it is wrapped."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ContextDecorator
from enum import Enum
from functools import partial, wraps
from types import BuiltinFunctionType, FunctionType, TracebackType
from typing import Any, Protocol

from sbfl_fed.recording.imports import ImportEvents
from sbfl_fed.recording.patches import Patches, hide_own_frame
from sbfl_fed.recording.pytest_items import SUBTEST_OPENERS
from sbfl_fed_pytest.attempts import Case
from sbfl_fed_pytest.failures import sendable

MAX_LABEL = 120
MAX_ITEMS, MAX_DEPTH = 6, 3  # of a container in a label


class SubtestListener(Protocol):
    def subtest_started(self, label: str) -> Case | None: ...

    def subtest_ending(self, case: Case) -> None:
        """Called before the subtest is reported."""

    def subtest_ended(self, case: Case, error: BaseException | None, was_caught: bool) -> None: ...


def follow_subtests(listener: SubtestListener, imports: ImportEvents, patches: Patches) -> None:
    def wrap(class_name: str, method: str, module: Any) -> None:
        owner = getattr(module, class_name)
        open_subtest: Callable[..., Any] = getattr(owner, method)

        @wraps(open_subtest)
        def open_followed(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            # The call is passed on unmade, since a subtest that is used as a decorator is opened anew for each call.
            return _FollowedSubtest(partial(open_subtest, self, *args, **kwargs), listener, label_of(args, kwargs))

        patches.set(owner, method, open_followed)

    for module, class_name, method in SUBTEST_OPENERS:
        imports.when_imported(module, partial(wrap, class_name, method))


class _FollowedSubtest(ContextDecorator):
    def __init__(
        self, opener: Callable[[], AbstractContextManager[Any]], listener: SubtestListener, label: str
    ) -> None:
        self._opener, self._listener, self._label = opener, listener, label
        self._subtest = opener()
        self._case: Case | None = None

    def _recreate_cm(self) -> "_FollowedSubtest":
        return _FollowedSubtest(self._opener, self._listener, self._label)

    def __enter__(self) -> Any:
        __tracebackhide__ = True
        entered = self._subtest.__enter__()
        self._case = self._listener.subtest_started(self._label)
        return entered

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool | None:
        was_caught: bool | None = False
        if self._case:
            self._listener.subtest_ending(self._case)
        try:
            was_caught = self._subtest.__exit__(kind, error, traceback)
        except BaseException as raised:
            hide_own_frame(raised)
            raise
        finally:
            if self._case:
                self._listener.subtest_ended(self._case, error, bool(was_caught))
        return was_caught


def label_of(args: tuple[object, ...], kwargs: dict[str, object]) -> str:
    """Word a subtest's message and parameters as unittest does. It is the same on every run, and runs no user code."""
    parameters = dict(kwargs)
    message = args[0] if args else parameters.pop("msg", None)
    parts = []
    if message is not None:
        parts.append(f"[{message if type(message) is str else _describe(message)}]")
    if parameters:
        parts.append("(" + ", ".join(f"{name}={_describe(value)}" for name, value in parameters.items()) + ")")
    label = " ".join(parts)
    if len(label) > MAX_LABEL:
        label = f"{label[: MAX_LABEL - 4]}...{label[-1]}"
    return sendable(" ".join(label.split())) or "(subtest)"


def _describe(value: Any, depth: int = 0) -> str:
    kind = type(value)
    if kind in (str, bytes):
        return repr(value[:MAX_LABEL])
    if kind in (bool, float, complex, type(None)) or (kind is int and value.bit_length() < 256):
        return repr(value)
    if kind in (list, tuple) and depth < MAX_DEPTH:
        items = ", ".join(_describe(item, depth + 1) for item in value[:MAX_ITEMS])
        return f"[{items}]" if kind is list else f"({items})"
    if kind is dict and depth < MAX_DEPTH:
        pairs = list(value.items())[:MAX_ITEMS]
        return (
            "{" + ", ".join(f"{_describe(key, depth + 1)}: {_describe(item, depth + 1)}" for key, item in pairs) + "}"
        )
    if issubclass(kind, Enum):
        return f"{kind.__name__}.{vars(value).get('_name_')}"
    if issubclass(kind, type) or kind in (FunctionType, BuiltinFunctionType):
        return str(value.__name__)
    return f"<{kind.__name__}>"
