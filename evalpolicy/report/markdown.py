"""The report as Markdown, fit for a pull-request comment."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from evalpolicy.report.syntax.direction import most_bytes_of_marks
from evalpolicy.report.syntax.markdown import escape, table_header, table_row
from evalpolicy.report.view.classes import ClassesView
from evalpolicy.report.view.outcome import OutcomeView, WaiverView, and_more
from evalpolicy.report.view.rules import JudgedView, RuleView
from evalpolicy.report.view.tables import Table, abridge
from evalpolicy.result import Outcome
from evalpolicy.words import counted, figure, printable, shorten

_Item = TypeVar("_Item")

# A comment holds 65,536 characters. These shares, in bytes, leave room for the heading and the
# counts.
_ROOM_FOR_RULES = 22_000
_ROOM_FOR_GROUPS = 14_000
_ROOM_FOR_LIST = 4_000
_ROOM_FOR_ERROR = 60_000
_MOST_GROUPS = 25
_MOST_OF_MANY_CLASSES = 10
# In characters, before escaping.
_LONGEST_NAME = 120
_LONGEST_SENTENCE = 500
_LONGEST_ERROR_LINE = 2_000


def render(outcome: Outcome) -> str:
    """The report, with the worst rules first and cut to fit a comment."""
    view = OutcomeView(outcome)
    rules = view.rules_worst_first
    grouped_rules = [rule for rule in rules if rule.group_count]
    blocks = [
        *_heading(view),
        _rule_table(rules),
        _escaped(view.advice, 2 * _LONGEST_SENTENCE),
        _confusion_matrix(view),
        *_classes(view.classes),
        *_group_thresholds(view),
        _undecided(view),
        _cost(view),
        " ".join(_escaped(sentence, 2 * _LONGEST_SENTENCE) for sentence in view.outlook),
        as_many_as_fit(view.waivers, _waiver_item, room=_ROOM_FOR_LIST, noun="waiver"),
        as_many_as_fit(outcome.notes, _note_item, room=_ROOM_FOR_LIST, noun="note"),
        as_many_as_fit(grouped_rules, _group_table, room=_ROOM_FOR_GROUPS, noun="group table"),
    ]
    report = "\n\n".join(block.lstrip("\n") for block in blocks if block)
    return view.right_to_left.isolate_in_text(report) + "\n"


def render_error(message: str) -> str:
    """The report of a gate that could not evaluate."""
    quoted = as_many_as_fit(message.split("\n"), _error_line, room=_ROOM_FOR_ERROR, noun="line")
    return (
        f"### ERROR: could not evaluate\n\nAn error stopped the gate: nothing passed.\n\n{quoted}\n"
    )


def _error_line(line: str) -> str:
    # Indented code has no fence that the text could close, and behind '>' no line starts with a CI
    # command.
    return f">     {shorten(printable(line), _LONGEST_ERROR_LINE)}"


def _escaped(text: str, most: int = _LONGEST_SENTENCE) -> str:
    """A user's text, cut to `most` characters and escaped."""
    return escape(shorten(printable(text), most))


def as_many_as_fit(
    items: Sequence[_Item], show: Callable[[_Item], str], *, room: int, noun: str
) -> str:
    """The items that `room` bytes hold, one below the other, and a count of the rest."""
    lines: list[str] = []
    used = 0
    for item in items:
        text = show(item)
        used += len(text.encode()) + most_bytes_of_marks(text) + 1
        if used > room:
            lines.append(_more(len(items) - len(lines), noun))
            break
        lines.append(text)
    return "\n".join(lines)


def _more(count: int, noun: str) -> str:
    # The blank line ends the table or the list above.
    return f"\n{and_more(count, noun)}."


def _model(outcome: Outcome) -> str:
    model = outcome.provenance.model
    if model is None:
        return ""
    return f"Model: {_escaped(model.path)}, SHA-256 `{model.sha256}`"


def _heading(view: OutcomeView) -> list[str]:
    outcome = view.outcome
    policy = outcome.policy
    name = _escaped(policy.name or "", _LONGEST_NAME)
    styled = {rule.label: _status(rule) for rule in view.rules}
    tally = ", ".join(f"{count:,} {styled[label]}" for label, count in view.tally.items())
    return [
        view.with_warnings(f"### {view.verdict}: {name} {policy.version or ''}".rstrip()),
        _escaped(view.options),
        _escaped(policy.description or ""),
        _model(outcome),
        _escaped(f"{view.threshold.label}: {view.threshold.headline}"),
        f"{counted(len(view.rules), 'rule')} on {counted(outcome.data.rows, 'row')}: {tally}.",
    ]


def _status(judged: JudgedView) -> str:
    if judged.blocks_release:
        return f"**{judged.label.upper()}**"
    return judged.label


