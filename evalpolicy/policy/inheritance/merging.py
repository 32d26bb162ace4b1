"""A child policy merged with its parent."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evalpolicy.errors import Problem
from evalpolicy.labels import label_key, spelling_key
from evalpolicy.policy.governance import inherited_governance, refused_governance
from evalpolicy.policy.inheritance.rename_checks import sound_renames
from evalpolicy.policy.inheritance.renaming import with_columns_renamed
from evalpolicy.policy.inheritance.undecided import refused_undecided_rows
from evalpolicy.policy.keys.columns import (
    BASELINE_ROLES,
    OUTPUT_ROLES,
    SCORE_ROLES,
    ClassScores,
    Columns,
)
from evalpolicy.policy.keys.costs import Costs, MatrixCosts
from evalpolicy.policy.keys.governance import GRANTABLE
from evalpolicy.policy.keys.grouping import Grouping, Groupings
from evalpolicy.policy.keys.identity import DatasetPin
from evalpolicy.policy.keys.rule_options import is_higher
from evalpolicy.policy.keys.thresholds import FixedThreshold, GroupThresholds, Search
from evalpolicy.policy.model import Policy
from evalpolicy.policy.origin import Places

_OWN = {"name", "description", "version", "extends", "tests", "children_may_set"}
_ADDED = ("rules", "waivers")
_MERGED = ("columns", "confidence", "retired", "max_waiver_days", "rename")
_SET_BY_A_COMPLETE_PARENT = ("positive_class", "multi_label", "decision")
"""These say what is judged, so leaving one out is a choice too."""
SETTINGS = [key for key in Policy.model_fields if key not in {*_OWN, *_ADDED, *_MERGED}]


def group_key(policy: Policy, group: tuple[str, ...]) -> tuple[str, ...]:
    """The form in which the groups, or the classes, that have their own thresholds are compared."""
    if policy.multi_label:
        return tuple(map(label_key, group))
    return tuple(map(spelling_key, group))


def _meaning_of_per(per: Groupings) -> Groupings:
    by_key = {grouping.key: grouping.cut for grouping in per}
    return tuple(Grouping(key, by_key[key]) for key in sorted(by_key))


def _meaning_of_threshold(policy: Policy, threshold: FixedThreshold | Search | None) -> Any:
    if isinstance(threshold, Search):
        return replace(threshold, per=_meaning_of_per(threshold.per))
    if isinstance(threshold, GroupThresholds):
        values = [(group_key(policy, group), value) for group, value in threshold.values]
        per = _meaning_of_per(threshold.per)
        return GroupThresholds(per, tuple(sorted(values)), threshold.default)
    return threshold


def _meaning_of_costs(costs: Costs | MatrixCosts) -> Any:
    if isinstance(costs, MatrixCosts):
        exceptions = [
            (label_key(each.truth or ""), label_key(each.said or ""), each.cost)
            for each in costs.exceptions
        ]
        return costs.error, exceptions, costs.undecided
    return [
        (label_key(cost.column or ""), cost.times, cost.plus, cost.values_by_key, cost.default)
        for cost in costs.all
    ]


def setting(policy: Policy, key: str) -> Any:
    """What a key means, whatever its spelling. Thresholds that the policy implies count."""
    value = getattr(policy, key)
    if key == "threshold":
        return _meaning_of_threshold(policy, policy.search or value)
    if key == "baseline_threshold":
        return _meaning_of_threshold(policy, policy.fixed_threshold if value is None else value)
    if key == "classes":
        return tuple(map(label_key, value))
    if key in ("positive_class", "negative_class", "undecided"):
        return frozenset(map(label_key, value))
    if key == "where":
        return frozenset(condition.meaning for condition in value)
    if key == "columns":
        names = {role: [label_key(name)] for role, name in value.by_role.items()}
        for role, place in value:
            if isinstance(place, ClassScores) and place.names:
                names[role].append(label_key(place.names))
        return names
    if key == "costs" and value:
        return _meaning_of_costs(value)
    if key == "dataset" and value:
        return list(map(label_key, value.columns)), value.sha256
    return value


def _relies_on_scores_as_they_are(policy: Policy) -> bool:
    """Whether taking its scores for logits would move a threshold, or spoil the baseline."""
    if policy.columns.baseline_scores:
        return True
    has_a_number = setting(policy, "baseline_threshold") is not None
    return has_a_number and policy.columns.scores is not None


def _compares_expected_positives(policy: Policy) -> bool:
    return any(rule.gates and rule.measure.metric.of_totals for rule in policy.rules)


def _is_set(policy: Policy, key: str) -> bool:
    """Whether a policy states a key, or implies its value."""
    if key in ("threshold", "baseline_threshold") and setting(policy, key) is not None:
        return True
    if key in _SET_BY_A_COMPLETE_PARENT and policy.complete:
        return True
    if key == "scores_are" and _relies_on_scores_as_they_are(policy):
        return True
    # Another reading of its dates would move rows in and out of its rules.
    if key == "date_format" and policy.reads_dates:
        return True
    # A number means nothing without the side of it that is flagged.
    if key == "higher_score_means" and policy.fixed_threshold is not None:
        return True
    # Reversed, a low risk would be a high one, and no grade would understate it.
    if key == "higher_score_means" and policy.complete and _compares_expected_positives(policy):
        return True
    return key in policy.model_fields_set and getattr(policy, key) is not None


def _repeats(parent: Policy, child: Policy, key: str) -> bool:
    """Whether a child's value of a key means what its parent's does."""
    if key in ("threshold", "baseline_threshold"):
        # What a threshold means depends on multi_label, which either file may state.
        shared = {"multi_label": parent.multi_label or child.multi_label}
        parent = parent.model_copy(update=shared)
        child = child.model_copy(update=shared)
    return bool(setting(child, key) == setting(parent, key))


def _refused_settings(parent: Policy, child: Policy) -> Iterator[Problem]:
    source = parent.origin.files[0].path
    for key in SETTINGS:
        if key not in child.model_fields_set or _repeats(parent, child, key):
            continue
        if _is_set(parent, key):
            yield child.problem(
                (key,), f"{key} is set by {source}", "Remove it here, or change it there."
            )
        elif key in GRANTABLE and key not in parent.children_may_set:
            message = f"a child cannot set {key}: it would change what the rules of {source} judge"
            remedy = f"Remove it here, or allow it there with children_may_set: [{key}]"
            yield child.problem((key,), message, remedy)


def _refused_columns(parent: Policy, child: Policy, merged: Columns) -> Iterator[Problem]:
    if "columns" not in child.model_fields_set:
        return
    source = parent.origin.files[0].path
    for role in ("weight", "count", "cluster"):
        adds_or_drops = bool(getattr(child.columns, role)) != bool(getattr(parent.columns, role))
        if parent.complete and adds_or_drops:
            message = f"a child may rename the {role} column of {source}, but not add or drop one"
            yield child.problem(
                ("columns", role), message, f"Name a {role} column in both files or in neither."
            )
    swaps_output = bool(merged.prediction) != bool(parent.columns.prediction)
    if swaps_output and (parent.complete or parent.search):
        message = f"a child cannot add a prediction, or drop one, under {source}"
        yield child.problem(("columns",), message, "Judge the same kind of output as the parent.")


def _refused_logits(parent: Policy, child: Policy, merged: Columns) -> Iterator[Problem]:
    source = parent.origin.files[0].path
    same_scores = parent.columns.scores is not None and parent.columns.scores == merged.scores
    is_left_open = parent.complete and not _is_set(parent, "scores_are")
    if same_scores and is_left_open and child.scores_are:
        message = f"the scores that {source} names are not logits"
        yield child.problem(("scores_are",), message, "Remove it here, or name other columns.")


def _refused_confidence(parent: Policy, child: Policy) -> Iterator[Problem]:
    if "confidence" in child.model_fields_set and is_higher(parent.confidence, child.confidence):
        source = parent.origin.files[0].path
        message = f"a child may raise the {parent.confidence} confidence of {source}, not lower it"
        yield child.problem(("confidence",), message, "Remove it here, or change it there.")


def _refused_waivers(parent: Policy, child: Policy) -> Iterator[Problem]:
    locked = {rule.id for rule in parent.rules if not rule.waivable}
    for index, waiver in enumerate(child.waivers):
        if waiver.rule in locked:
            message = f"the inherited rule {waiver.rule} is not waivable"
            yield child.problem(
                ("waivers", index), message, "Its own file must say waivable: true."
            )


def _columns(parent: Policy, child: Columns) -> Columns:
    inherited = {role: getattr(parent.columns, role) for role in parent.columns.model_fields_set}
    own = {role: getattr(child, role) for role in child.model_fields_set}
    alternatives: list[tuple[str, ...]] = [SCORE_ROLES, BASELINE_ROLES]
    names_both_outputs = parent.columns.prediction and parent.columns.has_scores
    if not parent.complete and not names_both_outputs and not child.prediction_score:
        # Such a parent only suggests where a model's output is.
        alternatives.append(OUTPUT_ROLES)
    for roles in alternatives:
        if not own.keys().isdisjoint(roles):
            inherited = {role: name for role, name in inherited.items() if role not in roles}
    return Columns.model_construct(**(inherited | own))


def _renamed(dataset: DatasetPin, parent: Policy, child: Columns) -> DatasetPin:
    """A parent's pinned dataset, with the names that the child gives its columns."""
    renamed = parent.model_copy(update={"columns": child})
    names: dict[str, str] = {}
    roles = parent.columns.by_role.keys() & child.by_role.keys()
    # The label comes last: where an output has its name, the pin is of the label.
    for role in sorted(roles, key=lambda role: role == "label"):
        pairs = zip(parent.columns_of(role), renamed.columns_of(role), strict=False)
        names |= {label_key(before): after for before, after in pairs}
    columns = tuple(names.get(label_key(column), column) for column in dataset.columns)
    return dataset.model_copy(update={"columns": columns})


