"""How two policies differ in their own `confidence`, and in what a certified search tests."""

from collections.abc import Hashable, Iterator

from evalpolicy.policy import Policy
from evalpolicy.policy.certifiable import Family, can_certify, family_of, rules_to_certify
from evalpolicy.policy.keys.rule_options import is_higher
from evalpolicy.policy.undecided import end_of
from evalpolicy.review.changes import Change, Effect
from evalpolicy.review.claims import claims


def level_changes(old: Policy, new: Policy) -> Iterator[Change]:
    """The change of the policy's own level. It binds the rules of children too."""
    if old.confidence == new.confidence:
        return
    effect: Effect = "same"
    if is_higher(new.confidence, old.confidence):
        effect = "stricter"
    elif is_higher(old.confidence, new.confidence):
        effect = "looser"
    yield Change(
        effect, f"confidence: {old.confidence or 'none'} became {new.confidence or 'none'}"
    )


def _share_count(policy: Policy) -> int:
    """Into how many shares a certified search divides the error rate: one for each family of rules,
    and under a band for each end.
    """
    gates = [rule for rule in rules_to_certify(policy) if rule.gates]
    return len({(family_of(rule), policy.searches_a_band and end_of(rule)) for rule in gates})


def _what_sets_the_starts(policy: Policy) -> set[Hashable]:
    """All that decides the thresholds from which a certified search tests precision.

    That is each such rule's rows, limit and share of the error rate, and the groups that need no
    test because they are skipped or waived. A search by group divides that share among the groups
    that any certified rule judges.
    """
    certified = {rule.name: family_of(rule) for rule in rules_to_certify(policy) if rule.gates}
    share_count = _share_count(policy)
    found: set[Hashable] = set()
    judged_groups = set()
    for claim in claims(policy):
        skips = frozenset(claim.skips.items())
        if claim.rule.name in certified and policy.searches_by_group:
            judged_groups.add((claim.rows, claim.listed, skips))
        if certified.get(claim.rule.name) is not Family.MOVED_EITHER_WAY:
            continue
        waived = frozenset(
            (frozenset(waiver.group_keys.items()), waiver.until) for waiver in claim.waivers
        )
        share = claim.alpha / share_count
        limit = (claim.bar.offset, claim.counting)
        found.add((claim.subject, claim.listed, limit, share, skips, waived))
    if found:
        found.add(frozenset(judged_groups))
    return found


def certified_search_changes(old: Policy, new: Policy) -> Iterator[Change]:
    """The change of a search that may certify a threshold which it did not, though no rule eased.

    A rule that flags move one way only is tested at every threshold, and a tighter limit, a higher
    level or one more family only makes its test harder. Precision is tested from a few starts up to
    the first failure, and a start that moves may step over that failure.
    """
    if not (can_certify(old) and can_certify(new)):
        return
    before = _what_sets_the_starts(old)
    if before and before != _what_sets_the_starts(new):
        yield Change(
            "changed",
            "the certified search now tests precision from other thresholds, "
            "so it may certify one that it did not",
        )
    elif _share_count(new) < _share_count(old):
        yield Change(
            "changed",
            "the certified search now divides its error rate into fewer shares, "
            "so it may certify a threshold that it did not",
        )
