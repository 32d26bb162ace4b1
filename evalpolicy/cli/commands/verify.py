"""The command that recomputes a record."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from evalpolicy.cli import options
from evalpolicy.cli.console import emit, progress_bar
from evalpolicy.words import printable

if TYPE_CHECKING:
    from evalpolicy.api.verify import Verification

_DIFFERENCES_SHOWN = 20


def _change_lines(changes: Sequence[str] | None, *, same: str, different: str) -> list[str]:
    if changes is None:
        return []
    if not changes:
        return [same]
    lines = [different]
    lines += [f"  {change}" for change in changes[:_DIFFERENCES_SHOWN]]
    if len(changes) > _DIFFERENCES_SHOWN:
        lines.append(f"  ... and {len(changes) - _DIFFERENCES_SHOWN:,} more")
    return lines


def _headline(found: "Verification") -> str:
    if not found.reproduced:
        return "NOT REPRODUCED"
    if found.changed_model:
        return "NOT VERIFIED  the record is not of this model"
    if found.changed_policy:
        return "NOT VERIFIED  the record is not of this policy"
    return f"REPRODUCED  the recorded verdict is {found.verdict}"


def _as_text(found: "Verification") -> str:
    lines = [_headline(found)]
    for subject, changes in {
        "bytes of the inputs": found.changed_bytes,
        "results": found.changed_results,
    }.items():
        lines += _change_lines(
            changes, same=f"The {subject} are the same.", different=f"The {subject} differ:"
        )
    for subject, of_release in {
        "model": found.changed_model,
        "policy": found.changed_policy,
    }.items():
        lines += _change_lines(
            of_release,
            same=f"The {subject} is the recorded one.",
            different=f"The {subject} differs:",
        )
    lines += found.remarks
    return "\n".join(map(printable, lines))


def _as_json(found: "Verification") -> str:
    from evalpolicy.report.syntax.json import to_json

    differences = {
        "inputs": found.changed_bytes,
        "results": found.changed_results,
        "model": found.changed_model,
        "policy": found.changed_policy,
    }
    return to_json(
        {
            "verified": found.verified,
            "reproduced": found.reproduced,
            "recorded_verdict": found.verdict,
            "differences": differences,
            "remarks": found.remarks,
        }
    )


def verify(
    record: Annotated[str, Argument(metavar="RECORD.json", help="What `check` wrote as JSON.")],
    data: Annotated[
        list[str] | None, Argument(metavar="[DATA...]", help="Where the data is now, if it moved.")
    ] = None,
    labels: options.Labels = None,
    baseline: options.Baseline = None,
    tune_on: options.TuneOn = None,
    reference: options.Reference = None,
    model: Annotated[
        list[str] | None, Option(metavar="PATH", help="Exit 1 unless this is the recorded model.")
    ] = None,
    policy: Annotated[
        list[str] | None, Option(metavar="FILE", help="Exit 1 unless this is the recorded policy.")
    ] = None,
    format: Annotated[Literal["text", "json"], Option(help="For standard output.")] = "text",
) -> None:
    """Recompute a record: exit 0 if it is reproduced, even a FAIL, and 1 if the bytes, the
    results, the model or the policy differ.
    """
    from evalpolicy.api.verify import verify as run

    with progress_bar() as progress:
        found = run(
            record,
            {
                "data": data,
                "labels": labels,
                "baseline": baseline,
                "tune_on": tune_on,
                "reference": reference,
            },
            progress,
            model=options.only_one(model, "--model"),
            policy=options.only_one(policy, "--policy"),
        )
    emit(_as_json(found) if format == "json" else _as_text(found))
    raise typer.Exit(0 if found.verified else 1)
