"""The report for a terminal."""

import re
from collections.abc import Iterator
from itertools import takewhile

from evalpolicy.report.groups import in_reading_order, worst_groups
from evalpolicy.report.layout import WIDTH, cells_in, cut, paint, table, wrap
from evalpolicy.report.wording import options_line, threshold_line
from evalpolicy.result import Group, Outcome, RuleResult
from evalpolicy.words import counted, figure, figure_beside, listing, printable

_ALL_GROUPS_UP_TO = 20
_WORST_GROUPS = 10
_SHORTEST_NAME = 12
_SCREEN_LINES = 24
_SKIPPING = re.compile(
    r"(?: skipping (?:groups under \S+ (?:of )?\w+|missing|at most \S+))+(?=(?: at .* confidence)?$)"
)
_UNMET = {"fail": "failed", "inconclusive": "inconclusive", "waived": "waived"}


def _status(rule: RuleResult) -> str:
    return "warning" if rule.severity == "warning" and rule.status in ("fail", "inconclusive") else rule.status


def _title(rule: RuleResult) -> str:
    """Under an id, what a rule skips is left to its reason and its table of groups."""
    return rule.text if rule.id == rule.text else f"{rule.id}: {_SKIPPING.sub('', rule.text)}"


def _group_cells(group: Group, rule: RuleResult) -> dict[str, str]:
    ends = group.interval or ([] if group.bound is None else [group.bound])
    return {
        "group": printable(group.name),
        "status": "" if group.status == "shown" else group.status,
        "rows": f"{group.rows:,}",
        "count": "" if group.numerator is None else f"{group.numerator:,}/{group.denominator:,}",
        "value": figure_beside(group.value, group.limit),
        "ratio": "" if group.ratio is None else figure_beside(group.ratio, rule.limit),
        "bound": "-".join(figure_beside(end, group.limit) for end in ends),
    }


def _listed_groups(rule: RuleResult) -> list[Group]:
    if len(rule.groups) <= _ALL_GROUPS_UP_TO:
        return list(rule.groups)
    unmet = takewhile(lambda group: group.status != "pass", worst_groups(rule, _WORST_GROUPS))
    return in_reading_order(rule, list(unmet))


def _groups(rule: RuleResult, indent: int, colour: bool) -> Iterator[str]:
    if not (groups := _listed_groups(rule)):
        return
    cells = [_group_cells(group, rule) for group in groups]
    used = [name for name in list(cells[0])[1:] if any(row[name] for row in cells)]
    figures = table([used, *([row[name] for name in used] for row in cells)], left=int("status" in used))
    names = [printable(", ".join(groups[0].group)), *(row["group"] for row in cells)]
    room = WIDTH - max(map(len, figures)) - 2
    names = [cut(name, max(room - 2, _SHORTEST_NAME)) for name in names]
    width = max(map(cells_in, names))
    margin = " " * max(2, min(indent, room - width))
    for name, line, status in zip(names, figures, ["", *(group.status for group in groups)], strict=True):
        shown = line if status == "pass" else line.replace(status, paint(status, status, colour), 1)
        yield f"{margin}{name}{' ' * (width - cells_in(name))}  {shown}"
    if hidden := len(rule.groups) - len(groups):
        yield f"{margin}... and {hidden:,} more groups; --format json lists all"


def _rules(rules: tuple[RuleResult, ...], colour: bool) -> Iterator[str]:
    """Status, rule and value in columns. The reasons make a fourth if they all fit, and otherwise go below."""
    width = max(len(_status(rule)) for rule in rules)
    margin = " " * (width + 4)
    values = [figure_beside(rule.value, rule.limit) for rule in rules]
    room = WIDTH - len(margin) - max(map(len, values)) - 2
    titles = [wrap(_title(rule), width=room) for rule in rules]
    rows = [(title[0], value, rule.reason) for title, value, rule in zip(titles, values, rules, strict=True)]
    lines = table(rows, left=3)
    roomy = max(map(cells_in, lines)) + len(margin) <= WIDTH and all(len(title) == 1 for title in titles)
    if not roomy:
        lines = table([row[:2] for row in rows], left=2)
    for index, (rule, title, line) in enumerate(zip(rules, titles, lines, strict=True)):
        if index and (rule.groups or rules[index - 1].groups):
            yield ""
        yield f"  {paint(_status(rule).ljust(width), _status(rule), colour)}  {line}"
        yield from (margin + more for more in title[1:])
        if not roomy:
            yield from wrap(rule.reason, margin + "  ")
        if rule.rationale and rule.status not in ("pass", "shown"):
            yield from wrap(f"Why it matters: {rule.rationale}", margin + "  ")
        yield from _groups(rule, len(margin) + 2, colour)


def _matrix(outcome: Outcome) -> list[str]:
    if (counts := outcome.counts) is None:
        return []
    positive, negative = (cut(printable(name), 18) for name in (outcome.data.positive, outcome.data.negative))
    rows = [
        ["", f"said {positive}", f"said {negative}"],
        [f"is {positive}", f"{counts.tp:,}", f"{counts.fn:,}"],
        [f"is {negative}", f"{counts.fp:,}", f"{counts.tn:,}"],
    ]
    return table(rows, indent=2)


def _cost(outcome: Outcome) -> list[str]:
    if (constant := outcome.constant_costs) is None:
        return []
    others = f"flagging all costs {figure(constant.flag_all)}, flagging none {figure(constant.flag_none)}"
    return wrap(f"{figure(outcome.metrics['cost'])}; {others}", "Cost: ")


def _remarks(outcome: Outcome) -> Iterator[str]:
    for waiver in outcome.waivers:
        group = "".join(f" for {value or '(missing)'}" for value in waiver.group.values())
        words = f"{waiver.rule}{group}, until {waiver.until}, is {waiver.state} ({waiver.owner}: {waiver.reason})"
        yield from wrap(words, "Waiver: ")
    for note in outcome.notes:
        yield from wrap(note, "Note: ")


def _headline(outcome: Outcome, words: str, colour: bool) -> list[str]:
    verdict = outcome.verdict.upper()
    first, *rest = wrap(words, " " * (len(verdict) + 2)) or [""]
    return [paint(verdict, outcome.verdict, colour) + first[len(verdict) :], *rest]


def _summary(outcome: Outcome) -> str:
    gates = [rule for rule in outcome.rules if rule.severity == "error" and rule.status != "shown"]
    unmet = {status: [rule.id for rule in gates if rule.status == status] for status in _UNMET}
    parts = [f"{sum(rule.status == 'pass' for rule in gates)} of {counted(len(gates), 'rule')} met"]
    return "; ".join(parts + [f"{_UNMET[status]}: {listing(ids, most=3)}" for status, ids in unmet.items() if ids])


def render(outcome: Outcome, *, colour: bool = False) -> str:
    policy, options = outcome.policy, options_line(outcome)
    title = " ".join(filter(None, [policy.name, policy.version, options and f"({options})"]))
    head = _headline(outcome, title, colour) + wrap(policy.description or "")
    sections = [
        head + wrap(threshold_line(outcome), "Threshold: "),
        list(_rules(outcome.rules, colour)) if outcome.rules else [],
        wrap(outcome.advice or ""),
        _matrix(outcome),
        _cost(outcome) + list(_remarks(outcome)),
    ]
    if sum(len(lines) + 1 for lines in sections if lines) > _SCREEN_LINES:
        # The first line has scrolled away by now.
        sections.append(_headline(outcome, _summary(outcome), colour))
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"
