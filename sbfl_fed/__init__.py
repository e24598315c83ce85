"""Fault localization and defect prediction. docs/reference/api.md describes the names below.

PYTEST_DONT_REWRITE
"""

# The plugin and every recorded child process import this package, so it imports nothing until a name is used.
# __init__.pyi declares the same names for type checkers.
_HOMES = {
    "load": "api",
    "rank": "api",
    "render": "api",
    "FedrakError": "errors",
    "InputError": "errors",
    "FORMULA_NAMES": "project.settings",
    "Place": "results",
    "Ranking": "results",
    "Suspect": "results",
    "spectrum_from_lines": "spectra.building",
    "spectrum_from_matrix": "spectra.building",
    "Loaded": "spectra.importers.loaded",
    "Spectrum": "spectra.spectrum",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
