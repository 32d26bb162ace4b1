"""How a claim differs from the one that it is weighed against."""

from collections.abc import Iterator

from evalpolicy.policy import Rule
from evalpolicy.review.changes import Change, Effect
from evalpolicy.review.claims import Claim
from evalpolicy.review.diff.undecided_changes import undecided_changes
from evalpolicy.review.diff.waiver_changes import owner_changes, reach_changes
from evalpolicy.review.wording import name_of, some_of, text_of
from evalpolicy.words import counted, listing, percentage, quote


def _limit_changes(old: Claim, new: Claim) -> Iterator[Change]:
    is_no_looser = new.bar.implies(old.bar)
    if is_no_looser and old.bar.implies(new.bar):
        return
    summary = f"{old.requirement.text} became {new.requirement.text}"
    if old.rule.id:
        summary = f"{old.rule.id}: {summary}"
    if options := text_of(old.rule).removeprefix(old.requirement.text):
        summary += f" ({options.strip()})"
    yield Change("stricter" if is_no_looser else "looser", summary)


def _confidence_changes(old: Claim, new: Claim) -> Iterator[Change]:
    if new.alpha != old.alpha:
        summary = (
            f"{name_of(old.rule)}: "
            f"confidence {old.rule.confidence or 'none'} became {new.rule.confidence or 'none'}"
        )
        yield Change("stricter" if new.alpha < old.alpha else "looser", summary)
    elif new.is_exempt and not old.is_exempt:
        yield Change(
            "looser", f"{name_of(old.rule)}: confidence: none now exempts it from any level"
        )
    elif old.is_exempt and not new.is_exempt:
        yield Change("stricter", f"{name_of(old.rule)}: confidence: none no longer exempts it")


def _skipped_groups(rule: Rule) -> str:
    groups = [quote(value) for value in rule.skip_groups]
    if rule.skip_groups_under:
        groups.append(f"groups under {rule.skip_groups_under}")
    if rule.skip_classes_under:
        groups.append(f"classes under {counted(rule.skip_classes_under, 'row')}")
    if rule.skip_missing:
        groups.append("the missing group")
    if not groups and (rule.measure.average or rule.by_class):
        return "nothing"
    return listing(groups, most=len(groups)) or "no group"


def _skipping_changes(old: Claim, new: Claim) -> Iterator[Change]:
    if new.skips != old.skips:
        # Skipping fewer groups is not stricter: a rule that had too few groups to decide may now
        # pass.
        skips_more = any(size > old.skips.get(unit, 0) for unit, size in new.skips.items())
        summary = (
            f"{name_of(old.rule)}: skips {_skipped_groups(new.rule)}; "
            f"it skipped {_skipped_groups(old.rule)}"
        )
        yield Change("looser" if skips_more else "changed", summary)
    elif old.skips and not old.skips_among_the_same_groups(new):
        yield Change("changed", f"{name_of(old.rule)}: it now skips among other groups")
    old_most = old.rule.most_skipped
    new_most = new.rule.most_skipped
    if old.skips and new.skips and new_most != old_most:
        summary = f"{name_of(old.rule)}: skip_at_most {percentage(old_most)} became {percentage(new_most)}"
        yield Change("looser" if new_most > old_most else "stricter", summary)


def _waivable_changes(old: Rule, new: Rule) -> Iterator[Change]:
    if new.waivable and not old.waivable:
        yield Change("looser", f"{name_of(old)}: a child policy may now waive it")
    if old.waivable and not new.waivable:
        yield Change("stricter", f"{name_of(old)}: a child policy may no longer waive it")


def _renamed_group_changes(old: Rule, new: Rule) -> Iterator[Change]:
    """A rule per a renamed column is inconclusive on one group, and the same rule otherwise is not."""
    before = {grouping.key for grouping in old.renamed_groupings}
    after = {grouping.key for grouping in new.renamed_groupings}
    for key in sorted(before - after):
        yield Change("changed", f"{name_of(old)}: {quote(key)} may now make only one group")
    for key in sorted(after - before):
        yield Change("stricter", f"{name_of(old)}: {quote(key)} must now make several groups")


def classes_beyond(claim: Claim, other: Claim) -> str | None:
    """The classes that a claim judges and another does not, in words, if there are any."""
    if other.covers(claim):
        return None
    assert other.listed is not None
    if claim.listed is None and not claim.class_names:
        return "the other classes"
    if claim.listed is None:
        names = (name for key, name in claim.class_names.items() if key not in other.listed)
        count = len(claim.class_names) - len(other.listed)
    else:
        keyed = zip(claim.rule.slice.classes, claim.rule.classes, strict=True)
        names = (name for key, name in keyed if key not in other.listed)
        count = len(claim.listed) - len(claim.listed & other.listed)
    return some_of(map(quote, names), count)


def _class_changes(old: Claim, new: Claim) -> Iterator[Change]:
    if dropped := classes_beyond(old, new):
        yield Change("looser", f"{name_of(old.rule)}: it no longer judges {dropped}")
    if added := classes_beyond(new, old):
        # One more class can lift an average.
        effect: Effect = "stricter" if new.binds_each_class else "looser"
        yield Change(effect, f"{name_of(old.rule)}: it now also judges {added}")


def differences(old: Claim, new: Claim) -> list[Change]:
    """Every way in which two claims on one measure, filter and grouping differ in meaning."""
    return [
        *_limit_changes(old, new),
        *_class_changes(old, new),
        *undecided_changes(old, new),
        *_confidence_changes(old, new),
        *_skipping_changes(old, new),
        *_waivable_changes(old.rule, new.rule),
        *_renamed_group_changes(old.rule, new.rule),
        *reach_changes(old, new),
        *owner_changes(old.waivers, new.waivers),
    ]
