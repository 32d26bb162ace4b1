"""A result as Markdown, fit for a pull-request comment."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from evalpolicy.report.groups import in_reading_order, worst_groups
from evalpolicy.report.wording import WORST_FIRST, options_line, threshold_line
from evalpolicy.result import Group, Outcome, RuleResult, WaiverUse
from evalpolicy.words import counted, figure, figure_beside, printable, shorten

_Item = TypeVar("_Item")

# A comment holds 65,536 characters. These shares, in bytes, leave room for the heading and the counts.
_ROOM_FOR_RULES = 22_000
_ROOM_FOR_GROUPS = 14_000
_ROOM_FOR_LIST = 4_000
_ROOM_FOR_ERROR = 60_000
_MOST_GROUPS = 25
_NAME, _SENTENCE = 120, 500

_WORD = re.compile(r"[^ `|]+|[`|]")
_ENTITIES = {"`": "&#96;", "|": "&#124;"}
# GitHub and GitLab find mentions, references, links, emoji and maths after backslashes are gone; only code is spared.
_LIVE = re.compile(r"[@$]|[#!%&~][\w\"]|:\S|www\.|gh-\d|^/\w", re.IGNORECASE)
_MARKUP = re.compile(r"[\\*\[\]~#&{]|<(?!=)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(?=[>=]|[-+](?!\d))|^\d+(?=[.)]( |$))")


def escape(text: str) -> str:
    """One line that shows as this text, in a paragraph, a heading or a table's cell."""
    return _BLOCK_START.sub(r"\g<0>\\", _WORD.sub(_inert, printable(text).strip()))


def _inert(match: re.Match[str]) -> str:
    word = match[0]
    return _ENTITIES.get(word) or (f"`{word}`" if _LIVE.search(word) else _MARKUP.sub(r"\\\g<0>", word))


def _short(text: str, most: int = _SENTENCE) -> str:
    return escape(shorten(printable(text), most))


def _fit(items: Sequence[_Item], show: Callable[[_Item], str], room: int, noun: str) -> list[str]:
    """As many items as there is room for, and a count of the rest."""
    lines: list[str] = []
    for text in map(show, items):
        room -= len(text.encode()) + 1
        if room < 0:
            return [*lines, _more(len(items) - len(lines), noun)]
        lines.append(text)
    return lines


def _more(count: int, noun: str) -> str:
    return f"\n... and {counted(count, f'more {noun}')}."


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _header(*names: str) -> str:
    return f"{_row(names)}\n{_row('---' for _ in names)}"


def _status(item: RuleResult | Group, severity: str) -> str:
    if item.status not in ("fail", "inconclusive"):
        return item.status
    return f"**{item.status.upper()}**" if severity == "error" else f"warning: {item.status}"


def _value(item: RuleResult | Group) -> str:
    value = figure_beside(item.value, item.limit)
    if item.interval:
        return f"{value} ({' to '.join(figure_beside(end, item.limit) for end in item.interval)})"
    return value if item.bound is None else f"{value} (bound {figure_beside(item.bound, item.limit)})"


def _urgency(rule: RuleResult) -> tuple[bool, int]:
    blocks = rule.severity == "error" and rule.status in ("fail", "inconclusive")
    return not blocks, WORST_FIRST.index(rule.status)


def _rule(rule: RuleResult) -> str:
    name = _short(rule.id, _NAME)
    if rule.text not in ("", rule.id):
        name += f": {_short(rule.text, 2 * _NAME)}"
    why = _short(rule.reason)
    if rule.rationale and rule.status not in ("pass", "shown"):
        why += f"<br>Rationale: {_short(rule.rationale)}"
    return _row([_status(rule, rule.severity), name, _value(rule), why])


