"""The waivers of several policies in one list."""

import os
from collections.abc import Sequence
from datetime import date

from evalpolicy.errors import Place
from evalpolicy.frozen import frozen
from evalpolicy.policy import Policy, Waiver


@frozen
class ListedWaiver:
    """A waiver, where it is stated, and how long it has left."""

    waiver: Waiver
    place: Place
    days_left: int
    """It is 0 on the last day that the waiver holds, and negative after that."""

    def ends_within(self, days: int) -> bool:
        """Whether it ends in at most so many days, or has ended."""
        return self.days_left <= days


def listed_waivers(policies: Sequence[Policy], today: date) -> list[ListedWaiver]:
    """The waivers that each policy's own file states, once each. The soonest to end is first.

    Inherited ones are left out, since a child may have renamed their columns.
    """
    distinct: dict[tuple[str, int], ListedWaiver] = {}
    for policy in policies:
        path = policy.origin.files[0].path
        real_path = os.path.realpath(path)
        places = [policy.origin.place(("waivers", index)) for index in range(len(policy.waivers))]
        own = [
            ListedWaiver(waiver, place, (waiver.until - today).days)
            for waiver, place in zip(policy.waivers, places, strict=True)
            if place and place.file == path
        ]
        for number, listed in enumerate(own):
            distinct.setdefault((real_path, number), listed)
    return sorted(
        distinct.values(), key=lambda each: (each.days_left, each.place.file, each.place.line)
    )
