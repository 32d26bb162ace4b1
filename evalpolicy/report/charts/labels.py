"""Users' names, cut to fit a chart so that they can still be told apart."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from evalpolicy.words import printable, without_middle

_CUT = "..."
_RIGHT_TO_LEFT = ("R", "AL")
_ISOLATED = "\N{FIRST STRONG ISOLATE}{}\N{POP DIRECTIONAL ISOLATE}"
_FEWEST_CHARACTERS = 16
_MOST_RETRIES = 3


def _character_width(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in ("W", "F") or character in "MWmw@%—":
        return 12
    if character.isupper() or not character.isascii():
        return 9
    return 6.7


def text_width(text: str) -> float:
    """The pixels that a text takes at a size of 12, or a little more."""
    return sum(map(_character_width, text))


def _from_the_difference(name: str, shared: int, most: int) -> str:
    """A name's start, and the rest of it from a little before its `shared` characters end."""
    head = most // 4
    resumes = shared - most // 6
    if len(name) <= most or resumes <= head:
        return without_middle(name, most)
    return name[:head] + _CUT + without_middle(name[resumes:], most - head - len(_CUT))


def _lookalikes(labels: dict[str, str]) -> list[list[str]]:
    """The sets of names whose labels read the same. A browser shows several spaces as one."""
    by_label = defaultdict(list)
    for name, label in labels.items():
        by_label[" ".join(label.split())].append(name)
    return [names for names in by_label.values() if len(names) > 1]


def distinct_labels(names: Iterable[str], most: int) -> dict[str, str]:
    """Each name in about `most` characters, and no two alike.

    A long name loses its middle, unless that is where it differs from another. Names that still
    read the same are numbered.
    """
    labels = {name: without_middle(name, most) for name in names}
    for _ in range(_MOST_RETRIES):
        for alike in _lookalikes(labels):
            shared = len(os.path.commonprefix(alike))  # noqa: RUF071 (these are not paths)
            for name in alike:
                labels[name] = _from_the_difference(name, shared, most)
    for alike in _lookalikes(labels):
        for number, name in enumerate(alike, 1):
            labels[name] += f" #{number}"
    return labels


def _in_its_own_direction(label: str) -> str:
    """A chart runs from left to right, which would put a name's numbers and signs on the wrong side."""
    if any(unicodedata.bidirectional(character) in _RIGHT_TO_LEFT for character in label):
        return _ISOLATED.format(label)
    return label


def labels_within(names: list[str], width: float) -> dict[str, str]:
    """Each name as a chart can draw it in so many pixels."""
    for most in range(int(width / text_width("a")), _FEWEST_CHARACTERS - 1, -2):
        labels = {name: printable(label) for name, label in distinct_labels(names, most).items()}
        if max(map(text_width, labels.values())) <= width:
            break
    return {name: _in_its_own_direction(label) for name, label in labels.items()}
