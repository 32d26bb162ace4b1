"""An outcome as the JSON record.

Only what is named here is stored, so the result types can change freely.
"""

from typing import Any

import polars as pl
from pydantic import TypeAdapter

from evalpolicy import result
from evalpolicy.policy import Policy
from evalpolicy.policy.digest import digest
from evalpolicy.provenance import ModelFile, SuiteGate
from evalpolicy.report import record_format as stored
from evalpolicy.report.record_format import FORMAT_VERSION
from evalpolicy.report.syntax.json import to_json
from evalpolicy.version import __version__


def _policy(policy: Policy) -> stored.Policy:
    return {
        "name": policy.name,
        "version": policy.version,
        "description": policy.description,
        "digest": digest(policy),
        "resolved": policy.model_dump(mode="json"),
        "files": [{"path": file.path, "text": file.text} for file in policy.origin.files],
    }


def _model(model: ModelFile | None) -> stored.Model | None:
    if model is None:
        return None
    return {"path": model.path, "sha256": model.sha256}


def _gate(gate: SuiteGate | None) -> stored.Gate | None:
    if gate is None:
        return None
    return {"name": gate.name, "suite": gate.suite}


def stored_threshold(threshold: result.Threshold) -> stored.Threshold:
    """The record's `threshold`."""
    return {
        "value": threshold.value,
        "operator": threshold.operator,
        "source": threshold.source,
        "how": threshold.how,
        "band": None if threshold.band is None else list(threshold.band),
        "values": [{"group": dict(each.group), "value": each.value} for each in threshold.values],
    }


def _alternative(alternative: result.Alternative | None) -> stored.Alternative | None:
    if alternative is None:
        return None
    return {"threshold": alternative.threshold, "cost": alternative.cost}


def _counts(counts: result.Counts | None) -> stored.Counts | None:
    if counts is None:
        return None
    return {"tp": counts.tp, "fp": counts.fp, "fn": counts.fn, "tn": counts.tn}


def _confusion(
    cells: tuple[result.ConfusionCell, ...] | None,
) -> list[stored.ConfusionCell] | None:
    if cells is None:
        return None
    return [{"is": cell.truth, "said": cell.said, "rows": cell.rows} for cell in cells]


def _class_counts(of_class: result.ClassCounts) -> stored.ClassCounts:
    counts = of_class.counts
    return {
        "class": of_class.name,
        "tp": counts.tp,
        "fp": counts.fp,
        "fn": counts.fn,
        "tn": counts.tn,
    }


def _constant_answer(answer: result.ConstantAnswer | None) -> stored.ConstantAnswer | None:
    if answer is None:
        return None
    return {"said": answer.said, "cost": answer.cost}


def _constant_costs(costs: result.ConstantCosts | None) -> stored.ConstantCosts | None:
    if costs is None:
        return None
    return {"flag_all": costs.flag_all, "flag_none": costs.flag_none}


def _outlook(outlook: result.Outlook | None) -> stored.Outlook | None:
    if outlook is None:
        return None
    return {
        "metrics": dict(outlook.metrics),
        "likely": outlook.likely,
        "doubtful": list(outlook.doubtful),
        "uncovered": list(outlook.uncovered),
    }


def _interval(interval: tuple[float, float] | None) -> list[float] | None:
    if interval is None:
        return None
    return list(interval)


def _group(group: result.Group) -> stored.Group:
    return {
        "group": dict(group.group),
        "rows": group.rows,
        "value": group.value,
        "bound": group.bound,
        "status": group.status,
        "limit": group.limit,
        "interval": _interval(group.interval),
        "numerator": group.numerator,
        "denominator": group.denominator,
        "ratio": group.ratio,
        "sample_needed": group.sample_needed,
        "effective_size": group.effective_size,
        "metric_value": group.metric_value,
    }


def _rule(rule: result.RuleResult) -> stored.Rule:
    return {
        "id": rule.id,
        "status": rule.status,
        "severity": rule.severity,
        "value": rule.value,
        "limit": rule.limit,
        "bound": rule.bound,
        "sample_needed": rule.sample_needed,
        "reason": rule.reason,
        "groups": [_group(group) for group in rule.groups],
        "text": rule.text,
        "measure": rule.measure,
        "operator": rule.operator,
        "interval": _interval(rule.interval),
        "rationale": rule.rationale,
        "method": rule.method,
        "effective_size": rule.effective_size,
        "skipped_rows": rule.skipped_rows,
    }


