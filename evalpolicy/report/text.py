"""The report for a terminal."""

from collections.abc import Iterator
from itertools import takewhile

from evalpolicy.report.syntax.terminal import (
    WIDTH,
    cells_in,
    grid,
    padding,
    paint,
    table,
    truncate,
    wrap,
    wrap_after_status,
)
from evalpolicy.report.view.outcome import OutcomeView, and_more
from evalpolicy.report.view.rules import GroupView, RuleView
from evalpolicy.report.view.tables import LONGEST_NAME, abridge
from evalpolicy.report.view.threshold import ThresholdView
from evalpolicy.result import Outcome
from evalpolicy.words import printable

_ALL_GROUPS_UP_TO = 20
_WORST_GROUPS = 10
"""How many are listed of a rule that has more than `_ALL_GROUPS_UP_TO`."""
_NARROWEST_GROUP_NAME = 12
_WIDEST_CLASS_NAME = 18
_WIDEST_CLASS_NAME_BESIDE_UNDECIDED = 15
_SCREEN_LINES = 24
_GUTTER = 2
"""The spaces between two columns, and the least before a line."""


def render(outcome: Outcome, *, colour: bool = False) -> str:
    """The report, 80 columns wide, with the statuses in colour if asked."""
    view = OutcomeView(outcome)
    sections = [
        _heading(view, colour),
        list(_rules(view, colour)),
        wrap(view.advice),
        _confusion_matrix(view),
        *_classes(view),
        _remarks(view),
        wrap(" ".join(view.outlook)),
    ]
    sections = [lines for lines in sections if lines]
    height = sum(len(lines) + 1 for lines in sections)
    if height > _SCREEN_LINES:
        # The first line has scrolled away by now.
        sections.append(wrap_after_status(view.verdict, view.summary, colour=colour))
    paragraphs = ["\n".join(lines) for lines in sections]
    report = view.right_to_left.isolate_in_text("\n\n".join(paragraphs))
    if view.explain_command:
        # It stays on one line, however long, and has no marks, so that it can be pasted.
        report += f"\n\nTo see why: {view.explain_command}"
    return report + "\n"


def _heading(view: OutcomeView, colour: bool) -> list[str]:
    policy = view.outcome.policy
    title = [part for part in (policy.name, policy.version) if part]
    if view.options:
        title.append(f"({view.options})")
    lines = wrap_after_status(view.verdict, view.with_warnings(" ".join(title)), colour=colour)
    lines += wrap(policy.description or "")
    label = f"{view.threshold.label}: "
    lines += wrap(view.threshold.headline, label)
    if view.outcome.threshold.values:
        lines += _group_thresholds(view.threshold, indent=len(label))
    return lines


def _group_thresholds(threshold: ThresholdView, *, indent: int) -> list[str]:
    listed = threshold.short_table
    entries = [f"{truncate(abridge(name), LONGEST_NAME)}: {value}" for name, value in listed.rows]
    return grid(entries, indent) + wrap(threshold.more(listed), " " * indent)


def _rules(view: OutcomeView, colour: bool) -> Iterator[str]:
    """Status, rule and value in columns.

    The reasons make a fourth if they all fit, and otherwise go below.
    """
    rules = view.rules
    if not rules:
        return
    listed = [_listed_groups(rule, view) for rule in rules]
    status_width = max(len(rule.short_label) for rule in rules)
    value_width = max(len(rule.value) for rule in rules)
    margin = " " * (_GUTTER + status_width + _GUTTER)
    detail_margin = margin + " " * _GUTTER
    title_width = WIDTH - len(margin) - _GUTTER - value_width
    titles = [wrap(_title(rule), width=title_width) for rule in rules]

    rows = [(title[0], rule.value, rule.reason) for rule, title in zip(rules, titles, strict=True)]
    lines = table(rows, left_aligned=3)
    titles_fit = all(len(title) == 1 for title in titles)
    reasons_fit = titles_fit and len(margin) + max(map(cells_in, lines)) <= WIDTH
    if not reasons_fit:
        lines = table([row[:2] for row in rows], left_aligned=2)

    for index, rule in enumerate(rules):
        if index > 0 and (rule.group_count or rules[index - 1].group_count):
            yield ""
        status = paint(rule.short_label.ljust(status_width), rule.short_label, colour)
        yield f"  {status}  {lines[index]}"
        for rest_of_title in titles[index][1:]:
            yield margin + rest_of_title
        if not reasons_fit:
            yield from wrap(rule.reason, detail_margin)
        if rule.misses_limit:
            yield from wrap(rule.rationale, detail_margin)
        yield from _group_table(rule, listed[index], indent=len(detail_margin), colour=colour)


def _title(rule: RuleView) -> str:
    if rule.short_text:
        return f"{rule.id}: {rule.short_text}"
    return rule.id