def _value(judged: JudgedView) -> str:
    match judged.bounds:
        case [low, high]:
            return f"{judged.value} ({low} to {high})"
        case [bound]:
            return f"{judged.value} (bound {bound})"
        case _:
            return judged.value


def _rule_table(rules: list[RuleView]) -> str:
    header = table_header(["Status", "Rule", "Value", "Reason"])
    rows = as_many_as_fit(rules, _rule_row, room=_ROOM_FOR_RULES, noun="rule")
    return f"{header}\n{rows}".rstrip()


def _rule_row(rule: RuleView) -> str:
    name = _escaped(rule.id, _LONGEST_NAME)
    if rule.text:
        name += f": {_escaped(rule.text, 2 * _LONGEST_NAME)}"
    reason = _escaped(rule.reason)
    if rule.rationale and rule.misses_limit:
        reason += f"<br>{_escaped(rule.rationale)}"
    return table_row([_status(rule), name, _value(rule), reason])


def _group_table(rule: RuleView) -> str:
    groups = rule.listed_groups(_MOST_GROUPS)
    has_ratios = any(group.ratio for group in groups)
    columns = ["Status", rule.group_noun.capitalize(), "Rows", "Value"]
    if rule.stated and rule.spread_against:
        named = _escaped(str(rule.stated.against), _LONGEST_NAME)
        columns.append(f"{rule.spread_against.capitalize()} against {named}")
    has_effective_sizes = any(group.effective_size for group in groups)
    if has_effective_sizes:
        columns.append("Effective sample size")
    if has_ratios:
        columns.append("Ratio to the highest")
    lines = [f"\n#### {_escaped(rule.id, _LONGEST_NAME)}\n", table_header(columns)]
    for group in groups:
        value = _value(group)
        if rule.spread_against:
            value = group.metric_value or "undefined"
        if group.fraction:
            value += f": {' of '.join(group.fraction)}"
        cells = [_status(group), _escaped(group.name, _LONGEST_NAME), group.rows, value]
        if rule.spread_against:
            cells.append(_value(group))
        if has_effective_sizes:
            cells.append(group.effective_size)
        if has_ratios:
            cells.append(group.ratio or "undefined")
        lines.append(table_row(cells))
    hidden = rule.group_count - len(groups)
    if hidden:
        lines.append(_more(hidden, rule.group_noun))
    return "\n".join(lines)


def _confusion_matrix(view: OutcomeView) -> str:
    matrix = view.matrix
    if matrix is None:
        return ""
    positive = _escaped(view.outcome.data.positive or "", _LONGEST_NAME)
    negative = _escaped(view.outcome.data.negative or "", _LONGEST_NAME)
    answers = ["Flagged", "Not flagged"]
    if matrix.has_undecided:
        answers = ["Flagged", "Cleared", "Undecided"]
    lines = [
        table_header(["True class", *answers]),
        table_row([positive, *map(figure, matrix.positives)]),
        table_row([negative, *map(figure, matrix.negatives)]),
    ]
    return "\n".join(lines)


def _table(content: Table) -> str:
    header = table_header([escape(abridge(title)) for title in content.header])
    rows = [table_row(escape(abridge(entry)) for entry in row) for row in content.rows]
    return "\n".join([header, *rows])


def _classes(classes: ClassesView | None) -> list[str]:
    """A small matrix whole, or else the classes and, with one a row, their most confused pairs."""
    if classes is None:
        return []
    if classes.has_matrix and classes.are_few:
        return [_table(classes.matrix_table())]
    listed = classes.class_table(_MOST_OF_MANY_CLASSES)
    blocks = [f"{classes.class_caption(listed)}:", _table(listed)]
    if not classes.has_matrix:
        return blocks
    pairs = classes.pair_table(_MOST_OF_MANY_CLASSES)
    if not pairs.rows:
        return [*blocks, f"{classes.pair_caption(pairs)}."]
    return [*blocks, f"{classes.pair_caption(pairs)}:", _table(pairs)]


def _group_thresholds(view: OutcomeView) -> list[str]:
    if not view.outcome.threshold.values:
        return []
    listed = view.threshold.short_table
    return [_table(listed), view.threshold.more(listed)]


def _undecided(view: OutcomeView) -> str:
    if not view.undecided:
        return ""
    return _escaped(f"Undecided: {view.undecided}.")


def _cost(view: OutcomeView) -> str:
    if not view.cost:
        return ""
    return _escaped(f"Cost: {view.cost}.")


def _waiver_item(waiver: WaiverView) -> str:
    return f"- Waiver: {waiver.sentence(_escaped)}"


def _note_item(note: str) -> str:
    return f"- {_escaped(note)}"