def _threshold_files(parent: Policy, child: Policy) -> tuple[int, ...]:
    """The files that state the merged threshold.

    A child may repeat its parent's, but not depart from it.
    """
    if not _is_set(parent, "threshold"):
        return (0,)
    above = tuple(position + 1 for position in parent.origin.threshold_files)
    if "threshold" in child.model_fields_set:
        return (0, *above)
    return above


def _places(parent: Policy, child: Policy) -> Places:
    """Where each key of the merged policy was written."""
    places = {
        path: place for path, place in parent.origin.places.items() if path and path[0] not in _OWN
    }
    for path, place in child.origin.places.items():
        match path:
            case (str(key), int(index), *rest) if key in _ADDED:
                # The child's rules and waivers come after the parent's.
                inherited = len(getattr(parent, key))
                places[(key, inherited + index, *rest)] = place
            case _:
                places[path] = place
    return places


def _departing_keys(parent: Policy, child: Policy) -> list[str]:
    """Those by which a child changes which rows its inherited rules judge, or how they count."""
    keys: list[str] = [key for key in parent.children_may_set if getattr(child, key)]
    names_a_class = bool(parent.positive_class or parent.negative_class)
    if names_a_class and parent.other_labels == "error" and child.other_labels == "negative":
        keys.append("other_labels")
    return keys


