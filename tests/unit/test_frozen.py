"""`@frozen` and `@immutable` against the standard library's frozen dataclass."""

import pickle
from dataclasses import KW_ONLY, FrozenInstanceError, dataclass, field, replace

import pytest

from evalpolicy.frozen import frozen, immutable


@frozen
class Point:
    x: int


@frozen
class Labelled(Point):
    _: KW_ONLY
    label: str = ""
    note: str = field(default="", compare=False, repr=False)


@pytest.mark.parametrize(
    "decorate", [frozen, immutable(), immutable(slots=True), dataclass(frozen=True)]
)
def test_it_compares_hashes_and_prints_by_its_fields(decorate):
    @decorate
    class Pair:
        first: int
        second: str = "b"
        note: str = field(default="", compare=False, repr=False)

    assert Pair(1) == Pair(1, "b", "another note")
    assert Pair(1) != Pair(1, "c")
    assert Pair(1) != (1, "b")
    assert len({Pair(1), Pair(1, note="x"), Pair(2)}) == 2
    assert repr(Pair(1, note="x")).endswith("Pair(first=1, second='b')")
    assert replace(Pair(1), first=2) == Pair(2)


@pytest.mark.parametrize("slots", [False, True])
def test_an_immutable_one_refuses_assignment(slots):
    @immutable(slots=slots)
    class Single:
        value: int

    with pytest.raises(FrozenInstanceError):
        Single(1).value = 2


def test_a_subclass_has_its_own_fields_and_is_not_its_parent():
    assert Labelled(1, label="a") != Labelled(1, label="b")
    assert Labelled(1) != Point(1)
    assert Point(1) != Labelled(1)


def test_it_can_be_sent_to_a_worker():
    sent = Labelled(1, label="a")
    assert pickle.loads(pickle.dumps(sent)) == sent


def test_a_method_of_its_own_is_kept():
    @frozen
    class Secret:
        text: str

        def __repr__(self):
            return "hidden"

    assert (repr(Secret("a")), Secret("a") == Secret("a")) == ("hidden", True)
