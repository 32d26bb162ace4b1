"""Where a threshold came from, as a result states it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from evalpolicy.policy import Policy, Search
from evalpolicy.policy.keys.grouping import in_words
from evalpolicy.policy.keys.thresholds import AboveMedian, Band, GroupThresholds
from evalpolicy.result import GroupThreshold, Threshold, ThresholdRecord

_HASH_DIGITS_SHOWN = 12


def stated_threshold(
    policy: Policy, given: float | None, values: tuple[GroupThreshold, ...] = ()
) -> Threshold:
    """The number of --threshold, or else what the policy fixes, with `values` if that is by group."""
    if given is not None:
        return Threshold(given, policy.operator, "option", "given with --threshold")
    fixed = policy.fixed_threshold
    assert not isinstance(fixed, AboveMedian)
    if isinstance(fixed, Band):
        value, _ = fixed.ends(policy.operator)
    else:
        value = fixed.default if isinstance(fixed, GroupThresholds) else fixed
    return Threshold(value, policy.operator, "policy", "fixed by the policy", values)


def recorded_threshold(record: ThresholdRecord) -> Threshold:
    """That of --threshold RECORD.json."""
    name = record.path or "an earlier result"
    how = f"taken from {name} (SHA-256 {record.sha256[:_HASH_DIGITS_SHOWN]})"
    return replace(record.threshold, source="option", how=how)


def _among_passing(policy: Policy, search: Search, *, rules_hold: bool) -> str:
    """The words that say which rules narrowed a search, or that they could not."""
    if not rules_hold:
        return " where its rules can hold" if search.per else ", as the rules hold nowhere"
    if policy.gates_on_reference_decisions:
        return " where the rules that steer it hold"
    only_some_steer = search.per or search.band or policy.is_multi_class
    return " where its rules hold" if only_some_steer else " where the rules hold"


def searched_threshold(
    policy: Policy,
    value: float | None,
    *,
    rules_hold: bool,
    is_tuned: bool,
    values: tuple[GroupThreshold, ...] = (),
) -> Threshold:
    """One that the policy's search found. `rules_hold` is about those that steer it."""
    search = policy.search
    assert search is not None
    how = f"the {'highest' if search.maximize else 'lowest'} {search.objective}"
    if search.per:
        how += f" in each {in_words(search.per)}"
    if search.among_passing:
        how += _among_passing(policy, search, rules_hold=rules_hold)
    if is_tuned:
        return Threshold(
            value, policy.operator, "tuned", f"{how}, chosen on separate tuning rows", values
        )
    return Threshold(value, policy.operator, "search", f"{how}, chosen on the judged rows", values)


def no_threshold(policy: Policy) -> Threshold:
    """What stands for it where the answers take none, or no rule needs any."""
    if policy.columns.prediction:
        return Threshold(how="the data holds predicted labels")
    if not policy.is_multi_class:
        return Threshold(how="no rule needs one")
    if policy.decision == "cheapest":
        return Threshold(how="the answer is the class with the least expected cost")
    return Threshold(how="the answer is the class with the highest score")


def listed_thresholds(
    per: Sequence[str], names: Iterable[Sequence[str | None]], stated: Iterable[float | None]
) -> tuple[GroupThreshold, ...]:
    """Some groups, each with its number."""
    return tuple(
        GroupThreshold(dict(zip(per, group, strict=True)), value)
        for group, value in zip(names, stated, strict=True)
    )
