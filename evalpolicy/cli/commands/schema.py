"""The command that prints a JSON Schema."""

from typing import Annotated, Literal

from typer import Argument

from evalpolicy.cli.console import emit


def schema(
    kind: Annotated[Literal["policy", "suite"], Argument(help="The kind of file.")] = "policy",
) -> None:
    """Print a policy's or a suite's JSON Schema, which gives completion and checks in editors."""
    from evalpolicy.policy.schema import json_schema, suite_schema
    from evalpolicy.report.syntax.json import to_json

    schemas = {"policy": json_schema, "suite": suite_schema}
    emit(to_json(schemas[kind]()), as_utf8=True)
