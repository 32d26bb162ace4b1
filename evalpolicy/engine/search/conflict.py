"""Where no threshold passes: which rules conflict, and how near they come."""

import math
from collections.abc import Sequence

import numpy as np

from evalpolicy.engine.candidates import CHOOSABLE
from evalpolicy.engine.evaluator import Evaluator
from evalpolicy.engine.search.scan import PackedBools, ScanResult
from evalpolicy.frozen import frozen
from evalpolicy.policy import BEATS_CHANCE, Rule


@frozen
class Conflict:
    """Rules that never hold together at a threshold that beats chance, though they would without
    any one of them.
    """

    rules: list[Rule]
    best_of_last: float | None
    """The best value of the last of them while the others hold."""


def _where_all_hold(holds: dict[str, PackedBools], rules: Sequence[Rule]) -> PackedBools:
    """The thresholds of a chunk that beat chance and meet some rules."""
    together = holds.get(BEATS_CHANCE, np.full_like(next(iter(holds.values())), 255))
    for rule in rules:
        together = together & holds[rule.name]
    return together


def _holds_by_chunk(scan: ScanResult) -> list[dict[str, PackedBools]]:
    complete = [holds for holds in scan.holds if holds is not None]
    assert len(complete) == len(scan.curve.ranges()), "a scan that finds nothing tries everything"
    return complete


def _conflicting_rules(scan: ScanResult) -> list[Rule]:
    """From the last rule back, each is dropped if the rest conflict without it."""
    chunks = _holds_by_chunk(scan)
    holds = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
    with_earlier_rules = [_where_all_hold(holds, [])]
    for rule in scan.rules[:-1]:
        with_earlier_rules.append(with_earlier_rules[-1] & holds[rule.name])
    needed: list[Rule] = []
    with_needed_rules = with_earlier_rules[0]
    for rule, with_earlier in zip(scan.rules[::-1], with_earlier_rules[::-1], strict=True):
        if (with_earlier & with_needed_rules).any():
            needed.insert(0, rule)
            with_needed_rules = with_needed_rules & holds[rule.name]
    return needed


def _best_value(
    evaluator: Evaluator, scan: ScanResult, rule: Rule, others: Sequence[Rule]
) -> float | None:
    better = np.fmax if rule.wants_high else np.fmin
    best = math.nan
    for chunk, holds in zip(scan.curve.chunks(), _holds_by_chunk(scan), strict=True):
        (evaluation,) = evaluator.evaluate_at(chunk.thresholds, [rule], all_rows=chunk.table)
        values = evaluation.worst_value()[CHOOSABLE]
        others_hold = np.unpackbits(_where_all_hold(holds, others), count=len(values)).view(bool)
        best = float(better.reduce(values[others_hold], initial=best))
    if math.isnan(best):
        return None
    return best


def find_conflict(evaluator: Evaluator, scan: ScanResult) -> Conflict | None:
    """The conflict in a scan that found no passing threshold.

    None if no threshold even beats chance.
    """
    if not scan.rules:
        return None
    rules = _conflicting_rules(scan)
    if not rules:
        return None
    *others, last = rules
    return Conflict(rules, _best_value(evaluator, scan, last, others))
