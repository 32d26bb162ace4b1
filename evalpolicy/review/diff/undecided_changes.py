"""How two claims differ over undecided rows: in how those count, and in how many there may be."""

from collections.abc import Iterator

from evalpolicy.policy.rules.text import COUNTING_IN_WORDS
from evalpolicy.review.changes import Change, Effect
from evalpolicy.review.claims import Claim
from evalpolicy.review.wording import name_of


def _implies_every_counting(new: Claim, old: Claim) -> bool:
    """Whether a claim that counts undecided rows as wrong holds however else they are counted.

    That is so of a floor on a share of right answers. The floor must be above 0 and never waived,
    so that some row is decided and the share is defined without the others.
    """
    bar = new.bar
    is_a_plain_floor = bar.floor and bar.offset > 0 and not bar.slope and not new.waivers
    return new.wrong_is_worst and new.counting == "wrong" and is_a_plain_floor and old.alpha == 1


def _counting_in_words(claim: Claim) -> str:
    if claim.counting is None:
        return "not allowed"
    return COUNTING_IN_WORDS[claim.counting]


def undecided_changes(old: Claim, new: Claim) -> Iterator[Change]:
    """The change in how a rule counts undecided rows, and in its guard against abstaining."""
    name = name_of(old.rule)
    if new.counting != old.counting:
        effect: Effect = "stricter" if _implies_every_counting(new, old) else "looser"
        edit = f"'{_counting_in_words(old)}' became '{_counting_in_words(new)}'"
        yield Change(effect, f"{name}: for undecided rows, {edit}")
    if old.is_guarded and not new.needs_half_decided:
        yield Change("changed", f"{name}: it may now pass with over half its rows undecided")
    elif old.is_guarded_within_a_class and not new.is_guarded_within_a_class:
        yield Change("changed", f"{name}: it may now pass with over half of a class undecided")
    if new.is_guarded and not old.needs_half_decided:
        yield Change("stricter", f"{name}: it no longer passes with over half its rows undecided")
    elif new.is_guarded_within_a_class and not old.is_guarded_within_a_class:
        yield Change("stricter", f"{name}: it no longer passes with over half of a class undecided")
