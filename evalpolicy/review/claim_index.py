"""Claims by their classes, so that a rule for each class is not weighed against all the others."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeAlias

from evalpolicy.review.claims import Claim

_ByClass: TypeAlias = defaultdict[str | None, list[Claim]]
"""Claims under the key of each class that they list. Those that leave out none are under None."""


def _by_class(claims: Iterable[Claim]) -> _ByClass:
    by_class: _ByClass = defaultdict(list)
    for claim in claims:
        for listed in claim.listed or [None]:
            by_class[listed].append(claim)
    return by_class


class ClaimIndex:
    """Some claims. A look-up gives only those that have the same `key` as the claim in hand."""

    def __init__(self, claims: Iterable[Claim], key: Callable[[Claim], Hashable]) -> None:
        self._key = key
        self._by_key: dict[Hashable, list[Claim]] = defaultdict(list)
        self._by_key_and_class: dict[Hashable, _ByClass] = {}
        for claim in claims:
            self._by_key[key(claim)].append(claim)

    def alike(self, claim: Claim) -> list[Claim]:
        """All of them, whatever their classes."""
        return self._by_key[self._key(claim)]

    def _alike_by_class(self, claim: Claim) -> _ByClass:
        key = self._key(claim)
        if key not in self._by_key_and_class:
            self._by_key_and_class[key] = _by_class(self._by_key[key])
        return self._by_key_and_class[key]

    def covering(self, claim: Claim) -> list[Claim]:
        """Those that judge every class that a claim does."""
        by_class = self._alike_by_class(claim)
        found = list(by_class[None])
        if claim.listed:
            found += [other for other in by_class[min(claim.listed)] if other.covers(claim)]
        return found

    def overlapping(self, claim: Claim) -> list[Claim]:
        """Those that judge some class that a claim does."""
        if claim.listed is None:
            return self.alike(claim)
        by_class = self._alike_by_class(claim)
        found: dict[str, Claim] = {}
        for listed in (None, *sorted(claim.listed)):
            found |= {other.rule.name: other for other in by_class[listed]}
        return list(found.values())
