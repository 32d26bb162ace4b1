"""A history as JSON and as CSV, at full precision."""

import json
from collections.abc import Iterator
from typing import Any

from evalpolicy.report.history.timeline import Changes, Entry, History, Record, RuleValue
from evalpolicy.report.record import stored_threshold
from evalpolicy.report.syntax.csv import to_csv
from evalpolicy.report.syntax.json import to_json

_CSV_COLUMNS = (
    "created",
    "as_of",
    "policy",
    "version",
    "verdict",
    "threshold",
    "band_low",
    "band_high",
    "group_thresholds",
    "rule",
    "subject",
    "severity",
    "status",
    "value",
    "operator",
    "limit",
    "bound",
    "policy_change",
    "data_change",
    "model_change",
    "model_sha256",
    "commit",
    "record",
)


def _entries(history: History) -> Iterator[Entry]:
    for timeline in history.timelines:
        yield from timeline.entries


def _created(record: Record) -> str | None:
    if record.created is None:
        return None
    return record.created.isoformat().replace("+00:00", "Z")


def _changes(changes: Changes | None) -> dict[str, Any] | None:
    if changes is None:
        return None
    return {
        "policy": changes.policy.effect,
        "policy_details": changes.policy.details,
        "why_unknown": changes.policy.why_unknown,
        "data": changes.data,
        "inputs": changes.inputs,
        "model": changes.model,
        "threshold": changes.threshold,
        "tied": changes.is_tied,
    }


def _as_dict(entry: Entry) -> dict[str, Any]:
    record = entry.record
    return {
        "created": _created(record),
        "as_of": record.as_of.isoformat(),
        "policy": {
            "name": record.policy_name,
            "version": record.policy_version,
            "digest": record.policy_digest,
        },
        "verdict": record.verdict,
        "threshold": stored_threshold(record.threshold),
        "rules": [vars(rule) | {"subject": rule.subject} for rule in record.rules],
        "changes": _changes(entry.changes),
        "model": record.model,
        "commit": record.commit,
        "meta": record.meta,
        "record": record.path,
    }


def render_json(history: History) -> str:
    """A list with an object for each record. A key that records have too means the same here."""
    return to_json(list(map(_as_dict, _entries(history))))


def _record_cells(entry: Entry) -> dict[str, object]:
    record = entry.record
    cells: dict[str, object] = {
        "created": _created(record),
        "as_of": record.as_of,
        "policy": record.policy_name,
        "version": record.policy_version,
        "verdict": record.verdict,
        "threshold": record.threshold.value,
        "commit": record.commit,
        "record": record.path,
    }
    if record.threshold.band:
        cells["band_low"], cells["band_high"] = record.threshold.band
    if record.threshold.values:
        cells["group_thresholds"] = json.dumps(stored_threshold(record.threshold)["values"])
    if record.model:
        cells["model_sha256"] = record.model.sha256
    if entry.changes:
        cells["policy_change"] = entry.changes.policy.effect
        cells["data_change"] = entry.changes.data
        cells["model_change"] = entry.changes.model
    return cells


def _rule_cells(rule: RuleValue) -> dict[str, object]:
    return {
        "rule": rule.id,
        "subject": rule.subject,
        "severity": rule.severity,
        "status": rule.status,
        "value": rule.value,
        "operator": rule.operator,
        "limit": rule.limit,
        "bound": rule.bound,
    }


def _csv_rows(history: History) -> Iterator[dict[str, object]]:
    for entry in _entries(history):
        of_record = _record_cells(entry)
        if not entry.record.rules:
            yield of_record
        for rule in entry.record.rules:
            yield of_record | _rule_cells(rule)


def render_csv(history: History) -> str:
    """A row for each rule of each record, so that the columns are the same whatever the policies."""
    return to_csv(_CSV_COLUMNS, _csv_rows(history))
