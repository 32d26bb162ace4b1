"""What a rule's reason says of the groups that it compares."""

from evalpolicy.compare import meets
from evalpolicy.engine.rules.evaluation import RuleEvaluation
from evalpolicy.engine.rules.spread import extreme_entries, z_of_pairs
from evalpolicy.result import Group
from evalpolicy.words import figure, figure_beside, listing, shorten

_NO_Z = "which leaves no variance for a z"


def _with_counts(words: str, group: Group) -> str:
    if group.numerator is None:
        return words
    return f"{words} ({group.numerator:,} of {group.denominator:,})"


def _value_and_counts(group: Group, value: float | None) -> str:
    return _with_counts(f"{figure(value)} for {shorten(group.name)}", group)


def _greater_z(evaluation: RuleEvaluation, groups: list[Group], headline: Group) -> list[str]:
    """The clause on two groups with a greater z, which a small group at either end would hide."""
    sizes = evaluation.measurement.sizes
    assert sizes is not None and headline.value is not None
    measurement = evaluation.measurement
    pairs = z_of_pairs(measurement.index, evaluation.scope.skipped, measurement.values, sizes)
    first, second, z = max(pairs, key=lambda pair: pair[2].item())
    if not meets(z.item(), ">", headline.value):
        return []
    names = listing(shorten(groups[group].name) for group in (first, second))
    return [
        f"between {names} z is greater, at {figure_beside(z.item(), headline.limit)}; "
        "against: NAME judges every group"
    ]


def between_extremes(evaluation: RuleEvaluation, groups: list[Group], headline: Group) -> list[str]:
    """The clauses on the lowest and the highest group."""
    measure = evaluation.rule.measure
    compared = [group for group in groups if group.status != "skipped"]
    if undefined := [shorten(group.name) for group in compared if group.value is None]:
        return [f"{measure.plain} is undefined for {listing(undefined, most=3)}"]
    ordered = sorted(compared, key=lambda group: group.value or 0)
    lowest = ordered[0]
    highest = ordered[-1]
    measurement = evaluation.measurement
    if measurement.sizes is not None and lowest.value != highest.value:
        ends = extreme_entries(
            measurement.index, evaluation.scope.skipped, measurement.values, measurement.sizes
        )
        lowest, highest = (groups[end.item()] for end in ends)
    words = (
        f"{measure.plain} runs from {_value_and_counts(lowest, lowest.value)} "
        f"to {_value_and_counts(highest, highest.value)}"
    )
    if measure.spread == "z" and headline.value is None:
        return [f"{words}, {_NO_Z}"]
    if measure.spread == "z":
        return [words, *_greater_z(evaluation, groups, headline)]
    if headline.value is None:
        return [f"{words}, which have no ratio"]
    return [words]


def against_named(
    evaluation: RuleEvaluation, groups: list[Group], headline: Group, superlative: str
) -> str:
    """The clause on the group that stands for the rule, beside the one that `against` names."""
    measure = evaluation.rule.measure
    assert evaluation.scope.named is not None
    named = groups[evaluation.scope.named]
    if named.metric_value is None:
        found = listing(shorten(group.name) for group in groups)
        return (
            f"{measure.plain} is undefined for {shorten(named.name)}, "
            f"the group to compare against; the groups are {found}"
        )
    if headline.metric_value is None:
        return f"{measure.plain} is undefined for {shorten(headline.name)}"
    words = (
        f"{superlative} is {shorten(headline.name)}: {measure.plain} is "
        f"{_with_counts(figure(headline.metric_value), headline)} "
        f"against {_value_and_counts(named, named.metric_value)}"
    )
    if headline.value is not None:
        return words
    if measure.spread == "z":
        return f"{words}, {_NO_Z}"
    return f"{words}, which have no ratio"
