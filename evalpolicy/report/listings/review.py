"""What `diff` and `lint` found, as text, Markdown or JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from evalpolicy.report.record_format import FORMAT_VERSION
from evalpolicy.report.syntax.json import to_json
from evalpolicy.report.syntax.markdown import escape, table_header, table_row
from evalpolicy.review.changes import EFFECTS, Comparison, Review, Verdicts
from evalpolicy.review.folders import PolicyFiles
from evalpolicy.review.lint import Finding
from evalpolicy.words import counted, listing, printable, shorten

_LONGEST_MARKDOWN = 60_000
"""A pull-request comment holds 65,536 characters."""
_LONGEST_MARKDOWN_LINE = 1_000


def _files(policies: int, suites: int) -> str:
    words = counted(policies, "policy", "policies")
    if suites:
        words += f" and {counted(suites, 'suite')}"
    return words


def _gravest_first(review: Review) -> list[Comparison]:
    return sorted(review.comparisons, key=lambda comparison: -EFFECTS.index(comparison.effect))


def _title(comparison: Comparison) -> str:
    """A policy's path and version, each as 'old to new' if it changed."""
    sides = [side for side in (comparison.old, comparison.new) if side]
    paths = dict.fromkeys(side.path for side in sides)
    if comparison.is_suite:
        return f"{' to '.join(paths)} (a suite)"
    versions = dict.fromkeys(side.version or "unknown" for side in sides)
    return f"{' to '.join(paths)} (version {' to '.join(versions)})"


def _acceptance(review: Review) -> str:
    if review.accepted:
        return "accepted"
    if review.problems:
        return "could not evaluate"
    return "not accepted"


def _conclusion(review: Review) -> str:
    """Whether the change is accepted and, against a git revision, how many policies have each
    effect.
    """
    if review.merge_base is None:
        return _acceptance(review)
    tally = Counter(comparison.effect for comparison in review.comparisons)
    counts = [f"{tally[effect]:,} {effect}" for effect in reversed(EFFECTS) if tally[effect]]
    if review.unchanged:
        counts.append(f"{review.unchanged:,} untouched")
    suites = sum(comparison.is_suite for comparison in review.comparisons)
    policies = _files(tally.total() + review.unchanged - suites, suites)
    against = f"against {review.against} (merge base {review.merge_base[:7]})"
    return f"{_acceptance(review)}; {policies} {against}: {', '.join(counts)}"


def _verdicts_sentence(verdicts: Verdicts) -> str:
    sentence = (
        f"On this data the old policy gives {verdicts.old.upper()} "
        f"and the new one {verdicts.new.upper()}."
    )
    if verdicts.passes_only_by_change:
        sentence += " The model passes only because the policy changed."
    return sentence


def _verdicts_reasons(verdicts: Verdicts) -> list[str]:
    old = [f"old: {reason}" for reason in verdicts.old_reasons]
    new = [f"new: {reason}" for reason in verdicts.new_reasons]
    return old + new


def diff_text(review: Review) -> str:
    """The changes to policies, for a terminal."""
    lines = []
    for comparison in _gravest_first(review):
        lines.append(f"{comparison.effect.upper()}  {_title(comparison)}")
        lines += [f"  {change.effect:<8}  {change.summary}" for change in comparison.changes]
        if comparison.verdicts:
            lines.append(f"  {_verdicts_sentence(comparison.verdicts)}")
            lines += [f"    {reason}" for reason in _verdicts_reasons(comparison.verdicts)]
        if objection := comparison.objection(review.strict):
            lines.append(f"  Not accepted: {objection}.")
        lines.append("")
    lines.append(f"{review.effect.upper()}: {_conclusion(review)}")
    return "\n".join(map(printable, lines))


def _markdown_section(comparison: Comparison, strict: bool) -> list[str]:
    """The lines on one policy."""
    lines = ["", f"### {comparison.effect.capitalize()}: {escape(_title(comparison))}"]
    if objection := comparison.objection(strict):
        lines += ["", f"**Not accepted:** {escape(objection)}."]
    if comparison.verdicts:
        sentence = _verdicts_sentence(comparison.verdicts)
        if comparison.verdicts.passes_only_by_change:
            sentence = f"**{sentence}**"
        lines += ["", sentence, ""]
        for reason in _verdicts_reasons(comparison.verdicts):
            lines.append(f"- {escape(shorten(reason, _LONGEST_MARKDOWN_LINE))}")
    if comparison.changes:
        lines += ["", table_header(["Effect", "Change"])]
    for change in comparison.changes:
        effect = f"**{change.effect}**" if change.effect == "looser" else change.effect
        summary = escape(shorten(change.summary, _LONGEST_MARKDOWN_LINE))
        lines.append(table_row([effect, summary]))
    return lines


def diff_markdown(review: Review) -> str:
    """The changes to policies as Markdown, cut to fit a pull-request comment."""
    lines = [
        f"## Policy change: {review.effect.upper()}",
        "",
        f"Result: {escape(_conclusion(review))}.",
    ]
    for comparison in _gravest_first(review):
        lines += _markdown_section(comparison, review.strict)
    text = "\n".join(lines)
    if len(text) <= _LONGEST_MARKDOWN:
        return text
    whole_lines = text[:_LONGEST_MARKDOWN].rpartition("\n")[0]
    return whole_lines + "\n\nThe rest is cut off; `--format text` gives it all."


def _comparison_json(comparison: Comparison, strict: bool) -> dict[str, Any]:
    record = {
        "effect": comparison.effect,
        **asdict(comparison),
        "objection": comparison.objection(strict),
    }
    if comparison.verdicts:
        record["verdicts"]["passes_only_by_change"] = comparison.verdicts.passes_only_by_change
    return record


def diff_json(review: Review) -> str:
    """The changes to policies as JSON: one comparison of two files, or a list of them against a git
    revision.
    """
    policies = [
        _comparison_json(comparison, review.strict) for comparison in _gravest_first(review)
    ]
    document: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "effect": review.effect,
        "accepted": review.accepted,
    }
    if review.against is None:
        document |= policies[0]
    else:
        document["against"] = review.against
        document["merge_base"] = review.merge_base
        document["policies"] = policies
        document["untouched"] = review.unchanged
    document["errors"] = [problem.message for problem in review.problems]
    return to_json(document)


DIFF_FORMATS = {"text": diff_text, "json": diff_json, "markdown": diff_markdown}


def passed_over_lines(files: PolicyFiles) -> list[str]:
    """A line on the files in folders that were not taken for policies, if there are any."""
    if not files.passed_over:
        return []
    count = counted(
        len(files.passed_over), "file that is not a policy", "files that are not policies"
    )
    return [printable(f"Passed over {count}: {listing(files.passed_over, most=5)}")]


def lint_text(findings: Sequence[Finding], files: PolicyFiles) -> str:
    """The findings of `lint` and a tally of them.

    Errors are only counted: their text belongs on standard error.
    """
    lines = []
    for finding in findings:
        if finding.level != "error":
            labelled = replace(
                finding.problem, message=f"{finding.level}: {finding.problem.message}"
            )
            lines.append(str(labelled))
    levels = Counter(finding.level for finding in findings)
    tally = ", ".join(counted(count, level) for level, count in levels.items())
    lines += passed_over_lines(files)
    lines.append(f"{_files(len(files.found), len(files.suites))}: {tally or 'no faults found'}")
    return "\n".join(lines)
