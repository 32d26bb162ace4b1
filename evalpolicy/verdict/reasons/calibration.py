"""The counts behind a metric that compares the positives seen with those expected, in words."""

from evalpolicy.engine.expected import Expectation
from evalpolicy.policy import Measure
from evalpolicy.words import counted, figure


def observed_and_expected(
    measure: Measure, expectation: Expectation, group: int, *, noun: str, is_weighted: bool
) -> str:
    """What follows the value. `noun` is what positives are called after a count."""
    rows = counted(expectation.rows.item(group), "row")
    weight = expectation.weight.item(group)
    observed = expectation.observed.item(group)
    expected = expectation.expected.item(group)
    if not weight:
        return ", since no row has a score"
    if not measure.metric.needs_labels:
        return f", over {rows}"
    if is_weighted:
        return (
            f": by weight, {figure(100 * observed / weight)}% of {rows} are {noun}, "
            f"where {figure(100 * expected / weight)}% are expected"
        )
    verb = "is" if figure(expected) == "1" else "are"
    return f": {figure(observed)} {noun} of {rows}, where {figure(expected)} {verb} expected"


def why_no_slope(expectation: Expectation, group: int) -> list[str]:
    """The clause on what a group lacks whose calibration slope is undefined."""
    if not expectation.weight[group]:
        return []
    if not 0 < expectation.observed[group] < expectation.weight[group]:
        return ["a slope needs rows of both classes"]
    return ["no slope fits scores that are all the same, or that separate the classes"]
