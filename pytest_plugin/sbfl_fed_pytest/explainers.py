"""Keeps out the project code that pytest, unittest and Hypothesis call to explain a failed assertion.

Only failing tests make those calls, so they would go straight to the top. No hook surrounds them,
so the functions that make them are wrapped; a name that a later release drops is skipped.
`recording/formatting.py` recognizes the like calls of other libraries.
"""

from collections.abc import Callable
from functools import partial, wraps
from types import ModuleType, SimpleNamespace
from typing import Any

from sbfl_fed.project.unpatched import System
from sbfl_fed.recording.collector import Collector, Context
from sbfl_fed.recording.patches import Patches

REWRITER = "_pytest.assertion.rewrite"
EXPLAINERS = {
    REWRITER: ("_saferepr", "_call_reprcompare", "_format_assertmsg", "_should_repr_global_name"),
    "unittest.case": ("safe_repr", "_common_shorten_repr"),
    "unittest.mock": ("_format_call_signature",),
    "hypothesis.core": ("repr_call",),
}


def mute_explainers(collector: Collector, patches: Patches) -> None:
    def muted(explain: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(explain)
        def explain_unrecorded(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            nobody = Context()
            collector.enter(nobody)
            try:
                return explain(*args, **kwargs)
            finally:
                collector.leave(nobody)

        return explain_unrecorded

    def mute(names: tuple[str, ...], module: Any) -> None:
        for name in names:
            if hasattr(module, name):
                patches.set(module, name, muted(getattr(module, name)))
        if module.__name__ == "unittest.case" and (pprint := vars(module).get("pprint")):
            patches.set(module, "pprint", SimpleNamespace(**{**vars(pprint), "pformat": muted(pprint.pformat)}))

    for module, names in EXPLAINERS.items():
        collector.imports.when_imported(module, partial(mute, names))
    collector.imports.when_imported(REWRITER, partial(_mute_assertion_messages, collector, patches))


def _mute_assertion_messages(collector: Collector, patches: Patches, rewriter: ModuleType) -> None:
    """Keep out what the message of a failed `assert condition, message` runs.

    Rewritten code looks up `_format_assertmsg`, then evaluates the message, and then makes the call.
    """
    format_message = rewriter._format_assertmsg

    def look_up(name: str) -> Callable[[object], str]:
        if name != "_format_assertmsg":
            raise AttributeError(f"module {rewriter.__name__!r} has no attribute {name!r}")
        if System.getframe(1).f_globals.get("@pytest_ar") is not rewriter:
            return format_message  # type: ignore[no-any-return]
        nobody = Context()
        collector.enter(nobody)

        def format_and_resume(message: object) -> str:
            __tracebackhide__ = True
            collector.leave(nobody)
            return format_message(message)  # type: ignore[no-any-return]

        return format_and_resume

    patches.set(rewriter, "__getattr__", look_up)
    patches.remove(rewriter, "_format_assertmsg")
