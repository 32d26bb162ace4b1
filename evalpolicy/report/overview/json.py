"""The overview as JSON, for programs. The evidence for each verdict is in that gate's record."""

from typing import Any

from evalpolicy.report.overview.view import GateView, SuiteView
from evalpolicy.report.record import stored_threshold
from evalpolicy.report.record_format import FORMAT_VERSION
from evalpolicy.report.syntax.json import to_json
from evalpolicy.report.view.rules import MISSED_LIMIT
from evalpolicy.result import Outcome, RuleResult
from evalpolicy.suite_outcome import SuiteOutcome


def _unmet_rule(rule: RuleResult) -> dict[str, Any]:
    keys = ("id", "status", "severity", "value", "limit", "bound", "reason")
    return {key: getattr(rule, key) for key in keys}


def _gate(view: GateView) -> dict[str, Any]:
    gate = view.gate
    entry: dict[str, Any] = {
        "name": gate.name,
        "verdict": gate.verdict,
        "summary": view.summary,
        "as_of": gate.as_of.isoformat() if gate.as_of else None,
        "record": gate.record,
    }
    result = gate.result
    if result is None:
        return entry | {"error": view.error}
    return entry | {
        "policy": {"name": result.policy.name, "version": result.policy.version},
        "threshold": stored_threshold(result.threshold),
        "metrics": dict(result.metrics),
        "unmet": [_unmet_rule(rule) for rule in result.rules if rule.status in MISSED_LIMIT],
    }


def to_dict(outcome: SuiteOutcome[Outcome]) -> dict[str, Any]:
    """The overview as dicts, lists, text and numbers."""
    return {
        "format_version": FORMAT_VERSION,
        "verdict": outcome.verdict,
        "unmet_warnings": outcome.unmet_warnings,
        "objective": outcome.objective._asdict() if outcome.objective else None,
        "gates": [_gate(gate) for gate in SuiteView(outcome).gates],
    }


def render(outcome: SuiteOutcome[Outcome]) -> str:
    """The overview as JSON."""
    return to_json(to_dict(outcome))
