"""`@frozen` and `@immutable`: frozen dataclasses that are quick to define.

`@dataclass(frozen=True)` compiles six methods for each class, and for the two hundred classes that
a check imports, that took a sixth of the command's time. `@frozen` compiles only `__init__`, and it
is mypy that keeps the fields from being assigned to.

`@immutable` compiles three, and refuses an assignment when the program runs. It is for the types
whose fields users read, such as those of a result.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar, cast, dataclass_transform

T = TypeVar("T")


def _equals(self: Any, other: Any) -> Any:
    if type(other) is not type(self):
        return NotImplemented
    return self._compared_values(self) == self._compared_values(other)


def _hash(self: Any) -> int:
    return hash(self._compared_values(self))


def _repr(self: Any) -> str:
    shown = [f"{item.name}={getattr(self, item.name)!r}" for item in fields(self) if item.repr]
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _as_dataclass(cls: type[T], **options: bool) -> type[T]:
    made: Any = dataclass(eq=False, repr=False, **options)(cls)
    compared = [item.name for item in fields(made) if item.compare]
    # With the class among them, the values are a tuple even if there is only one field.
    made._compared_values = attrgetter("__class__", *compared)
    for name, method in (("__eq__", _equals), ("__hash__", _hash), ("__repr__", _repr)):
        if name not in vars(cls):
            setattr(made, name, method)
    return cast(type[T], made)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """Make a class a dataclass that is compared, hashed and printed by its fields."""
    return _as_dataclass(cls)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def immutable(*, slots: bool = False, kw_only: bool = False) -> Callable[[type[T]], type[T]]:
    """Like `frozen`, but an assignment to a field raises `FrozenInstanceError`."""
    return partial(_as_dataclass, frozen=True, slots=slots, kw_only=kw_only)
