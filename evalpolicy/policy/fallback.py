"""The fallback threshold: with one class a row, a row whose top score is under it is undecided."""

from collections.abc import Iterator

from evalpolicy.errors import Problem
from evalpolicy.policy.keys.thresholds import GroupThresholds, Search
from evalpolicy.policy.measure import Measure
from evalpolicy.policy.model import Policy

_A_SEARCH = "Write threshold: cheapest_passing, or {maximize: coverage, among: passing}."


def is_of_right_and_undecided_rows(measure: Measure) -> bool:
    """Whether it is enough to know which rows are right, which are undecided, and their costs."""
    metric = measure.metric
    if measure.average or measure.spread:
        return False
    return metric.name == "accuracy" or metric.kind == "money" or metric.is_of_undecided_rows


def baseline_may_fall_back(policy: Policy) -> bool:
    """Whether the baseline's answers come from scores. A baseline file has the model's columns."""
    return bool(policy.columns.baseline_scores) or not policy.columns.prediction


def _search(policy: Policy, search: Search) -> Iterator[Problem]:
    if not is_of_right_and_undecided_rows(search.objective):
        message = (
            "a fallback threshold is searched on coverage, accuracy or cost, "
            f"and not on {search.objective}"
        )
        yield policy.problem(("threshold",), message, _A_SEARCH)
    lacks_a_cost = policy.costs is not None and policy.costs.undecided is None
    if search.objective.metric.kind == "money" and lacks_a_cost:
        message = "the cheapest fallback threshold needs the cost of an undecided row"
        yield policy.problem(("costs",), message, "Add it to costs, as in: undecided: 0.3")


def fallback_fits(policy: Policy) -> Iterator[Problem]:
    """A problem for each threshold setting that one class a row cannot have."""
    for key in ("threshold", "baseline_threshold"):
        setting = getattr(policy, key)
        if isinstance(setting, Search | GroupThresholds) and setting.per:
            message = "with one class a row, one fallback threshold serves every row"
            remedy = "Remove per. For a yes or no on each class, write multi_label: true."
            yield policy.problem((key, "per"), message, remedy)
    if policy.baseline_threshold is not None and not baseline_may_fall_back(policy):
        message = "the baseline's predicted label has no threshold"
        remedy = "Remove it, or name the baseline's scores under columns.baseline_scores."
        yield policy.problem(("baseline_threshold",), message, remedy)
    if policy.search is not None and not policy.search.band:
        yield from _search(policy, policy.search)
