"""Where certain bytes are in a chunk of text, as one bit for each byte.

Working on 64 bits at a time is far quicker than listing every separator and quote of a table.
"""

from functools import cached_property

import numpy as np

from evalpolicy.arrays import Ints, count_up_to

_BLOCK_BYTES = 2**19
"""Text is compared a block at a time, so that the answers stay in the processor's cache."""
_WORD = np.dtype("<u8")
_LAST_BIT = 63


class ByteMask:
    """A set of positions in some text. Bit `b` of word `w` stands for position `64 * w + b`."""

    def __init__(self, words: Ints) -> None:
        self._words = words.astype(_WORD, copy=False)

    @staticmethod
    def of(data: bytes, byte: int) -> "ByteMask":
        """Where a byte occurs."""
        text = np.frombuffer(data, np.uint8)
        words = np.zeros(len(text) // 64 + 1, _WORD)
        octets = words.view(np.uint8)
        for start in range(0, len(text), _BLOCK_BYTES):
            packed = np.packbits(text[start : start + _BLOCK_BYTES] == byte, bitorder="little")
            octets[start // 8 :][: len(packed)] = packed
        return ByteMask(words)

    def __bool__(self) -> bool:
        return bool(self._words.any())

    def __and__(self, other: "ByteMask") -> "ByteMask":
        return ByteMask(self._words & other._words)

    def __or__(self, other: "ByteMask") -> "ByteMask":
        return ByteMask(self._words | other._words)

    def __sub__(self, other: "ByteMask") -> "ByteMask":
        return ByteMask(self._words & ~other._words)

    def preceding(self) -> "ByteMask":
        """The position before each of these. The first of the text has none."""
        words = self._words >> 1
        words[:-1] |= self._words[1:] << _LAST_BIT
        return ByteMask(words)

    def following(self) -> "ByteMask":
        """The position after each of these."""
        words = self._words << 1
        words[1:] |= self._words[:-1] >> _LAST_BIT
        return ByteMask(words)

    def enclosed(self) -> "ByteMask":
        """The positions from the first of these to just before the second, from the third, and so on."""
        # Each bit becomes the parity of those up to it: first in its word, and then in all words.
        words = self._words.copy()
        for shift in (1, 2, 4, 8, 16, 32):
            words ^= words << shift
        is_odd_after = np.bitwise_xor.accumulate(words >> _LAST_BIT)
        words[1:] ^= is_odd_after[:-1] * np.uint64(2**64 - 1)
        return ByteMask(words)

    def count(self) -> int:
        """How many positions there are."""
        return int(np.bitwise_count(self._words).sum())

    @cached_property
    def _counts_up_to_word(self) -> Ints:
        return np.bitwise_count(self._words).cumsum(dtype=np.int64)

    def counts_before(self, positions: Ints) -> Ints:
        """How many of these lie before each of some positions."""
        word = positions >> 6
        bit = (positions & _LAST_BIT).view(np.uint64)
        counts: Ints = self._counts_up_to_word.take(word)
        counts -= np.bitwise_count(self._words.take(word) >> bit)
        return counts

    def positions_of(self, numbers: Ints) -> Ints:
        """`positions()[numbers]`, without listing all the positions."""
        word = count_up_to(self._counts_up_to_word, numbers).astype(np.int64)
        bits = self._words.take(word)
        # The wanted bit is the highest that has so many at or above it in its word.
        from_the_top = self._counts_up_to_word.take(word) - numbers
        bit = np.zeros(len(word), np.uint64)
        for step in np.array([32, 16, 8, 4, 2, 1], np.uint64):
            is_higher = np.bitwise_count(bits >> (bit + step)) >= from_the_top
            bit += is_higher * step
        return 64 * word + bit.view(np.int64)

    def positions(self) -> Ints:
        """All of them, in ascending order."""
        octets = self._words.view(np.uint8)
        positions = np.flatnonzero(octets != 0)
        found = octets.take(positions)
        bits_below = found - 1
        if (found & bits_below).any():
            # Some octet holds two.
            return np.flatnonzero(np.unpackbits(octets, bitorder="little").view(bool))
        positions *= 8
        positions += np.bitwise_count(bits_below)
        return positions
