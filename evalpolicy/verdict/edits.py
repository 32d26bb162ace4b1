"""The edit to a policy, or to a command, that selects another threshold."""

from collections.abc import Sequence
from dataclasses import replace

from evalpolicy.policy import Policy, Search
from evalpolicy.result import Alternative, Options
from evalpolicy.words import exact, figure, listing

_ON_AN_EDGE = (
    "A threshold on a rule's edge is a coin toss on new rows, unless the rule has confidence."
)


def in_files(policy: Policy, positions: Sequence[int]) -> str:
    """The words that name the files to edit, by their positions in the policy's origin.

    Its own file needs none.
    """
    if not any(positions):
        return ""
    return f" in {listing(policy.origin.files[position].path for position in positions)}"


def search_among_passing(policy: Policy, search: Search) -> str:
    """What to write, and where, so that a search picks only thresholds at which the rules hold."""
    setting = replace(search, among_passing=True)
    return f"threshold: {setting}{in_files(policy, policy.origin.threshold_files)}"


def _must_hold_the_baseline(policy: Policy, options: Options) -> bool:
    """Whether `baseline_threshold` has to be written beside a new fixed threshold."""
    if options.baseline_threshold is not None:
        return False
    if policy.baseline_threshold is None:
        return any(rule.uses_baseline and rule.needs_threshold for rule in policy.rules)
    # A child may only repeat the baseline's threshold that its parent's fixed one implies.
    return policy.baseline_threshold == policy.fixed_threshold and any(
        policy.origin.threshold_files
    )


def what_to_change(policy: Policy, options: Options, alternative: Alternative) -> str:
    """The threshold at which the rules hold, and the edit that selects it."""
    cost = ""
    if alternative.cost is not None:
        cost = f" (cost {figure(alternative.cost)})"
    if alternative.threshold is None:
        return f"The rules hold when no row is flagged{cost}."
    value = exact(alternative.threshold)
    holds = f"The rules hold at threshold {value}{cost}."
    if options.gives_threshold:
        return f"{holds} Ship the model with it, and pass --threshold {value}"
    if policy.search:
        gates = [rule for rule in policy.rules if rule.gates and rule.needs_threshold]
        if not all(rule.confidence for rule in gates):
            holds += f" {_ON_AN_EDGE}"
        return f"{holds} To use it, write {search_among_passing(policy, policy.search)}"
    edit = f"threshold: {value}"
    if isinstance(policy.fixed_threshold, float) and _must_hold_the_baseline(policy, options):
        edit += f" and baseline_threshold: {exact(policy.fixed_threshold)}"
    return f"{holds} To use it, write {edit}{in_files(policy, policy.origin.threshold_files)}"
