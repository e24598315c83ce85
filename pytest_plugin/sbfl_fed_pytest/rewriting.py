"""Keeps pytest's assertion rewriting away from fedrak's own modules."""

import pytest

OWN_PACKAGES = ("sbfl_fed", "sbfl_fed_pytest", "sbfl_fed_cli")


def exempt_own_packages(config: pytest.Config) -> None:
    """Have Python import fedrak, from the bytecode compiled when it was installed.

    pytest marks every package of a plugin's distribution for rewriting, which doubles the time of each import. If a
    release keeps those marks elsewhere, only time is lost.
    """
    marked = getattr(config.pluginmanager.rewrite_hook, "_must_rewrite", None)
    if isinstance(marked, set):
        marked.difference_update(OWN_PACKAGES)
