"""Faults of a valid policy that show without any data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from fractions import Fraction
from itertools import product
from math import isfinite
from typing import Literal

from evalpolicy.errors import Problem
from evalpolicy.policy import Policy
from evalpolicy.policy.checks import unpinned_columns
from evalpolicy.review.claims import Bar, Claim, claims
from evalpolicy.review.constant import constant_model_that_passes

_BOUND_OUT_OF_REACH = "no sample is large enough for a bound to reach that limit"


@dataclass(frozen=True)
class Finding:
    """A problem that `lint` reports, and how grave it is."""

    level: Literal["error", "contradiction", "warning"]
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


def _meet_on_some_rows(one: Claim, other: Claim) -> bool:
    """Whether two claims are sure to bind the same value, or a proportion and all of its parts."""
    if one.rows == other.rows:
        return one.skips == other.skips or not one.skips or not other.skips
    measure = one.bar.measure
    is_average_of_groups = (
        measure.metric.proportion is not None and not measure.spread and not one.rule.uses_baseline
    )
    one_filter, _ = one.rows
    other_filter, _ = other.rows
    return is_average_of_groups and one_filter == other_filter and not one.skips and not other.skips


def _contradictions(policy: Policy) -> Iterator[Problem]:
    found = claims(policy)
    index = {rule.name: number for number, rule in enumerate(policy.rules)}
    for claim in found:
        if why := _out_of_reach(claim):
            message = f"{claim.rule.text} can never hold: {why}"
            remedy = "Relax the limit."
            if why == _BOUND_OUT_OF_REACH and policy.confidence:
                remedy = "Relax the limit, or give the rule confidence: none."
            yield policy.problem(("rules", index[claim.rule.name]), message, remedy)
    floors = [claim for claim in found if claim.bar.floor]
    ceilings = [claim for claim in found if not claim.bar.floor]
    for floor, ceiling in product(floors, ceilings):
        if floor.bar.implies(ceiling.bar.opposite) and _meet_on_some_rows(floor, ceiling):
            first, second = sorted((floor.rule, ceiling.rule), key=lambda rule: index[rule.name])
            message = f"{first.text} and {second.text} cannot both hold"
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
    # An incomplete parent leaves the other side of the bargain to its children.
    if policy.complete and (model := constant_model_that_passes(policy, today)):
        if policy.needs_labels:
            rules = "floors on both recall and specificity"
        else:
            rules = "a floor and a ceiling on flag_rate"
        yield policy.problem(
            ("rules",), model, f"Add rules that such a model fails, such as {rules}."
        )


def findings(policy: Policy, today: date) -> list[Finding]:
    """A policy's contradictions, errors and warnings, in that order."""
    found = [Finding("contradiction", problem) for problem in _contradictions(policy)]
    found += [Finding("error", problem) for problem in unpinned_columns(policy)]
    return found + [Finding("warning", problem) for problem in _warnings(policy, today)]
