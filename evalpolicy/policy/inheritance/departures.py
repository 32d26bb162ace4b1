"""How a child has changed what its inherited rules judge. Every report says so."""

from collections.abc import Iterator

from evalpolicy.policy.keys.filters import describe
from evalpolicy.policy.model import Policy
from evalpolicy.words import percentage


def departures(policy: Policy) -> Iterator[str]:
    """A sentence for its renames, and one for each key that changes which rows count, or how."""
    if policy.rename:
        yield f"A child policy renames inherited columns: {', '.join(map(str, policy.rename))}."
    if policy.where and "where" in policy.origin.set_by_a_child:
        yield f"A child policy limits its inherited rules to rows where {describe(policy.where)}."
    if policy.prevalence and "prevalence" in policy.origin.set_by_a_child:
        prevalence = percentage(policy.prevalence)
        yield f"A child policy sets a prevalence of {prevalence} for its inherited rules."
    if "other_labels" in policy.origin.set_by_a_child:
        yield "A child policy counts as negative the labels that its parent would refuse."
