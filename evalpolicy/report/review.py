"""What `diff` and `lint` found, as text, Markdown or JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from evalpolicy.report.markdown import escape
from evalpolicy.report.record import to_json
from evalpolicy.report.record_format import FORMAT_VERSION
from evalpolicy.review import Comparison, Finding, Review, Verdicts
from evalpolicy.review.changes import EFFECTS
from evalpolicy.words import counted, printable, shorten

_MOST_MARKDOWN = 60_000
"""A pull-request comment holds 65,536 characters."""


def _policies(count: int) -> str:
    return f"{count:,} {'policy' if count == 1 else 'policies'}"


def _gravest_first(review: Review) -> list[Comparison]:
    return sorted(review.comparisons, key=lambda comparison: -EFFECTS.index(comparison.effect))


def _title(comparison: Comparison) -> str:
    sides = [side for side in (comparison.old, comparison.new) if side]
    paths, versions = dict.fromkeys(s.path for s in sides), dict.fromkeys(s.version or "unknown" for s in sides)
    return f"{' to '.join(paths)} (version {' to '.join(versions)})"


def _conclusion(review: Review) -> str:
    outcome = "accepted" if review.accepted else "could not evaluate" if review.problems else "not accepted"
    if review.merge_base is None:
        return outcome
    tally = Counter(comparison.effect for comparison in review.comparisons)
    counts = [f"{tally[effect]:,} {effect}" for effect in reversed(EFFECTS) if tally[effect]]
    counts += [f"{review.unchanged:,} untouched"] if review.unchanged else []
    against = f"against {review.against} (merge base {review.merge_base[:7]})"
    return f"{outcome}; {_policies(tally.total() + review.unchanged)} {against}: {', '.join(counts)}"


def _on_the_data(verdicts: Verdicts) -> tuple[str, list[str]]:
    """A sentence, and the reasons behind it."""
    sentence = f"On this data the old policy gives {verdicts.old.upper()} and the new one {verdicts.new.upper()}."
    if verdicts.passes_only_by_change:
        sentence += " The model passes only because the policy changed."
    return sentence, [*(f"old: {r}" for r in verdicts.old_reasons), *(f"new: {r}" for r in verdicts.new_reasons)]


def diff_text(review: Review) -> str:
    lines = []
    for comparison in _gravest_first(review):
        lines.append(f"{comparison.effect.upper()}  {_title(comparison)}")
        lines += [f"  {change.effect:<8}  {change.summary}" for change in comparison.changes]
        if comparison.verdicts:
            sentence, reasons = _on_the_data(comparison.verdicts)
            lines += [f"  {sentence}", *(f"    {reason}" for reason in reasons)]
        if objection := comparison.objection(review.strict):
            lines.append(f"  Not accepted: {objection}.")
        lines.append("")
    return "\n".join(map(printable, [*lines, f"{review.effect.upper()}: {_conclusion(review)}"]))


def _section(comparison: Comparison, strict: bool) -> Iterator[str]:
    yield from ("", f"### {comparison.effect.capitalize()}: {escape(_title(comparison))}")
    if objection := comparison.objection(strict):
        yield from ("", f"**Not accepted:** {escape(objection)}.")
    if comparison.verdicts:
        sentence, reasons = _on_the_data(comparison.verdicts)
        yield from ("", f"**{sentence}**" if comparison.verdicts.passes_only_by_change else sentence, "")
        yield from (f"- {escape(shorten(reason, 1000))}" for reason in reasons)
    if comparison.changes:
        yield from ("", "| Effect | Change |", "| --- | --- |")
    for change in comparison.changes:
        effect = f"**{change.effect}**" if change.effect == "looser" else change.effect
        yield f"| {effect} | {escape(shorten(change.summary, 1000))} |"


def diff_markdown(review: Review) -> str:
    lines = [f"## Policy change: {review.effect.upper()}", "", f"Result: {escape(_conclusion(review))}."]
    lines += [line for comparison in _gravest_first(review) for line in _section(comparison, review.strict)]
    text = "\n".join(lines)
    if len(text) > _MOST_MARKDOWN:
        text = text[:_MOST_MARKDOWN].rpartition("\n")[0] + "\n\nThe rest is cut off; `--format text` gives it all."
    return text


def _recorded(comparison: Comparison, strict: bool) -> dict[str, Any]:
    record = {"effect": comparison.effect, **asdict(comparison), "objection": comparison.objection(strict)}
    if comparison.verdicts:
        record["verdicts"]["passes_only_by_change"] = comparison.verdicts.passes_only_by_change
    return record


def diff_json(review: Review) -> str:
    policies = [_recorded(comparison, review.strict) for comparison in _gravest_first(review)]
    many = {
        "against": review.against,
        "merge_base": review.merge_base,
        "policies": policies,
        "untouched": review.unchanged,
    }
    head = {"format_version": FORMAT_VERSION, "effect": review.effect, "accepted": review.accepted}
    errors = [problem.message for problem in review.problems]
    return to_json({**head, **(policies[0] if review.against is None else many), "errors": errors})


DIFF_FORMATS = {"text": diff_text, "json": diff_json, "markdown": diff_markdown}


def lint_text(findings: Sequence[Finding], files: int) -> str:
    """All but the errors, which belong on standard error, and a tally of everything."""
    shown = [replace(f.problem, message=f"{f.level}: {f.problem.message}") for f in findings if f.level != "error"]
    tally = [counted(count, level) for level, count in Counter(finding.level for finding in findings).items()]
    return "\n".join([*map(str, shown), f"{_policies(files)}: {', '.join(tally) or 'no faults found'}"])
