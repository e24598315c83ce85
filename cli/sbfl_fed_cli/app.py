"""Assembles the commands, and turns errors into messages and exit codes."""

import importlib
import io
import sys
from typing import Annotated

import typer
import typer.core

from sbfl_fed.errors import FedrakError, InputError
from sbfl_fed_cli import commands

# Commands import what is slow inside their function, so that `--help` stays instant.
COMMANDS = (
    *("why", "rank", "explain", "confirm", "tune"),
    *("metrics", "train", "predict", "evaluate"),
    *("serve", "invite", "members", "join"),
)

EXAMPLES = """\b
Examples:
  pytest --fedrak                     record the tests and rank the suspects
  fedrak why                          prove the cause by rerunning
  fedrak rank --by statement          the last run again, line by line
  fedrak explain shop/pricing.py:42   why this line stands where it does
  fedrak predict .                    which modules will break next
"""


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"fedrak {version('fedrak')}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Find the line behind failing tests, and the modules that will break next.",
        epilog=EXAMPLES,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    vars(typer.core)["HAS_RICH"] = (
        False  # or Typer 0.20, which Flower requires, escapes plain help as if it were markup
    )
    app.callback()(_options)
    for name in COMMANDS:
        app.command(name)(getattr(importlib.import_module(f"{commands.__name__}.{name}"), name))
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show is no error
    try:
        build_app()(prog_name="fedrak")
    except FedrakError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}.", file=sys.stderr)
        bad_path = isinstance(error, FileNotFoundError | IsADirectoryError | NotADirectoryError)
        sys.exit(InputError.exit_code if bad_path else FedrakError.exit_code)
