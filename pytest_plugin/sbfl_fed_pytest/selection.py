"""Which tests a pytest invocation was meant to run."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pytest

NARROWING_OPTIONS = ("keyword", "markexpr", "deselect", "lf", "stepwise", "stepwise_skip", "testmon", "splits")


class Selection:
    """A plugin in every process of the session, xdist's workers included."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def was_due(self, cut_short: bool) -> Callable[[str], bool]:
        """Says whether a test would have run, if it still existed."""
        config = self._config
        if cut_short or any(getattr(config.option, name, None) for name in NARROWING_OPTIONS):
            return lambda test: False
        start = config.invocation_params.dir
        arguments = [argument.replace(".", "/") if config.option.pyargs else argument for argument in config.args]
        paths = [Path(os.path.abspath(start / argument)) for argument in arguments if "::" not in argument]
        is_due = cache(lambda file: any((config.rootpath / file).is_relative_to(path) for path in paths))
        return lambda test: is_due(test.partition("::")[0])
