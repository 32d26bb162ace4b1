"""The options of a rule that do not go together."""

from typing import TYPE_CHECKING

from evalpolicy.labels import label_key
from evalpolicy.policy.grammar import check_limit
from evalpolicy.policy.keys.group_options import NamedGroup
from evalpolicy.policy.values import Invalid, blaming

if TYPE_CHECKING:
    from evalpolicy.policy.rules import Rule

_NAME_THE_COLUMN = "Name their column, as in: per: site"


def _check_against(rule: "Rule", against: NamedGroup) -> None:
    if not rule.measure.spread:
        remedy = f"Write gap({rule.measure}) or ratio({rule.measure}), or remove it."
        raise Invalid("against goes with gap, ratio or z", remedy, at="against")
    if not rule.group_keys:
        raise Invalid(f"{rule.measure} compares groups", _NAME_THE_COLUMN)
    against.check_columns(rule.group_keys)
    names = {label_key(key): name for key, name in against.by_column(rule.group_keys).items()}
    for grouping in rule.slice.per:
        grouping.check_name(names[grouping.key], at="against")


def _check_skipping(rule: "Rule") -> None:
    for option in ("skip_groups", "skip_groups_under", "skip_missing"):
        if getattr(rule, option) and not rule.per:
            raise Invalid(f"{option} needs groups", _NAME_THE_COLUMN, at=option)
    if rule.skip_at_most is not None and not (rule.skips_groups or rule.skip_classes_under):
        message = "skip_at_most limits skipped groups, and this rule skips none"
        remedy = "Remove it, or add skip_groups, skip_groups_under or skip_missing."
        raise Invalid(message, remedy, at="skip_at_most")


def check_options(rule: "Rule") -> None:
    """Refuse a rule whose options contradict each other, whatever policy it is in."""
    if (rule.require is None) == (rule.show is None):
        remedy = "Write, for example: require: recall >= 0.99"
        raise Invalid("a rule has either 'require' or 'show'", remedy)
    if rule.measure.spread and not rule.per and len(rule.classes) < 2:
        raise Invalid(f"{rule.measure} compares groups", _NAME_THE_COLUMN)
    if rule.against:
        _check_against(rule, rule.against)
    if rule.require and rule.measure.spread == "ratio":
        with blaming("require"):
            check_limit(rule.measure, rule.require.limit)
    _check_skipping(rule)
