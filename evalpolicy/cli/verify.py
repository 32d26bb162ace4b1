"""The command that recomputes a record."""

from typing import Annotated

import typer
from typer import Argument

from evalpolicy.cli import options
from evalpolicy.cli.console import emit, progress_bar
from evalpolicy.words import printable

_DIFFERENCES_SHOWN = 20


def verify(
    record: Annotated[str, Argument(metavar="RECORD.json", help="What `check` wrote as JSON.")],
    data: Annotated[list[str] | None, Argument(metavar="[DATA...]", help="Where the data is now, if it moved.")] = None,
    labels: options.Labels = None,
    baseline: options.Baseline = None,
    tune_on: options.TuneOn = None,
) -> None:
    """Recompute a record: exit 0 if it is reproduced, even a FAIL, and 1 if the bytes or the results differ."""
    from evalpolicy.api.verify import verify as run

    with progress_bar() as progress:
        found = run(record, {"data": data, "labels": labels, "baseline": baseline, "tune_on": tune_on}, progress)
    lines = [f"REPRODUCED  the recorded verdict is {found.verdict}" if found.reproduced else "NOT REPRODUCED"]
    for subject, changes in (("bytes of the inputs", found.changed_bytes), ("results", found.changed_results)):
        lines.append(f"The {subject} {'differ:' if changes else 'are the same.'}")
        lines += [f"  {change}" for change in changes[:_DIFFERENCES_SHOWN]]
        lines += [f"  ... and {len(changes) - _DIFFERENCES_SHOWN:,} more"] * (len(changes) > _DIFFERENCES_SHOWN)
    lines += found.remarks
    emit("\n".join(map(printable, lines)))
    raise typer.Exit(0 if found.reproduced else 1)
