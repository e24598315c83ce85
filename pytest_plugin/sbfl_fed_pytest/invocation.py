"""Notes how pytest was started, so that reruns can start it in the same way."""

import os
import sys
from pathlib import Path

import pytest

from sbfl_fed.rerun.interpreter import flags_in
from sbfl_fed.runs.run import Invocation

# Options whose value a plugin draws at random when the user gives none.
SEED_OPTIONS = {"randomly_seed": "--randomly-seed"}


def invocation_of(config: pytest.Config) -> Invocation:
    start = config.invocation_params.dir
    folder = os.path.relpath(start, config.rootpath) if start.drive == config.rootpath.drive else start
    main = getattr(sys.modules.get("__main__"), "__spec__", None)
    seeds = [(flag, getattr(config.option, name, None)) for name, flag in SEED_OPTIONS.items()]
    as_module = main is not None and bool(main.name) and not sys.flags.safe_path
    return Invocation(
        arguments=tuple(map(str, config.invocation_params.args)),
        folder=Path(folder).as_posix(),
        python=sys.executable,
        as_module=as_module,
        options=tuple((flag, str(seed)) for flag, seed in seeds if isinstance(seed, int)),
        needs_module=as_module and not _is_importable_anyway(start),
        flags=flags_in(sys.orig_argv),
    )


def _is_importable_anyway(folder: Path) -> bool:
    """Whether something besides `python -m` puts a folder on `sys.path`, as pytest does for the tests in it."""
    return sys.path.count(str(folder)) > 1 or (folder / "conftest.py").exists() or any(folder.glob("test_*.py"))
