"""The counts of a policy's test, made into rows and judged as any data is."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from evalpolicy.api.check import check
from evalpolicy.labels import label_key
from evalpolicy.policy import BEATS_CHANCE, WHOLE, Policy, Rule
from evalpolicy.policy.keys.cases import Given, GivenCell
from evalpolicy.policy.keys.columns import ClassScores, Columns
from evalpolicy.policy.keys.thresholds import Band
from evalpolicy.policy.undecided import needs_a_cap
from evalpolicy.result import Outcome

_THRESHOLD = 0.5
"""Between the scores that stand for flagged rows, 1, and for the others, 0."""
_BAND = Band(0.25, 0.75)
"""Around the score that stands for an undecided row, which is `_THRESHOLD`."""
_NO_ANSWER = ""


def _matrix_is_enough(policy: Policy, rule: Rule) -> bool:
    if rule.measure.reads_scores or rule.slice.of_rows != WHOLE or rule.has_relative_limit:
        return False
    if rule.measure.metric.kind == "money" and policy.cost_columns:
        return False
    bound_needs_rows = bool(policy.columns.weight or policy.columns.cluster)
    return not (rule.confidence and bound_needs_rows)


def has_undecided_rows(given: Given | Sequence[GivenCell]) -> bool:
    """Whether a test states any."""
    if isinstance(given, Given):
        return given.undecided > 0
    return any(cell.rows for cell in given if cell.said is None)


def rules_decided_by(policy: Policy, given: Given | Sequence[GivenCell]) -> tuple[Rule, ...]:
    """The rules that need no more than a confusion matrix.

    Where rows are undecided, a rule also needs the cap that lets it excuse them.
    """
    rules = tuple(rule for rule in policy.rules if _matrix_is_enough(policy, rule))
    if not has_undecided_rows(given):
        return rules
    alone = policy.model_copy(update={"rules": rules})
    return tuple(rule for rule in rules if needs_a_cap(alone, rule) == needs_a_cap(policy, rule))


def _is_as_if_at_a_fixed_threshold(policy: Policy, given: Given) -> bool:
    """Whether to judge the counts as the result of a threshold that the policy fixes, rather than
    one passed in.
    """
    answers = [given.tp + given.fp, given.fn + given.tn]
    if policy.has_band:
        answers.append(given.undecided)
    if policy.gates_on_decisions and sum(map(bool, answers)) < 2:
        # One answer for every row fails beats-chance even if the counts decide none of the rules
        # that ask for it.
        return False
    return policy.fixed_threshold is not None or not policy.flags_by_score


def _for_counts(policy: Policy, given: Given | Sequence[GivenCell], **settings: Any) -> Policy:
    """A policy with only the rules that counts decide, for rows that have a count `n`."""
    return Policy.model_construct(
        name=policy.name,
        columns=Columns.model_construct(count="n"),
        costs=None if policy.cost_columns else policy.costs,
        prevalence=policy.prevalence,
        rules=rules_decided_by(policy, given),
        waivers=policy.waivers,
        **settings,
    ).located(policy.origin)


def _scored_rows(policy: Policy, given: Given, undecided_score: float | None) -> dict[str, Any]:
    labels = [*policy.positive_class, *policy.negative_class]
    rows: dict[str, Any] = {
        "label": [*labels, *labels],
        "score": [1.0, 1.0, 0.0, 0.0],
        "n": [given.tp, given.fp, given.fn, given.tn],
    }
    if given.undecided:
        rows["label"] += labels
        rows["score"] += [undecided_score, undecided_score]
        rows["n"] += [given.undecided_positives, given.undecided_negatives]
    return rows


def _check_band(
    on_counts: Policy, given: Given, *, is_fixed: bool, as_of: date | str | None
) -> Outcome:
    """Unless the policy fixes the band, one of its ends must beat chance as a given threshold."""
    rows = _scored_rows(on_counts, given, _THRESHOLD)
    outcome = check(on_counts.model_copy(update={"threshold": _BAND}), rows, as_of=as_of)
    if is_fixed:
        return outcome
    no_rules = on_counts.model_copy(update={"rules": (), "waivers": ()})
    at_ends = [check(no_rules, rows, threshold=end) for end in (_BAND.low, _BAND.high)]
    if any(at_an_end.passed for at_an_end in at_ends):
        return outcome
    stated = [rule for rule in outcome.rules if rule.id != BEATS_CHANCE]
    return replace(outcome, verdict="fail", rules=(*stated, *at_ends[-1].rules))


def check_counts(policy: Policy, given: Given, as_of: date | str | None) -> Outcome:
    """Of two classes, the outcome of the rules that counts decide. Each count becomes a scored row."""
    positive = policy.positive_class[0]
    on_counts = _for_counts(
        policy, given, positive_class=(positive,), negative_class=(f"not {positive}",)
    )
    is_fixed = _is_as_if_at_a_fixed_threshold(policy, given)
    # Rows of which none has a score would be refused, so a band stands in for those too.
    decides_no_row = not (given.tp or given.fp or given.fn or given.tn)
    if policy.has_band or decides_no_row:
        return _check_band(on_counts, given, is_fixed=is_fixed, as_of=as_of)
    if given.undecided:
        on_counts = on_counts.model_copy(update={"undecided": (_NO_ANSWER,)})
    rows = _scored_rows(on_counts, given, undecided_score=None)
    if is_fixed:
        return check(on_counts.model_copy(update={"threshold": _THRESHOLD}), rows, as_of=as_of)
    return check(on_counts, rows, threshold=_THRESHOLD, as_of=as_of)


def check_cells(policy: Policy, given: Sequence[GivenCell], as_of: date | str | None) -> Outcome:
    """The same with `classes`. Each cell becomes a row, with its answer as a prediction."""
    rows: dict[str, list[Any]] = {"n": [cell.rows for cell in given]}
    columns = Columns.model_construct(count="n", prediction="said")
    on_counts = _for_counts(policy, given, classes=policy.classes, multi_label=policy.multi_label)
    if not policy.multi_label:
        rows |= {
            "label": [cell.truth[0] for cell in given],
            "said": [cell.said[0] if cell.said else _NO_ANSWER for cell in given],
        }
        if _NO_ANSWER in rows["said"]:
            on_counts = on_counts.model_copy(update={"undecided": (_NO_ANSWER,)})
        return check(on_counts.model_copy(update={"columns": columns}), rows, as_of=as_of)
    for name in policy.classes:
        key = label_key(name)
        rows[f"is {name}"] = [key in map(label_key, cell.truth) for cell in given]
        rows[f"said {name}"] = [float(key in map(label_key, cell.said or ())) for cell in given]
    scores = ClassScores("said {class}")
    columns = Columns.model_construct(count="n", label="is {class}", scores=scores)
    on_counts = on_counts.model_copy(update={"columns": columns})
    if policy.fixed_threshold is None and policy.flags_by_score:
        return check(on_counts, rows, threshold=_THRESHOLD, as_of=as_of)
    return check(on_counts.model_copy(update={"threshold": _THRESHOLD}), rows, as_of=as_of)
