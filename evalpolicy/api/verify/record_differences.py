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

from evalpolicy.io.dates.standard_text import standard_text
from evalpolicy.labels import value_key
from evalpolicy.report.record_format import Record
from evalpolicy.stats.methods import Method
from evalpolicy.words import listing, shorten

_PROSE = re.compile(r"rules\[\d+\]\.reason|threshold\.how|advice|notes|policy\.digest")
_SPELT_BY_DATA = re.compile(r"data\.negative|rules\[\d+\]\.groups\[\d+\]\.group\..*", re.DOTALL)
_ABSENT = object()
_ON_UNDECIDED_ROWS = re.compile(r"threshold\.band|policy\.resolved\.(.*\.)?undecided")
"""A record that lacks these keys says the same as one in which they are empty."""
_END_OF_A_BOUND = re.compile(r"rules\[\d+\](\.groups\[\d+\])?\.(bound|interval\[[01]\])")
_RULE = re.compile(r"rules\[\d+\]")
_NEWER_THAN_THE_METHOD_KEY = (
    Method.MOVER,
    Method.JACKKNIFE_BETA,
    Method.CLUSTERED_KORN_GRAUBARD,
    Method.CLUSTERED_BONFERRONI,
)
"""A record that names no method had another bound in the place of these."""
_SET_BY_THE_METHOD = ("bound", "interval", "sample_needed", "effective_size", "method")
_SET_BY_THE_BOUND = ("pass", "inconclusive", "waived")
"""The statuses of a group whose value meets its limit."""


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


def _method_changed(stored: dict[str, Any], fresh: dict[str, Any]) -> bool:
    """Whether another release bounded a rule by another method."""
    if fresh["method"] is None:
        return False
    if "method" not in stored:
        return fresh["method"] in _NEWER_THAN_THE_METHOD_KEY
    return isinstance(stored["method"], str) and stored["method"] != fresh["method"]


def _without_bound(figures: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in figures.items() if key not in _SET_BY_THE_METHOD}


def _group_without_bound(group: Any) -> Any:
    if not isinstance(group, dict):
        return group
    group = _without_bound(group)
    if group.get("status") in _SET_BY_THE_BOUND:
        group["status"] = "not failing"
    return group


def _rule_without_bound(rule: dict[str, Any]) -> dict[str, Any]:
    """A rule with its status, but nothing else that the method of its bound decides."""
    rule = _without_bound(rule)
    if isinstance(rule.get("groups"), list):
        rule["groups"] = [_group_without_bound(group) for group in rule["groups"]]
    return rule


def _has_value_of_a_group(rule: dict[str, Any]) -> bool:
    """Whether a rule's value is that of one of its groups that has a limit of its own."""
    if not isinstance(rule.get("groups"), list):
        return False
    return any(
        isinstance(group, dict)
        and group.get("limit") is not None
        and group.get("value") == rule.get("value")
        for group in rule["groups"]
    )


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
    rebounded: list[str] = field(default_factory=list)
    """The rules that another release bounded by another method."""
    outlook_passed_over: bool = False
    """Whether both hold an outlook, which each release estimates in its own way."""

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
        if self.rebounded:
            remarks.append(
                f"The method of the bound has changed for {listing(self.rebounded)}, "
                "so the status was compared and the bound was not."
            )
        if self.outlook_passed_over:
            remarks.append("The outlook is an estimate, so its figures were not compared.")
        return remarks

    def _compare(self, stored: Any, fresh: Any, path: str) -> None:
        if self.other_release and self._excuse(stored, fresh, path):
            return
        if stored is _ABSENT and fresh in (None, []) and _ON_UNDECIDED_ROWS.fullmatch(path):
            return
        if isinstance(stored, dict) and isinstance(fresh, dict):
            self._compare_objects(stored, fresh, path)
        elif isinstance(stored, list) and isinstance(fresh, list):
            self._compare_lists(stored, fresh, path)
        elif not self._equal(stored, fresh, path):
            self.differences.append(
                f"{path} is {_shown(stored)} in the record and {_shown(fresh)} now"
            )

    def _excuse(self, stored: Any, fresh: Any, path: str) -> bool:
        """Whether two releases may differ on a part. Those that `remarks` tells of are noted."""
        is_a_metric = path.startswith("metrics.")
        if is_a_metric and stored is _ABSENT:
            self.unrecorded.append(path.removeprefix("metrics."))
            return True
        if is_a_metric and fresh is None and type(stored) is float:
            self.now_undefined.append(path.removeprefix("metrics."))
            return True
        if path == "outlook" and isinstance(stored, dict) and isinstance(fresh, dict):
            self.outlook_passed_over = True
            return True
        return stored is _ABSENT or bool(_PROSE.fullmatch(path))

    def _compare_objects(self, stored: dict[str, Any], fresh: dict[str, Any], path: str) -> None:
        if self.other_release and _RULE.fullmatch(path) and _method_changed(stored, fresh):
            self.rebounded.append(shorten(fresh["id"]))
            stored = _rule_without_bound(stored)
            fresh = _rule_without_bound(fresh)
            # The bounds decide which group is the worst. Each group's value is still compared.
            if _has_value_of_a_group(stored):
                fresh["value"] = stored.get("value")
        for key in stored | fresh:
            inner_path = f"{path}.{key}".removeprefix(".")
            self._compare(stored.get(key, _ABSENT), fresh.get(key, _ABSENT), inner_path)

    def _compare_lists(self, stored: list[Any], fresh: list[Any], path: str) -> None:
        if len(stored) != len(fresh):
            self.differences.append(
                f"{path} has {len(stored):,} in the record and {len(fresh):,} now"
            )
            return
        for index, (then, now) in enumerate(zip(stored, fresh, strict=True)):
            self._compare(then, now, f"{path}[{index}]")

    def _equal(self, stored: Any, fresh: Any, path: str) -> bool:
        if type(fresh) is float and type(stored) in (int, float) and "threshold" not in path:
            if self.other_release and fresh in (0, 1) and _END_OF_A_BOUND.fullmatch(path):
                # Against a baseline, a bound on a rate was once recorded beyond 0 or 1.
                stored = min(max(stored, 0), 1)
            allowed = _rounding_error(fresh)
            return bool(fresh - allowed <= stored <= fresh + allowed)
        if stored == fresh:
            return isinstance(stored, bool) == isinstance(fresh, bool)
        return (
            self.other_release
            and bool(_SPELT_BY_DATA.fullmatch(path))
            and _same_value(stored, fresh)
        )
