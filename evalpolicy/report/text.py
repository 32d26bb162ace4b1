"""The report for a terminal."""

import re
from collections.abc import Iterator

from evalpolicy.report.layout import WIDTH, paint, table, wrap
from evalpolicy.report.wording import options_line, threshold_line
from evalpolicy.result import Group, Outcome, RuleResult
from evalpolicy.words import counted, figure, figure_beside, listing, shorten

_ALL_GROUPS_UP_TO = 20
_WORST_GROUPS = 10
_SCREEN_LINES = 24
_SKIPPING = re.compile(r"(?: skipping (?:groups under \S+ (?:of )?\w+|missing))+(?=(?: at .* confidence)?$)")
_UNMET = {"fail": "failed", "inconclusive": "inconclusive", "waived": "waived"}
_URGENCY = ["fail", "inconclusive", "waived", "skipped", "shown", "pass"]


def _status(rule: RuleResult) -> str:
    return "warning" if rule.severity == "warning" and rule.status in ("fail", "inconclusive") else rule.status


def _title(rule: RuleResult) -> str:
    """Under an id, what a rule skips is left to its reason and its table of groups."""
    return rule.text if rule.id == rule.text else f"{rule.id}: {_SKIPPING.sub('', rule.text)}"


def _group_cells(group: Group, rule: RuleResult) -> dict[str, str]:
    ends = group.interval or ([] if group.bound is None else [group.bound])
    return {
        "group": shorten(group.name, 32),
        "status": group.status,
        "rows": f"{group.rows:,}",
        "count": "" if group.numerator is None else f"{group.numerator:,}/{group.denominator:,}",
        "value": figure_beside(group.value, group.limit),
        "ratio": "" if group.ratio is None else figure_beside(group.ratio, rule.limit),
        "bound": "-".join(figure_beside(end, group.limit) for end in ends),
    }


def _groups(rule: RuleResult, indent: int) -> Iterator[str]:
    groups = list(rule.groups)
    if len(groups) > _ALL_GROUPS_UP_TO:
        sign = -1 if rule.operator in ("<", "<=") else 1
        groups.sort(key=lambda group: (_URGENCY.index(group.status), sign * (group.value or 0)))
        groups = [group for group in groups[:_WORST_GROUPS] if group.status != "pass"]
    cells = [_group_cells(group, rule) for group in groups]
    if cells:
        used = [name for name in cells[0] if any(row[name] for row in cells)]
        header = [shorten(", ".join(groups[0].group), 32), *used[1:]]
        lines = table([header, *([row[name] for name in used] for row in cells)], left=2)
        indent = max(2, min(indent, WIDTH - max(map(len, lines))))
        yield from (" " * indent + line for line in lines)
    if cells and len(groups) < len(rule.groups):
        yield f"{' ' * indent}... and {len(rule.groups) - len(groups):,} more groups; --format json lists all"


def _rules(rules: tuple[RuleResult, ...], colour: bool) -> Iterator[str]:
    width = max(len(_status(rule)) for rule in rules)
    names = [_title(rule) for rule in rules]
    values = [figure_beside(rule.value, rule.limit) for rule in rules]
    lines = table(list(zip(names, values, [rule.reason for rule in rules], strict=True)), left=3)
    indent = width + 4
    roomy = max(map(len, lines)) + indent <= WIDTH
    for index, (rule, name, value, line) in enumerate(zip(rules, names, values, lines, strict=True)):
        if index and (rule.groups or rules[index - 1].groups):
            yield ""
        lead = f"  {paint(_status(rule).ljust(width), _status(rule), colour)}  "
        first, *rest = [line] if roomy else wrap(f"{name}  ({value})", width=WIDTH - indent)
        yield lead + first
        yield from (" " * indent + more for more in rest)
        if not roomy:
            yield from wrap(rule.reason, " " * indent)
        if rule.rationale and rule.status not in ("pass", "shown"):
            yield from wrap(f"Why it matters: {rule.rationale}", " " * indent)
        yield from _groups(rule, indent)


def _matrix(outcome: Outcome) -> list[str]:
    if (counts := outcome.counts) is None:
        return []
    positive, negative = shorten(outcome.data.positive, 18), shorten(outcome.data.negative, 18)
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
