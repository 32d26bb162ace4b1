"""Faults of a valid policy that show without any data."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from fractions import Fraction
from math import isfinite
from operator import attrgetter
from typing import Literal

from evalpolicy.errors import Problem
from evalpolicy.frozen import frozen
from evalpolicy.labels import spelling_key
from evalpolicy.policy import Policy, Rule
from evalpolicy.policy.checks import unpinned_columns
from evalpolicy.policy.governance import overlong_waivers
from evalpolicy.policy.keys.grouping import is_class
from evalpolicy.review.claim_index import ClaimIndex
from evalpolicy.review.claims import Bar, Claim, claims
from evalpolicy.review.lint.abstainer import abstainer_that_passes
from evalpolicy.review.lint.constant import constant_model_that_passes
from evalpolicy.review.lint.unused import (
    shadowed_exceptions,
    waivers_of_no_group,
    waivers_of_other_classes,
)
from evalpolicy.review.wording import text_of

_BOUND_OUT_OF_REACH = "no sample is large enough for a bound to reach that limit"


@frozen
class Finding:
    """A problem that `lint` reports, and how grave it is."""

    level: Literal["error", "contradiction", "violation", "warning"]
    problem: Problem


def _out_of_reach(claim: Claim) -> str | None:
    """Why no data can meet a claim, or None if some can."""
    bar = claim.bar
    low, high = bar.measure.range
    end = high if bar.floor else low
    if not isfinite(end):
        return None
    perfect = Bar(bar.measure, floor=bar.floor, strict=False, offset=Fraction(end))
    if bar.implies(replace(perfect, strict=True)):
        return "no value lies beyond that limit"
    if claim.rule.confidence and bar.measure.metric.proportion and bar.implies(perfect):
        return _BOUND_OUT_OF_REACH
    return None


def _skips_its_named_group(rule: Rule) -> bool:
    if rule.against is None:
        return False
    skipped = set(map(spelling_key, rule.skip_groups))
    if rule.skip_missing:
        skipped.add("")
    return any(
        spelling_key(name) in skipped and not (rule.has_class_groups and is_class(column))
        for column, name in rule.against.by_column(rule.group_keys).items()
    )


def _judge_a_common_group(one: Claim, other: Claim) -> bool:
    """Whether two claims on the same rows, with a class in common, are sure to bind one value."""
    if one.skips == other.skips:
        return not one.skips or one.skips_among_the_same_groups(other)
    # What is skipped changes a gap, and a skipped class changes an average.
    skips_other_classes = one.skips.get("classes") != other.skips.get("classes")
    if one.bar.measure.spread or (one.bar.measure.average and skips_other_classes):
        return False
    return (not one.skips and one.covers(other)) or (not other.skips and other.covers(one))


def _meet_on_some_rows(one: Claim, other: Claim) -> bool:
    """Whether two claims are sure to bind the same value, or a proportion and all of its parts."""
    if one.counting != other.counting:
        return False
    if one.rows == other.rows:
        return _judge_a_common_group(one, other)
    measure = one.bar.measure
    is_average_of_groups = (
        measure.metric.proportion is not None
        and measure.average in (None, "micro")
        and not measure.spread
        and not one.rule.has_relative_limit
    )
    one_filter, _ = one.rows
    other_filter, _ = other.rows
    return is_average_of_groups and one_filter == other_filter and not one.skips and not other.skips


def _contradictions(policy: Policy) -> Iterator[Problem]:
    found = claims(policy)
    index = {rule.name: number for number, rule in enumerate(policy.rules)}
    for claim in found:
        if why := _out_of_reach(claim):
            message = f"{text_of(claim.rule)} can never hold: {why}"
            remedy = "Relax the limit."
            if why == _BOUND_OUT_OF_REACH and policy.confidence:
                remedy = "Relax the limit, or give the rule confidence: none."
            yield policy.problem(("rules", index[claim.rule.name]), message, remedy)
        if _skips_its_named_group(claim.rule):
            message = f"{text_of(claim.rule)} can never hold: it skips the group to compare against"
            remedy = "Name another group, or do not skip this one."
            yield policy.problem(("rules", index[claim.rule.name], "against"), message, remedy)
    floors = [claim for claim in found if claim.bar.floor]
    ceilings = ClaimIndex((claim for claim in found if not claim.bar.floor), attrgetter("quantity"))
    pairs = ((floor, ceiling) for floor in floors for ceiling in ceilings.overlapping(floor))
    for floor, ceiling in pairs:
        if floor.bar.implies(ceiling.bar.opposite) and _meet_on_some_rows(floor, ceiling):
            first, second = sorted((floor.rule, ceiling.rule), key=lambda rule: index[rule.name])
            message = f"{text_of(first)} and {text_of(second)} cannot both hold"
            yield policy.problem(
                ("rules", index[second.name]), message, "Check the direction of each comparison."
            )


def _warnings(policy: Policy, today: date) -> Iterator[Problem]:
    for index, waiver in enumerate(policy.waivers):
        if waiver.until < today:
            message = f"the waiver of {waiver.rule} expired on {waiver.until}"
            yield policy.problem(
                ("waivers", index, "until"),
                message,
                f"Remove it, or ask {waiver.owner} to renew it.",
            )
    yield from waivers_of_other_classes(policy)
    yield from waivers_of_no_group(policy)
    yield from shadowed_exceptions(policy)
    # An incomplete parent leaves the other side of the bargain to its children. With `classes`, no
    # made-up test set is typical, since any class may be the large one.
    if policy.positive_class and (model := constant_model_that_passes(policy, today)):
        if policy.needs_labels:
            rules = "floors on both recall and specificity"
        else:
            rules = "a floor and a ceiling on flag_rate"
        yield policy.problem(
            ("rules",), model, f"Add rules that such a model fails, such as {rules}."
        )
    if policy.positive_class and (model := abstainer_that_passes(policy, today)):
        remedy = "Cap the undecided rows, with a rule such as undecided_rate <= 20%."
        yield policy.problem(("rules",), model, remedy)


def findings(policy: Policy, today: date) -> list[Finding]:
    """A policy's contradictions, errors and warnings, in that order.

    A retired one has none, since it judges nothing.
    """
    if policy.retired:
        return []
    found = [Finding("contradiction", problem) for problem in _contradictions(policy)]
    found += [Finding("error", problem) for problem in unpinned_columns(policy)]
    found += [Finding("error", problem) for problem in overlong_waivers(policy, today)]
    return found + [Finding("warning", problem) for problem in _warnings(policy, today)]