def _is_shown_below(rule: RuleView, view: OutcomeView) -> bool:
    """Whether the matrix or the table of classes has all that a rule's classes would add."""
    if view.classes is None or rule.stated is None or not rule.ranks_all_classes:
        return False
    if rule.stated.confidence or rule.stated.has_relative_limit:
        return False
    if rule.status == "shown" and view.classes.has_matrix:
        # The values were asked for, and the matrix has only their counts.
        return False
    return view.classes.shows(rule.result.measure)


def _listed_groups(rule: RuleView, view: OutcomeView) -> list[GroupView]:
    """All of a few groups, or the worst of many, up to the first that passes.

    Classes that pass are left out if they are shown below.
    """
    if _is_shown_below(rule, view):
        groups = rule.listed_groups(rule.group_count)
        return [group for group in groups if group.status not in ("pass", "shown")]
    if rule.group_count <= _ALL_GROUPS_UP_TO:
        return rule.listed_groups(rule.group_count)
    worst = rule.worst_groups(_WORST_GROUPS)
    return rule.in_listing_order(list(takewhile(lambda group: group.status != "pass", worst)))


def _group_table(
    rule: RuleView, groups: list[GroupView], *, indent: int, colour: bool
) -> Iterator[str]:
    """A rule's groups. To fit the width, the indent gives way first and then the names."""
    if not groups:
        return
    header, *figures = _figure_columns(rule, groups)
    room = WIDTH - max(map(len, [header, *figures])) - _GUTTER
    widest_name = max(room - _GUTTER, _NARROWEST_GROUP_NAME)
    title = truncate(printable(rule.group_columns), widest_name)
    names = [truncate(printable(group.name), widest_name) for group in groups]
    name_width = max(map(cells_in, [title, *names]))
    margin = " " * max(_GUTTER, min(indent, room - name_width))

    yield f"{margin}{title}{padding(title, name_width)}  {header}"
    for group, name, line in zip(groups, names, figures, strict=True):
        if group.misses_limit:
            line = line.replace(group.status, paint(group.status, group.status, colour), 1)
        yield f"{margin}{name}{padding(name, name_width)}  {line}"
    if rule.group_count > _ALL_GROUPS_UP_TO:
        hidden = rule.group_count - len(groups)
        yield f"{margin}{and_more(hidden, rule.group_noun)}; --format json lists all"


def _figure_columns(rule: RuleView, groups: list[GroupView]) -> list[str]:
    """A header and a line for each group: all that stands right of the names, without columns that
    would be empty.
    """
    columns = {
        "status": ["" if group.status == "shown" else group.status for group in groups],
        "rows": [group.rows for group in groups],
        "count": ["/".join(group.fraction) for group in groups],
        "value": [group.value for group in groups],
        "ratio": [group.ratio for group in groups],
    }
    if rule.spread_against:
        columns["value"] = [group.metric_value or "undefined" for group in groups]
        columns[rule.spread_against] = [group.value for group in groups]
    columns["bound"] = ["-".join(group.bounds) for group in groups]
    if rule.spread_against and rule.status != "shown":
        columns["status"] = [group.status for group in groups]
    used = {name: entries for name, entries in columns.items() if any(entries)}
    rows = [tuple(used), *zip(*used.values(), strict=True)]
    return table(rows, left_aligned=1 if "status" in used else 0)


def _confusion_matrix(view: OutcomeView) -> list[str]:
    matrix = view.matrix
    if matrix is None:
        return []
    widest = _WIDEST_CLASS_NAME_BESIDE_UNDECIDED if matrix.has_undecided else _WIDEST_CLASS_NAME
    positive = truncate(printable(str(view.outcome.data.positive)), widest)
    negative = truncate(printable(str(view.outcome.data.negative)), widest)
    header = ["", f"said {positive}", f"said {negative}"]
    if matrix.has_undecided:
        header.append("undecided")
    rows = [
        header,
        [f"is {positive}", *(f"{count:,}" for count in matrix.positives)],
        [f"is {negative}", *(f"{count:,}" for count in matrix.negatives)],
    ]
    return table(rows, indent=_GUTTER)


def _classes(view: OutcomeView) -> list[list[str]]:
    if view.classes is None:
        return []
    from evalpolicy.report.text_classes import class_sections

    worst_are_listed = any(
        rule.ranks_all_classes and _listed_groups(rule, view) for rule in view.rules
    )
    return class_sections(view.classes, worst_are_listed=worst_are_listed)


def _remarks(view: OutcomeView) -> list[str]:
    """The undecided rows, the cost, the waivers and the notes."""
    lines = wrap(view.undecided, "Undecided: ")
    lines += wrap(view.cost, "Cost: ")
    for waiver in view.waivers:
        lines += wrap(waiver.sentence(), "Waiver: ")
    for note in view.outcome.notes:
        lines += wrap(note, "Note: ")
    return lines
