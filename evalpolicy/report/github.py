"""A result as GitHub Actions takes it: annotations on the policy's lines, and a step's outputs."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from evalpolicy.errors import EvalPolicyError, Place, Problem
from evalpolicy.report.wording import options_line, threshold_line
from evalpolicy.result import Outcome, RuleResult
from evalpolicy.words import counted, exact, printable, shorten

# A step keeps ten annotations of a level and drops the rest unsaid. The runner adds one for a non-zero exit.
_MOST_OF_A_LEVEL = 9
# A message holds 4,096 UTF-16 units, so three such lines fit even where every character takes two.
_LINE = 650
_TITLE = 120
_VERDICTS = ("pass", "inconclusive", "fail", "error")
"""From the best to the worst."""


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(printable(text)).replace(":", "%3A").replace(",", "%2C")


def _command(level: str, title: str, lines: Iterable[str], place: Place | None = None) -> str:
    properties = {"title": shorten(printable(title), _TITLE)}
    if place:
        file = PurePath(os.path.normpath(place.file)).as_posix()
        properties = {"file": file, "line": str(place.line), "col": str(place.column), **properties}
    listed = ",".join(f"{name}={_property(value)}" for name, value in properties.items())
    message = "\n".join(shorten(printable(line), _LINE) for line in lines if line)
    return f"::{level} {listed}::{_data(message)}\n"


def _level(rule: RuleResult) -> str | None:
    if rule.status in ("fail", "inconclusive"):
        return rule.severity
    return "warning" if rule.status == "waived" else None


def annotations(outcome: Outcome) -> str:
    commands, hidden = [], 0
    for level in ("error", "warning"):
        rules = [rule for rule in outcome.rules if _level(rule) == level]
        hidden += len(rules[_MOST_OF_A_LEVEL:])
        for rule in rules[:_MOST_OF_A_LEVEL]:
            lines = [rule.reason, f"Rationale: {rule.rationale}" if rule.rationale else ""]
            # The built-in rule has no line of its own.
            place = rule.place or outcome.policy.origin.place(("threshold",))
            commands.append(_command(level, f"{rule.status.upper()}: {rule.id}", lines, place))
    verdict = f"{outcome.verdict.upper()}: {outcome.policy.name}"
    more = f"Not annotated: {counted(hidden, 'more unmet rule')}. See the report." if hidden else ""
    lines = [f"{verdict} {options_line(outcome)}".rstrip(), f"Threshold: {threshold_line(outcome)}", more]
    return "".join([*commands, _command("notice", "evalpolicy", lines)])


def error_annotations(problems: Sequence[Problem]) -> str:
    shown = problems[:_MOST_OF_A_LEVEL]
    commands = [_command("error", "evalpolicy could not evaluate", [p.message, p.remedy], p.place) for p in shown]
    if hidden := len(problems) - len(shown):
        more = f"Not annotated: {counted(hidden, 'more error')}. See the log."
        commands.append(_command("notice", "evalpolicy", [more]))
    return "".join(commands)


def _earlier_outputs() -> list[str]:
    """The lines that this step has written to GITHUB_OUTPUT so far."""
    path = os.environ.get("GITHUB_OUTPUT", "")
    if not os.path.isfile(path):
        return []
    try:
        return Path(path).read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError as error:
        raise EvalPolicyError(Problem(f"cannot read GITHUB_OUTPUT, {path}: {error.strerror}")) from None


def outputs(outcome: Outcome | None) -> str:
    """Lines to append to GITHUB_OUTPUT, where the last of repeated outputs wins.

    A step may run several checks. Its verdict is the worst of theirs, and it has a threshold only while all have
    passed, so that no later step deploys after a failure.
    """
    earlier = _earlier_outputs()
    verdicts = [verdict for verdict in _VERDICTS if f"verdict={verdict}" in earlier]
    verdicts.append("error" if outcome is None else outcome.verdict)
    worst = max(verdicts, key=_VERDICTS.index)
    text = f"verdict={worst}\n"
    if outcome is not None and worst == "pass" and outcome.threshold.value is not None:
        text += f"threshold={exact(outcome.threshold.value)}\n"
    elif any(line.startswith("threshold=") for line in earlier):
        text += "threshold=\n"
    return text
