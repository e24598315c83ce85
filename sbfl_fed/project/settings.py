"""Settings: flags first, then `[tool.fedrak]` in pyproject.toml, then the defaults."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sbfl_fed.errors import InputError

FORMULA_NAMES = ("fedrak", "ochiai", "tarantula", "dstar", "op2", "barinel", "jaccard", "fedrak-paper")
RECORDER_NAMES = ("auto", "monitoring", "probes", "tracer")
LEVEL_NAMES = ("function", "statement", "file")
SMALLEST_EPSILON, LARGEST_EPSILON = 0.01, 1000.0


class Settings(NamedTuple):
    source: Sequence[str] = ()
    top: int | None = None  # None means what fits a screen
    by: str = "function"
    formula: str = "fedrak"
    since: str | None = None
    deep: bool = False
    budget: float = 10.0
    report: Sequence[str] = ()
    recorder: str = "auto"
    epsilon: float | None = None
    table: str | None = None
    label: str | None = None
    fix_pattern: str | None = None


def _is_text_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _is_epsilon(value: Any) -> bool:
    return type(value) in (int, float) and (SMALLEST_EPSILON <= value <= LARGEST_EPSILON or value == math.inf)


RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "source": (_is_text_list, "a list of paths"),
    "top": (lambda value: type(value) is int and value >= 0, "a whole number, 0 or more"),
    "by": (lambda value: value in LEVEL_NAMES, f"one of {', '.join(LEVEL_NAMES)}"),
    "formula": (lambda value: value in FORMULA_NAMES, f"one of {', '.join(FORMULA_NAMES)}"),
    "since": (lambda value: isinstance(value, str) and value[:1] not in ("", "-"), "a git branch, tag or commit"),
    "deep": (lambda value: isinstance(value, bool), "true or false"),
    "budget": (lambda value: type(value) in (int, float) and 0 < value < math.inf, "a number of seconds above 0"),
    "report": (_is_text_list, "a list of KIND=PATH"),
    "recorder": (lambda value: value in RECORDER_NAMES, f"one of {', '.join(RECORDER_NAMES)}"),
    "epsilon": (_is_epsilon, f"a number from {SMALLEST_EPSILON:g} to {LARGEST_EPSILON:g}, or inf"),
    "table": (lambda value: isinstance(value, str), "a path"),
    "label": (lambda value: isinstance(value, str), "the name of a column"),
    "fix_pattern": (lambda value: isinstance(value, str), "a regular expression"),
}


def check_setting(name: str, value: object, place: str) -> None:
    accepts, expected = RULES[name]
    if not accepts(value):
        raise InputError(f"{place}: {value!r} is not valid. Give {expected}.")


def load_settings(root: Path, **flags: Any) -> Settings:
    """Flags that are None were not given."""
    path = root / "pyproject.toml"
    settings: dict[str, Any] = {}
    for name, value in _read_table(path).items():
        if name not in RULES:
            raise InputError(f"{path}: [tool.fedrak] has no setting {name!r}. Use {', '.join(RULES)}.")
        settings[name] = [value] if name in ("source", "report") and isinstance(value, str) else value
        check_setting(name, settings[name], f"{path}, [tool.fedrak] {name}")
    for name, value in flags.items():
        if value is not None:
            check_setting(name, value, f"--{name}")
            settings[name] = value
    return Settings(**settings)


def _read_table(path: Path) -> dict[str, Any]:
    content = path.read_bytes() if path.is_file() else b""
    if b"fedrak" not in content:
        return {}
    import tomllib

    try:
        return dict(tomllib.loads(content.decode("utf-8-sig")).get("tool", {}).get("fedrak", {}))
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: [tool.fedrak] cannot be read ({error}). Correct the file.") from error
