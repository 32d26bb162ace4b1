"""`@frozen`: a frozen dataclass that is quick to define.

`@dataclass(frozen=True)` compiles six methods for each class, and for the two hundred classes that
a check imports, that took a sixth of the command's time. `@frozen` compiles only `__init__`.

It is mypy that keeps the fields from being assigned to. So the types that users hold, such as a
policy and a result, are ordinary frozen dataclasses.
"""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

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


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """Make a class a dataclass that is compared, hashed and printed by its fields."""
    made: Any = dataclass(cls, eq=False, repr=False)
    compared = [item.name for item in fields(made) if item.compare]
    # With the class among them, the values are a tuple even if there is only one field.
    made._compared_values = attrgetter("__class__", *compared)
    made.__eq__ = _equals
    made.__hash__ = _hash
    made.__repr__ = _repr
    return cls
