"""Attributes replaced, and audit events listened to, for the length of a recording."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    AuditListener = Callable[[tuple[Any, ...]], None]

_ABSENT = object()
_audit_listeners: dict[str, list[AuditListener]] = {}


class _LikeBuiltin(staticmethod):  # type: ignore[type-arg]
    """A function that, like a built-in one, does not become a method in a class and is pickled by name."""

    def __reduce__(self) -> str:
        return self.__name__


class Patches:
    _has_audit_hook = False

    def __init__(self) -> None:
        self._made: list[tuple[object, str, object, object]] = []
        self._listening: list[tuple[str, AuditListener]] = []

    def set(self, owner: object, name: str, value: object) -> None:
        self._made.append((owner, name, vars(owner).get(name, _ABSENT), value))
        setattr(owner, name, value)

    def set_builtin(self, module: object, name: str, wrapper: Any) -> None:
        """Replace a built-in function, in `module` and in the module that defines it."""
        original, replacement = getattr(module, name), _LikeBuiltin(wrapper)
        for owner in dict.fromkeys([module, sys.modules.get(original.__module__)]):
            if getattr(owner, name, None) is original:
                self.set(owner, name, replacement)

    def remove(self, owner: object, name: str) -> None:
        self._made.append((owner, name, vars(owner)[name], _ABSENT))
        delattr(owner, name)

    def listen(self, event: str, listener: AuditListener) -> None:
        """Call `listener` with the arguments of each such audit event. The event's own frame is two up from it."""
        if not Patches._has_audit_hook:  # a hook cannot be removed, so all share one
            Patches._has_audit_hook = True
            sys.addaudithook(_on_audit_event)
        _audit_listeners.setdefault(event, []).append(listener)
        self._listening.append((event, listener))

    def undo(self) -> None:
        """Put back what was there, except where someone else has since patched on top."""
        while self._listening:
            event, listener = self._listening.pop()
            _audit_listeners[event].remove(listener)
        while self._made:
            owner, name, original, value = self._made.pop()
            if vars(owner).get(name, _ABSENT) is not value:
                continue
            if original is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, original)


def hide_own_frame(error: BaseException) -> None:
    """Drop the calling wrapper from an error's traceback. A bare `raise` does not put it back."""
    if error.__traceback__:
        error.__traceback__ = error.__traceback__.tb_next


def _on_audit_event(
    event: str, arguments: tuple[Any, ...], listeners: dict[str, list[AuditListener]] = _audit_listeners
) -> None:
    # `listeners` is an argument since events still come while the interpreter clears modules' globals.
    if event in listeners:
        for listener in listeners[event]:
            try:  # noqa: SIM105 (contextlib is not imported in a bare interpreter)
                listener(arguments)
            except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
                pass  # bad arguments are for the audited function to report