def _data(data: result.DataSummary) -> stored.Data:
    return {
        "positive": data.positive,
        "negative": data.negative,
        "rows": data.rows,
        "left_out": data.left_out,
        "unlabelled": data.unlabelled,
    }


def _waiver(waiver: result.WaiverUse) -> stored.Waiver:
    return {
        "rule": waiver.rule,
        "group": dict(waiver.group),
        "limit": waiver.limit,
        "until": waiver.until.isoformat(),
        "owner": waiver.owner,
        "reason": waiver.reason,
        "state": waiver.state,
    }


def _threshold_record(record: result.ThresholdRecord) -> stored.ThresholdRecord:
    return {
        "path": record.path,
        "sha256": record.sha256,
        "verdict": record.verdict,
        "threshold": stored_threshold(record.threshold),
        "searched_on": [_input(item) for item in record.searched_on],
    }


def _options(options: result.Options) -> stored.Options:
    entry: stored.Options = {
        "as_of": options.as_of.isoformat(),
        "threshold": options.threshold,
        "baseline_threshold": options.baseline_threshold,
        "encoding": options.encoding,
        "header": list(options.header),
        "data": list(options.data),
        "labels": list(options.labels),
        "baseline": list(options.baseline),
        "tune_on": list(options.tune_on),
        "as_of_given": options.as_of_given,
    }
    if options.reference:
        entry["reference"] = list(options.reference)
    if options.threshold_record is not None:
        entry["threshold_record"] = _threshold_record(options.threshold_record)
    return entry


def _input(item: result.Input) -> stored.Input:
    entry: stored.Input = {
        "role": item.role,
        "path": item.path,
        "size": item.size,
        "rows": item.rows,
        "sha256": item.sha256,
    }
    if item.table_id is not None and item.table_version is not None:
        entry["table_id"] = item.table_id
        entry["table_version"] = item.table_version
    return entry


def to_record(outcome: result.Outcome) -> stored.Record:
    """The audit record, as dicts, lists, text and numbers."""
    return {
        "format_version": FORMAT_VERSION,
        "verdict": outcome.verdict,
        "unmet_warnings": outcome.unmet_warnings,
        "created": outcome.provenance.timestamp,
        "commit": outcome.provenance.commit,
        "model": _model(outcome.provenance.model),
        "meta": dict(outcome.provenance.meta),
        "gate": _gate(outcome.provenance.gate),
        "policy": _policy(outcome.policy),
        "threshold": stored_threshold(outcome.threshold),
        "alternative": _alternative(outcome.alternative),
        "counts": _counts(outcome.counts),
        "confusion": _confusion(outcome.confusion),
        "classes": [_class_counts(of_class) for of_class in outcome.classes],
        "metrics": dict(outcome.metrics),
        "rules": [_rule(rule) for rule in outcome.rules],
        "data": _data(outcome.data),
        "constant_costs": _constant_costs(outcome.constant_costs),
        "constant_answer": _constant_answer(outcome.constant_answer),
        "outlook": _outlook(outcome.outlook),
        "advice": outcome.advice,
        "notes": list(outcome.notes),
        "waivers": [_waiver(waiver) for waiver in outcome.waivers],
        "options": _options(outcome.options),
        "inputs": [_input(item) for item in outcome.inputs()],
        "versions": {"evalpolicy": __version__, "polars": pl.__version__},
    }


def render(outcome: result.Outcome) -> str:
    """The audit record as JSON."""
    return to_json(to_record(outcome))


def render_error(message: str) -> str:
    """The JSON that stands in for a record when the gate could not evaluate."""
    return to_json({"format_version": FORMAT_VERSION, "verdict": "error", "error": message})


def record_schema() -> dict[str, Any]:
    """The record's JSON Schema."""
    schema = TypeAdapter(stored.Record).json_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "evalpolicy record",
    }