def _groups(rule: RuleResult) -> str:
    groups = in_reading_order(rule, worst_groups(rule, _MOST_GROUPS))
    with_ratio = any(group.ratio is not None for group in groups)

    def row(group: Group) -> str:
        share = "" if group.denominator is None else f": {figure(group.numerator)} of {figure(group.denominator)}"
        cells = [_status(group, rule.severity), _short(group.name, _NAME), figure(group.rows), _value(group) + share]
        return _row([*cells, *[figure_beside(group.ratio, rule.limit)] * with_ratio])

    hidden = len(rule.groups) - len(groups)
    return "\n".join(
        [
            f"\n#### {_short(rule.id, _NAME)}\n",
            _header("Status", "Group", "Rows", "Value", *["Ratio to the highest"] * with_ratio),
            *map(row, groups),
            *[_more(hidden, "group")] * (hidden > 0),
        ]
    )


def _waiver(waiver: WaiverUse) -> str:
    group = ", ".join(f"{column} = {value or '(missing)'}" for column, value in waiver.group.items())
    what = _short(f"{waiver.rule} for {group}" if group else waiver.rule, _NAME)
    owner = _short(waiver.owner, _NAME)
    return f"- Waiver, {waiver.state}: {what}, until {waiver.until} ({owner}). {_short(waiver.reason)}"


def _heading(outcome: Outcome) -> Iterator[str]:
    policy = outcome.policy
    yield f"### {outcome.verdict.upper()}: {_short(policy.name or '', _NAME)} {policy.version or ''}".rstrip()
    yield from map(_short, [options_line(outcome), policy.description or "", f"Threshold: {threshold_line(outcome)}"])
    tally = Counter(_status(rule, rule.severity) for rule in sorted(outcome.rules, key=_urgency))
    statuses = ", ".join(f"{count:,} {status}" for status, count in tally.items())
    yield f"{counted(len(outcome.rules), 'rule')} on {counted(outcome.data.rows, 'row')}: {statuses}."


def _totals(outcome: Outcome) -> Iterator[str]:
    if counts := outcome.counts:
        positive = _row([_short(outcome.data.positive, _NAME), figure(counts.tp), figure(counts.fn)])
        negative = _row([_short(outcome.data.negative, _NAME), figure(counts.fp), figure(counts.tn)])
        yield "\n".join([_header("True class", "Flagged", "Not flagged"), positive, negative])
    if (constant := outcome.constant_costs) and (cost := outcome.metrics.get("cost")) is not None:
        others = f"{figure(constant.flag_all)} for flagging all and {figure(constant.flag_none)} for flagging none"
        yield f"Cost {figure(cost)}, against {others}."


def render(outcome: Outcome) -> str:
    # The worst come first, so that a cut never hides a failure behind passes.
    rules = sorted(outcome.rules, key=_urgency)
    grouped = [rule for rule in rules if rule.groups]
    blocks = [
        *_heading(outcome),
        "\n".join([_header("Status", "Rule", "Value", "Reason"), *_fit(rules, _rule, _ROOM_FOR_RULES, "rule")]),
        _short(outcome.advice or "", 2 * _SENTENCE),
        *_totals(outcome),
        "\n".join(_fit(outcome.waivers, _waiver, _ROOM_FOR_LIST, "waiver")),
        "\n".join(_fit(outcome.notes, lambda note: f"- {_short(note)}", _ROOM_FOR_LIST, "note")),
        "\n".join(_fit(grouped, _groups, _ROOM_FOR_GROUPS, "group table")),
    ]
    return "\n\n".join(block.lstrip("\n") for block in blocks if block) + "\n"


def render_error(message: str) -> str:
    # Indented code has no fence that the text could close, and behind '>' no line starts with a CI command.
    lines = _fit(message.split("\n"), lambda line: f">     {shorten(printable(line), 2_000)}", _ROOM_FOR_ERROR, "line")
    return "\n".join(
        ["### ERROR: could not evaluate", "", "An error stopped the gate: nothing passed.", "", *lines, ""]
    )
