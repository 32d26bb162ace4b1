"""An outcome as GitHub Actions takes it: annotations on the policy's lines, and a step's outputs."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath

from evalpolicy.errors import EvalPolicyError, Place, Problem
from evalpolicy.report.record import stored_threshold
from evalpolicy.report.syntax.json import to_json
from evalpolicy.report.view.outcome import OutcomeView
from evalpolicy.report.view.rules import RuleView
from evalpolicy.result import Outcome, Threshold
from evalpolicy.suite_outcome import VERDICTS_BEST_FIRST, worst_verdict
from evalpolicy.words import counted, exact, printable, shorten

# A step keeps ten annotations of a level and drops the rest unsaid. The runner adds one for a
# non-zero exit.
MOST_OF_A_LEVEL = 9
# A message holds 4,096 UTF-16 units, so three such lines fit even where every character takes two.
_LONGEST_LINE = 650
_LONGEST_TITLE = 120


def _escape_message(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")


def _escape_property(text: str) -> str:
    escaped = _escape_message(printable(text))
    return escaped.replace(":", "%3A").replace(",", "%2C")


def annotation(
    level: str,
    title: str,
    lines: Iterable[str],
    *,
    place: Place | None = None,
    isolate: Callable[[str], str] = str,
) -> str:
    """The workflow command for one annotation. Empty lines are left out of its message."""
    properties = {}
    if place:
        properties["file"] = PurePath(os.path.normpath(place.file)).as_posix()
        properties["line"] = str(place.line)
        properties["col"] = str(place.column)
    properties["title"] = shorten(printable(title), _LONGEST_TITLE)
    listed = ",".join(f"{name}={_escape_property(value)}" for name, value in properties.items())
    printed = [isolate(printable(line)) for line in lines if line]
    message = "\n".join(shorten(line, _LONGEST_LINE) for line in printed)
    return f"::{level} {listed}::{_escape_message(message)}\n"


def annotations(outcome: Outcome) -> str:
    """Workflow commands: an error for each rule that blocks, a warning for any other that is
    missed, and notices of the verdict and the outlook.
    """
    view = OutcomeView(outcome)
    by_level = rules_by_level(view)
    commands = []
    for level, rules in by_level.items():
        commands += [rule_annotation(level, rule, view) for rule in rules[:MOST_OF_A_LEVEL]]
    hidden = sum(map(len, by_level.values())) - len(commands)
    commands.append(_verdict_notice(view, hidden))
    if view.departures:
        commands.append(_departures_notice(view))
    if view.outlook:
        commands.append(_outlook_notice(view))
    return "".join(commands)


def rules_by_level(view: OutcomeView) -> dict[str, list[RuleView]]:
    """The rules to annotate as errors and as warnings, each from the worst on."""
    missed = [rule for rule in view.rules_worst_first if rule.misses_limit]
    return {
        "error": [rule for rule in missed if rule.blocks_release],
        "warning": [rule for rule in missed if not rule.blocks_release],
    }


def rule_annotation(level: str, rule: RuleView, view: OutcomeView, *, prefix: str = "") -> str:
    """The workflow command for one rule, on its line of the policy. `prefix` starts its title."""
    # The built-in rule has no line of its own.
    place = rule.result.place or view.outcome.policy.origin.place(("threshold",))
    title = f"{prefix}{rule.status.upper()}: {rule.id}"
    lines = [rule.reason, rule.rationale]
    return annotation(level, title, lines, place=place, isolate=view.right_to_left.isolate_in_text)


def _verdict_notice(view: OutcomeView, hidden: int) -> str:
    """The verdict and the threshold, and how many rules had no room for an annotation."""
    headline = f"{view.verdict}: {view.outcome.policy.name} {view.options}".rstrip()
    lines = [view.with_warnings(headline), view.threshold.line]
    if hidden:
        lines.append(f"Not annotated: {counted(hidden, 'more unmet rule')}. See the report.")
    return annotation("notice", "evalpolicy", lines, isolate=view.right_to_left.isolate_in_text)


def _departures_notice(view: OutcomeView) -> str:
    """How a child policy changed what its inherited rules judge."""
    isolate = view.right_to_left.isolate_in_text
    return annotation("notice", "evalpolicy: inherited rules", view.departures, isolate=isolate)


def _outlook_notice(view: OutcomeView) -> str:
    """The outlook in three lines at most, which is what a message has room for."""
    figures, *others = view.outlook
    lines = [figures, " ".join(others[:-1]), *others[-1:]]
    return annotation("notice", "evalpolicy: on new rows", lines)


def error_annotations(problems: Sequence[Problem]) -> str:
    """Workflow commands for a gate that could not evaluate: an error for each problem."""
    commands = []
    for problem in problems[:MOST_OF_A_LEVEL]:
        lines = [problem.message, problem.remedy]
        commands.append(
            annotation("error", "evalpolicy could not evaluate", lines, place=problem.place)
        )
    hidden = len(problems) - len(commands)
    if hidden:
        more = f"Not annotated: {counted(hidden, 'more error')}. See the log."
        commands.append(annotation("notice", "evalpolicy", [more]))
    return "".join(commands)


def _earlier_outputs() -> list[str]:
    """The lines that this step has written to GITHUB_OUTPUT so far."""
    path = os.environ.get("GITHUB_OUTPUT", "")
    if not os.path.isfile(path):
        return []
    try:
        return Path(path).read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError as error:
        raise EvalPolicyError(
            Problem(f"cannot read GITHUB_OUTPUT, {path}: {error.strerror}")
        ) from None


def _threshold_output(threshold: Threshold) -> str:
    """One number, or for several or a band the record's `threshold` on one line, or nothing."""
    if threshold.values or threshold.band:
        return to_json(stored_threshold(threshold), indent=None).rstrip()
    if threshold.value is None:
        return ""
    return exact(threshold.value)


def outputs(outcome: Outcome | None) -> str:
    """The `step_outputs` of one check. None stands for an error."""
    if outcome is None:
        return step_outputs("error", threshold="")
    return step_outputs(outcome.verdict, threshold=_threshold_output(outcome.threshold))


def step_outputs(verdict: str, *, threshold: str) -> str:
    """Lines to append to GITHUB_OUTPUT, where the last of repeated outputs wins.

    A step may run several checks. Its verdict is the worst of theirs, and it has a threshold only
    while all have passed, so that no later step deploys after a failure.
    """
    earlier = _earlier_outputs()
    verdicts = [each for each in VERDICTS_BEST_FIRST if f"verdict={each}" in earlier]
    worst = worst_verdict([*verdicts, verdict])
    text = f"verdict={worst}\n"
    if worst != "pass":
        threshold = ""
    if threshold or any(line.startswith("threshold=") for line in earlier):
        text += f"threshold={threshold}\n"
    return text
