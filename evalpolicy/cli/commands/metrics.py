"""The command that lists the metrics."""

from typing import Annotated, Literal

from typer import Option

from evalpolicy.cli.console import emit


def metrics(
    format: Annotated[Literal["text", "markdown"], Option(help="For standard output.")] = "text",
) -> None:
    """List every metric, with its formula and when to use it."""
    from evalpolicy.report.listings.metrics import metrics_markdown, metrics_text

    if format == "markdown":
        emit(metrics_markdown())
    else:
        emit(metrics_text())
