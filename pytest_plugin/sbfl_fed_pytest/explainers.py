"""Keeps out the `__repr__` and `__eq__` calls made to explain a failed assertion.

Only failing tests make those calls, so they would go straight to the top. No hook surrounds them,
so the functions that make them are wrapped; a name that a later release drops is skipped.
"""

from collections.abc import Callable
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any

from sbfl_fed.recording.ledger import Account, Ledger
from sbfl_fed.recording.patches import Patches

EXPLAINERS = {
    "_pytest.assertion.rewrite": ("_saferepr", "_call_reprcompare", "_format_assertmsg", "_should_repr_global_name"),
    "unittest.case": ("safe_repr", "_common_shorten_repr"),
    "unittest.mock": ("_format_call_signature",),
    "hypothesis.core": ("repr_call",),
}


def mute_explainers(ledger: Ledger, patches: Patches) -> None:
    def muted(explain: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(explain)
        def explain_unrecorded(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            ledger.open(nobody := Account(None))
            try:
                return explain(*args, **kwargs)
            finally:
                ledger.close(nobody)

        return explain_unrecorded

    def mute(names: tuple[str, ...], module: Any) -> None:
        for name in names:
            if hasattr(module, name):
                patches.set(module, name, muted(getattr(module, name)))
        if module.__name__ == "unittest.case" and (pprint := vars(module).get("pprint")):
            patches.set(module, "pprint", SimpleNamespace(**{**vars(pprint), "pformat": muted(pprint.pformat)}))

    for module, names in EXPLAINERS.items():
        ledger.imports.when_imported(module, partial(mute, names))
