"""How a stored record differs from the one that the same check gives now."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from pydantic import TypeAdapter, ValidationError

from evalpolicy.io.times import standard_text
from evalpolicy.labels import value_key
from evalpolicy.report.record_format import Record
from evalpolicy.words import listing, shorten

_PROSE = re.compile(r"rules\[\d+\]\.reason|threshold\.how|advice|notes")
_SPELT_BY_DATA = re.compile(r"data\.negative|rules\[\d+\]\.groups\[\d+\]\.group\..*", re.DOTALL)
_ABSENT = object()


def _rounding_error(figure: float) -> float:
    """How far a sum of weights may differ between machines.

    Counts and thresholds may not differ at all.
    """
    # A part in a billion, and a hundredth of that for large sums, where it could otherwise hide a
    # whole error's cost.
    scale = min(abs(figure), max(1.0, abs(figure) / 100))
    noise_around_zero = 1e-14
    return 1e-9 * scale + noise_around_zero


def _shown(value: Any) -> str:
    if value is _ABSENT:
        return "absent"
    return shorten(json.dumps(value))


def _same_value(stored: Any, fresh: Any) -> bool:
    """Whether two texts spell the same label or group value."""
    if not (isinstance(stored, str) and isinstance(fresh, str)):
        return False
    with suppress(ValueError), np.errstate(over="ignore"):
        # A 16-bit float was once spelt with all the digits of its 64-bit form.
        if float(np.float16(fresh)) == float(stored) and str(np.float16(stored)) == fresh:
            return True
    stored_text, fresh_text = standard_text(pl.Series([stored, fresh]))
    return value_key(stored_text) == value_key(fresh_text)


def _missing_keys(stored: dict[str, Any]) -> Iterator[str]:
    """The keys that every record has had, and this one lacks."""
    try:
        TypeAdapter(Record).validate_python(stored)
    except ValidationError as invalid:
        for error in invalid.errors():
            if error["type"] == "missing":
                yield f"{'.'.join(map(str, error['loc']))} is absent in the record"


@dataclass
class RecordComparison:
    """The differences between a stored record and a fresh one.

    Another release may word things and spell groups its own way, and may have recorded less.
    """

    other_release: bool
    differences: list[str] = field(default_factory=list)
    unrecorded: list[str] = field(default_factory=list)
    """The metrics that another release did not record."""
    now_undefined: list[str] = field(default_factory=list)
    """The metrics to which another release gave a value that this one withholds."""

    def compare(self, stored: dict[str, Any], fresh: dict[str, Any]) -> None:
        """Note every difference between two records."""
        if self.other_release:
            self.differences += _missing_keys(stored)
        self._compare(stored, fresh, "")

    @property
    def remarks(self) -> list[str]:
        """What was not compared."""
        remarks = []
        if self.unrecorded:
            remarks.append(f"The record holds no {listing(self.unrecorded, last='or')}.")
        if self.now_undefined:
            remarks.append(
                f"This release leaves {listing(self.now_undefined)} undefined on these rows."
            )
        return remarks

    def _compare(self, stored: Any, fresh: Any, path: str) -> None:
        if self.other_release and stored is _ABSENT and path.startswith("metrics."):
            self.unrecorded.append(path.removeprefix("metrics."))
        if self.other_release and (stored is _ABSENT or _PROSE.fullmatch(path)):
            return
        if isinstance(stored, dict) and isinstance(fresh, dict):
            for key in stored | fresh:
                self._compare(
                    stored.get(key, _ABSENT),
                    fresh.get(key, _ABSENT),
                    f"{path}.{key}".removeprefix("."),
                )
        elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
            for index, (then, now) in enumerate(zip(stored, fresh, strict=True)):
                self._compare(then, now, f"{path}[{index}]")
        elif isinstance(stored, list) and isinstance(fresh, list):
            self.differences.append(
                f"{path} has {len(stored):,} in the record and {len(fresh):,} now"
            )
        elif (
            self.other_release
            and path.startswith("metrics.")
            and fresh is None
            and type(stored) is float
        ):
            self.now_undefined.append(path.removeprefix("metrics."))
        elif not self._equal(stored, fresh, path):
            self.differences.append(
                f"{path} is {_shown(stored)} in the record and {_shown(fresh)} now"
            )

    def _equal(self, stored: Any, fresh: Any, path: str) -> bool:
        if type(fresh) is float and type(stored) in (int, float) and "threshold" not in path:
            allowed = _rounding_error(fresh)
            return bool(fresh - allowed <= stored <= fresh + allowed)
        if stored == fresh:
            return isinstance(stored, bool) == isinstance(fresh, bool)
        return (
            self.other_release
            and bool(_SPELT_BY_DATA.fullmatch(path))
            and _same_value(stored, fresh)
        )
