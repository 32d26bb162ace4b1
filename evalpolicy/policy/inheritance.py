"""A child policy merged with its parent."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evalpolicy.errors import Problem
from evalpolicy.labels import label_key
from evalpolicy.policy.model import Origin, Policy
from evalpolicy.policy.settings import Columns, DatasetPin

_OWN = {"name", "description", "version", "extends", "tests"}
_ADDED = ("rules", "waivers")
_NEVER_SET_BY_A_CHILD = ("where", "prevalence")
SETTINGS = [key for key in Policy.model_fields if key not in {*_OWN, *_ADDED, "columns"}]


def setting(policy: Policy, key: str) -> Any:
    """What a key means, whatever its spelling. Thresholds that the policy implies count."""
    value = getattr(policy, key)
    if key == "threshold":
        return policy.search or value
    if key == "baseline_threshold":
        return policy.fixed_threshold if value is None else value
    if key in ("positive_class", "negative_class"):
        return frozenset(map(label_key, value))
    if key == "where":
        return frozenset(condition.meaning for condition in value)
    if key == "columns":
        return {role: label_key(name) for role, name in value.by_role.items()}
    if key == "costs" and value:
        return [(label_key(c.column or ""), c.times, c.plus) for c in value.by_cell.values()]
    if key == "dataset" and value:
        return list(map(label_key, value.columns)), value.sha256
    return value


def _is_set(policy: Policy, key: str) -> bool:
    implied = key in ("threshold", "baseline_threshold") and setting(policy, key) is not None
    # A number means nothing without the side of it that is flagged.
    implied = implied or (key == "higher_score_means" and policy.fixed_threshold is not None)
    return implied or (key in policy.model_fields_set and getattr(policy, key) is not None)


def _refusals(parent: Policy, child: Policy, merged: Policy) -> Iterator[Problem]:
    source = parent.origin.files[0].path
    for key in SETTINGS:
        if key in child.model_fields_set and setting(child, key) != setting(parent, key):
            if _is_set(parent, key):
                yield child.problem((key,), f"{key} is set by {source}", "Remove it here, or change it there.")
            elif key in _NEVER_SET_BY_A_CHILD:
                message = f"a child cannot set {key}: it would change what the rules of {source} judge"
                yield child.problem((key,), message, "Remove it here, or set it there.")
    if "columns" in child.model_fields_set:
        for role in ("weight", "count", "cluster") if parent.complete else ():
            if bool(getattr(child.columns, role)) != bool(getattr(parent.columns, role)):
                message = f"a child may rename the {role} column of {source}, but not add or drop one"
                yield child.problem(("columns", role), message, f"Name a {role} column in both files or in neither.")
        if (parent.complete or parent.search) and bool(merged.columns.prediction) != bool(parent.columns.prediction):
            message = f"a child cannot swap a score for a prediction, or the reverse, under {source}"
            yield child.problem(("columns",), message, "Judge the same kind of output as the parent.")
    locked = {rule.id for rule in parent.rules if not rule.waivable}
    for index, waiver in enumerate(child.waivers):
        if waiver.rule in locked:
            message = f"the inherited rule {waiver.rule} is not waivable"
            yield child.problem(("waivers", index), message, "Its own file must say waivable: true.")


def _columns(parent: Columns, child: Columns) -> Columns:
    inherited, own = (side.model_dump(exclude_unset=True) for side in (parent, child))
    if own.keys() & {"score", "prediction"}:
        inherited = {role: name for role, name in inherited.items() if role not in ("score", "prediction")}
    return Columns.model_construct(**(inherited | own))


def _renamed(dataset: DatasetPin, parent: Columns, child: Columns) -> DatasetPin:
    names = {label_key(name): child.by_role.get(role, name) for role, name in parent.by_role.items()}
    return dataset.model_copy(update={"columns": tuple(names.get(label_key(c), c) for c in dataset.columns)})


def _threshold_files(parent: Policy, child: Policy) -> tuple[int, ...]:
    """A child may repeat its parent's threshold, but not depart from it."""
    if not _is_set(parent, "threshold"):
        return (0,)
    above = tuple(position + 1 for position in parent.origin.threshold_files)
    return (0, *above) if "threshold" in child.model_fields_set else above


def inherit(parent: Policy, child: Policy) -> tuple[Policy, list[Problem]]:
    kept = [key for key in SETTINGS if key in parent.model_fields_set and _is_set(parent, key)]
    values = {key: getattr(parent, key) for key in kept}
    values |= {key: getattr(parent, key) + getattr(child, key) for key in _ADDED}
    values["columns"] = _columns(parent.columns, child.columns)
    if parent.dataset:
        values["dataset"] = _renamed(parent.dataset, parent.columns, values["columns"])
    places = {path: place for path, place in parent.origin.places.items() if path and path[0] not in _OWN}
    for path, place in child.origin.places.items():
        if len(path) > 1 and path[0] in _ADDED and isinstance(path[1], int):
            path = (path[0], path[1] + len(getattr(parent, str(path[0]))), *path[2:])
        places[path] = place
    origin: Origin = replace(
        parent.origin,
        files=child.origin.files + parent.origin.files,
        places=places,
        threshold_files=_threshold_files(parent, child),
        inherited_rules=tuple(parent.origin.file_of_rule(index) + 1 for index in range(len(parent.rules))),
    )
    merged = child.model_copy(update=values).located(origin)
    return merged, list(_refusals(parent, child, merged))
