"""The command that writes a first policy."""

from typing import Annotated, Literal

from typer import Argument, Option

from evalpolicy.cli import options, process
from evalpolicy.cli.console import emit


def init(
    data: Annotated[
        str, Argument(metavar="DATA", help="A file of predictions, or a folder of parts.")
    ],
    positive_class: Annotated[
        str | None, Option(metavar="LABEL", help="The label to catch. Without it, all are judged.")
    ] = None,
    label: Annotated[str | None, Option(metavar="COLUMN", help="The true class.")] = None,
    score: Annotated[
        str | None, Option(metavar="COLUMN", help="The positive class's score.")
    ] = None,
    scores: Annotated[
        str | None, Option(metavar="PATTERN", help="A score for each class, as p_{class}.")
    ] = None,
    prediction: Annotated[str | None, Option(metavar="COLUMN", help="The model's answer.")] = None,
    leave_out: Annotated[
        list[str] | None, Option(metavar="LABEL", help="Do not judge rows with this label.")
    ] = None,
    other_labels: Annotated[
        Literal["negative"] | None, Option(help="Count every other label as negative.")
    ] = None,
    encoding: options.Encoding = "utf-8",
    header: options.Header = None,
) -> None:
    """Print a commented starter policy for a file, or ask which option to add."""
    from evalpolicy.api.starter import starter
    from evalpolicy.starter.draft import Given

    process.let_ctrl_c_end_waits()
    given = Given(
        positive_class=positive_class,
        label=label,
        score=score,
        scores=scores,
        prediction=prediction,
        leave_out=tuple(leave_out or ()),
        others_are_negative=other_labels is not None,
    )
    emit(starter(data, given, encoding=encoding, header=header), as_utf8=True)
