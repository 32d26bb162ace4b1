"""`@frozen`: a frozen dataclass that is quick to define.

`@dataclass(frozen=True)` compiles six methods for each class, and for the classes that a check
imports, that takes a sixth of the command's time. Here all classes share five of them, and only a
short `__init__` is compiled. A class that needs `__post_init__` or slots is a plain dataclass.

For the same reason, a mutable dataclass that a check imports turns off `eq` and `repr`.
"""

from collections.abc import Callable, Sequence
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, NoReturn, TypeVar, cast, dataclass_transform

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


def _refuse_change(self: Any, name: str, value: Any = None) -> NoReturn:
    raise FrozenInstanceError(f"cannot change {name!r} of a frozen {type(self).__name__}")


def _parameter(item: Field[Any]) -> str:
    if item.default is MISSING and item.default_factory is MISSING:
        return item.name
    return f"{item.name}=_fields[{item.name!r}].default"


def _value(item: Field[Any]) -> str:
    if item.default_factory is MISSING:
        return item.name
    return f"_fields[{item.name!r}].default_factory() if {item.name} is MISSING else {item.name}"


def _compile_init(items: Sequence[Field[Any]]) -> Callable[..., None]:
    """As in `def __init__(self, x, *, y=_fields['y'].default): self.__dict__.update(x=x, y=y)`."""
    parameters = [_parameter(item) for item in items if not item.kw_only]
    if by_keyword := [_parameter(item) for item in items if item.kw_only]:
        parameters += ["*", *by_keyword]
    values = [f"{item.name}={_value(item)}" for item in items]
    source = (
        f"def __init__(self, {', '.join(parameters)}): self.__dict__.update({', '.join(values)})"
    )
    names: dict[str, Any] = {"_fields": {item.name: item for item in items}, "MISSING": MISSING}
    exec(source, names)
    return cast(Callable[..., None], names["__init__"])


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass that is compared, hashed and printed by its fields."""
    if hasattr(cls, "__post_init__"):
        raise TypeError(f"@frozen would not call {cls.__name__}.__post_init__")
    made: Any = dataclass(init=False, eq=False, repr=False)(cls)
    made.__init__ = _compile_init(fields(made))
    made.__init__.__qualname__ = f"{cls.__qualname__}.__init__"
    made.__setattr__ = _refuse_change
    made.__delattr__ = _refuse_change
    compared = [item.name for item in fields(made) if item.compare]
    # With the class among them, the values are a tuple even if there is only one field.
    made._compared_values = attrgetter("__class__", *compared)
    for name, method in (("__eq__", _equals), ("__hash__", _hash), ("__repr__", _repr)):
        if name not in vars(cls):
            setattr(made, name, method)
    return cast(type[T], made)