def inherit(parent: Policy, child: Policy) -> tuple[Policy, list[Problem]]:
    """A child merged with its parent, and a problem for each thing that the child may not change."""
    columns = _columns(parent, child.columns)
    renames, refused_renames = sound_renames(parent, child, columns)
    parent = with_columns_renamed(parent, renames)
    kept = [key for key in SETTINGS if key in parent.model_fields_set and _is_set(parent, key)]
    values = {key: getattr(parent, key) for key in kept}
    values["rules"] = (*(rule.inherited() for rule in parent.rules), *child.rules)
    values["waivers"] = parent.waivers + child.waivers
    values["columns"] = columns
    values["rename"] = parent.rename
    values |= inherited_governance(parent, child)
    if not is_higher(child.confidence, parent.confidence):
        values["confidence"] = parent.confidence
    if parent.dataset:
        values["dataset"] = _renamed(parent.dataset, parent, columns)
    origin = replace(
        parent.origin,
        files=child.origin.files + parent.origin.files,
        places=_places(parent, child),
        threshold_files=_threshold_files(parent, child),
        set_by_a_child=(*parent.origin.set_by_a_child, *_departing_keys(parent, child)),
        inherited_rules=tuple(
            parent.origin.file_of_rule(index) + 1 for index in range(len(parent.rules))
        ),
    )
    merged = child.model_copy(update=values).located(origin)
    refusals = [
        *refused_renames,
        *_refused_settings(parent, child),
        *_refused_columns(parent, child, merged.columns),
        *_refused_logits(parent, child, merged.columns),
        *_refused_confidence(parent, child),
        *_refused_waivers(parent, child),
        *refused_governance(parent, child),
        *refused_undecided_rows(parent, merged),
    ]
    return merged, refusals
