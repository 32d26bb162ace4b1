"""`@frozen` against the standard library's frozen dataclass."""

import pickle
from dataclasses import KW_ONLY, FrozenInstanceError, astuple, dataclass, field, replace

import pytest

from evalpolicy.frozen import frozen


@frozen
class Point:
    x: int


@frozen
class Labelled(Point):
    _: KW_ONLY
    label: str = ""
    note: str = field(default="", compare=False, repr=False)


BOTH = pytest.mark.parametrize("decorate", [frozen, dataclass(frozen=True)])


@BOTH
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


@BOTH
def test_it_refuses_any_change(decorate):
    @decorate
    class Single:
        value: int

    single = Single(1)
    with pytest.raises(FrozenInstanceError):
        single.value = 2
    with pytest.raises(FrozenInstanceError):
        del single.value
    assert single.value == 1


@BOTH
def test_it_takes_its_fields_as_arguments(decorate):
    @decorate
    class Order:
        item: str
        notes: list = field(default_factory=list)
        _: KW_ONLY
        price: float
        count: int = 1

    assert astuple(Order("a", price=2.0)) == ("a", [], 2.0, 1)
    assert astuple(Order("a", ["b"], count=3, price=2.0)) == ("a", ["b"], 2.0, 3)
    assert Order("a", price=2.0).notes is not Order("a", price=2.0).notes
    with pytest.raises(TypeError, match=r"Order.__init__.* missing .*price"):
        Order("a")
    with pytest.raises(TypeError, match="positional"):
        Order("a", [], 2.0)
    with pytest.raises(TypeError, match="colour"):
        Order("a", price=2.0, colour="red")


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


def test_a_check_after_init_is_not_silently_lost():
    class Checked:
        value: int

        def __post_init__(self):
            raise ValueError

    with pytest.raises(TypeError, match="__post_init__"):
        frozen(Checked)
