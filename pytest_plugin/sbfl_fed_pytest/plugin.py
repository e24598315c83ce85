"""The entry module. pytest loads it on every run, so it only adds the options."""

from argparse import Namespace
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from sbfl_fed_pytest.session import Session

SESSION = pytest.StashKey["Session"]()
STARTING_OPTIONS = ("fedrak", "fedrak_deep", "fedrak_report", "fedrak_unconfined", "fedrak_ask")


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("fedrak", "fault localization").addoption
    add("--fedrak", action="store_true", help="Record the tests, and rank the statements behind their failures.")
    add(
        "--fedrak-source", action="append", metavar="PATH", help="Code to rank; repeatable. Default: the project's own."
    )
    add("--fedrak-top", type=int, metavar="N", help="Suspects to list. Default: what fits a screen.")
    add("--fedrak-by", metavar="LEVEL", help="What the terminal lists: function (default), statement or file.")
    add(
        "--fedrak-formula",
        metavar="NAME",
        help="fedrak (default), ochiai, tarantula, dstar, op2, barinel, jaccard or fedrak-paper.",
    )
    add(
        "--fedrak-since",
        metavar="REF",
        help="Treat changes since this git ref as recent. Default: since the last green run, else uncommitted ones.",
    )
    add("--fedrak-deep", action="store_true", default=None, help="After a red run, find the cause by rerunning.")
    add("--fedrak-budget", type=float, metavar="SECONDS", help="Time allowed for reruns. Default: 10.")
    add(
        "--fedrak-unconfined",
        action="store_true",
        help="Let reruns of your own code reach your database and services. Implies --fedrak-deep.",
    )
    add(
        "--fedrak-ask",
        metavar="COMMAND",
        help="Consult your language model through this command. Implies --fedrak-deep. Default: $FEDRAK_ASK.",
    )
    add(
        "--fedrak-report",
        action="append",
        metavar="KIND=PATH",
        help="Write a json, brief, html, sarif, markdown or prompt report; repeatable. The path `-` prints it. "
        "`github` alone prints annotations.",
    )
    add("--fedrak-recorder", metavar="NAME", help="auto (default), monitoring, probes or tracer.")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    """Conftest files import the project, so recording starts before them."""
    session = _session(early_config, early_config.known_args_namespace)
    outcome = yield
    if session and isinstance(outcome.exception, Exception) and not isinstance(outcome.exception, pytest.UsageError):
        session.report_early_error(outcome.exception)


def pytest_configure(config: pytest.Config) -> None:
    if session := _session(config, config.option):
        session.configure()


def _session(config: pytest.Config, options: Namespace) -> "Session | None":
    asked = any(getattr(options, name, None) for name in STARTING_OPTIONS)
    if asked and SESSION not in config.stash:
        from sbfl_fed_pytest.rewriting import exempt_own_packages

        exempt_own_packages(config)
        from sbfl_fed.runtime import no_garbage_collection

        with no_garbage_collection():
            from sbfl_fed_pytest.session import Session

            config.stash[SESSION] = Session(config, options)
    return config.stash.get(SESSION, None)
