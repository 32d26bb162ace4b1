"""The commands, and the one place where an exception becomes an exit code."""

import importlib
import os
import traceback
from collections.abc import Sequence
from typing import Annotated

import typer

from evalpolicy.addresses import without_credentials
from evalpolicy.cli.console import closed_stream, complain, emit
from evalpolicy.cli.help import Command, Group
from evalpolicy.cli.unstarted import report_failure
from evalpolicy.errors import EvalPolicyError, Problem, as_failure
from evalpolicy.version import __version__

_COMMANDS = (
    "check",
    "suite",
    "explain",
    "sweep",
    "init",
    "lint",
    "diff",
    "waivers",
    "test",
    "fingerprint",
    "verify",
    "history",
    "metrics",
    "schema",
)
"""The modules of `commands/`, in the order of --help."""
_INTERRUPTED = 130
"""What Typer makes of Ctrl-C."""


def _print_version(wanted: bool) -> None:
    if wanted:
        emit(f"evalpolicy {__version__}")
        raise typer.Exit


def _evalpolicy(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A release gate for classifiers.

    Exit 0: pass. 1: fail or inconclusive. 2: could not evaluate.
    """


def _app_for(arguments: Sequence[str]) -> typer.Typer:
    """An app with only the command that the arguments start with, or else with all of them."""
    app = typer.Typer(
        cls=Group,
        callback=_evalpolicy,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    named = [name for name in _COMMANDS if name in arguments[:1]]
    for name in named or _COMMANDS:
        module = importlib.import_module(f"evalpolicy.cli.commands.{name}")
        app.command(cls=Command)(getattr(module, name))
    return app


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit code."""
    if closed := closed_stream():
        complain(report_failure(arguments, closed))
        return 2
    # What goes wrong here is a failure to start, of which `main` tells the reports.
    command = typer.main.get_command(_app_for(arguments))
    try:
        code = command.main(list(arguments), "evalpolicy", standalone_mode=False)
        if code == _INTERRUPTED:
            raise KeyboardInterrupt
        if code is None:
            return 0
        if code in (0, 1):
            return int(code)
        return 2
    except typer.TyperException as usage:
        message = usage.format_message()
        for argument in arguments:
            message = message.replace(argument, without_credentials(argument))
        problem = Problem(message, "Run evalpolicy --help, or evalpolicy COMMAND --help.")
        failure = report_failure(arguments, EvalPolicyError(problem))
    except BaseException as error:
        failure = as_failure(error)
        if os.environ.get("EVALPOLICY_DEBUG"):
            traceback.print_exc()
    complain(failure)
    return 2
