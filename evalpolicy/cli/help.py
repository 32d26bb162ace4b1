"""Commands whose --help is printed as all other output is, so that a failed write is named."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from evalpolicy.cli.console import emit


def _print_help(context: Any, option: Any, wanted: bool) -> None:
    if wanted:
        emit(context.get_help())
        raise typer.Exit


def _printed_by_us(option: TyperOption | None) -> TyperOption | None:
    if option is not None:
        option.callback = _print_help
    return option


class Command(TyperCommand):
    """One command."""

    def get_help_option(self, ctx: Any) -> TyperOption | None:
        """Its --help."""
        return _printed_by_us(super().get_help_option(ctx))


class Group(TyperGroup):
    """`evalpolicy` itself."""

    def get_help_option(self, ctx: Any) -> TyperOption | None:
        """Its --help."""
        return _printed_by_us(super().get_help_option(ctx))
