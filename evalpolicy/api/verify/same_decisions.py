"""A searched threshold that a record states as another number, which decides every row alike."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import or_
from typing import Any

from evalpolicy.api.threshold_compatibility import is_valid_band
from evalpolicy.data.batch import Batch
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.decisions import ClassDecision, Decision
from evalpolicy.engine.judged_decision import class_decision_of, decision_of
from evalpolicy.result import Outcome, Threshold


def _actions_differ(first: Decision, second: Decision, batch: Batch) -> bool:
    return bool((first.actions(batch) != second.actions(batch)).any())


def _answers_differ(first: ClassDecision, second: ClassDecision, batch: Batch) -> bool:
    assert batch.classes is not None
    return bool(first.answers(batch.classes).differs_from(second.answers(batch.classes)).any())


def _decide_alike(dataset: Dataset, first: Threshold, second: Threshold) -> bool:
    differ: Callable[[Batch], bool]
    if dataset.policy.has_classes:
        differ = partial(
            _answers_differ, class_decision_of(dataset, first), class_decision_of(dataset, second)
        )
    else:
        differ = partial(_actions_differ, decision_of(dataset, first), decision_of(dataset, second))
    return not dataset.map_reduce(differ, or_)


def _is_a_number(value: Any) -> bool:
    return type(value) is float and math.isfinite(value)


def _member(record: dict[str, Any], part: str, key: str) -> Any:
    """None if an edited record lacks it."""
    if not isinstance(record.get(part), dict):
        return None
    return record[part].get(key)


def _recorded_band(record: dict[str, Any], now: Threshold) -> Threshold | None:
    """None unless the record holds a sound one."""
    ends = _member(record, "threshold", "band")
    value = _member(record, "threshold", "value")
    if not isinstance(ends, list) or len(ends) != 2:
        return None
    if not all(number is None or _is_a_number(number) for number in (*ends, value)):
        return None
    then = replace(now, value=value, band=(ends[0], ends[1]))
    return then if is_valid_band(then) else None


def _remark(place: str, then: Any, now: Any) -> str:
    return f"{place} is {then!r} in the record and {now!r} now, which make the same decisions."


def adopt_equivalent_thresholds(
    record: dict[str, Any], fresh: dict[str, Any], *, outcome: Outcome, dataset: Dataset
) -> Iterator[str]:
    """Put each such number of a record into `fresh`, that of an outcome, and say so."""
    threshold = outcome.threshold
    is_searched = threshold.is_searched and not threshold.values
    places = [("alternative", "threshold")]
    if is_searched and threshold.band is None:
        places.append(("threshold", "value"))
    for part, key in places:
        then = _member(record, part, key)
        now = _member(fresh, part, key)
        are_other_numbers = _is_a_number(then) and _is_a_number(now) and then != now
        if are_other_numbers and _decide_alike(dataset, Threshold(then), Threshold(now)):
            fresh[part][key] = then
            yield _remark(f"{part}.{key}", then, now)

    if not is_searched or threshold.band is None:
        return
    band = _recorded_band(record, threshold)
    if band is not None and band != threshold and _decide_alike(dataset, band, threshold):
        yield _remark("threshold.band", record["threshold"]["band"], fresh["threshold"]["band"])
        fresh["threshold"] |= {"value": band.value, "band": record["threshold"]["band"]}
