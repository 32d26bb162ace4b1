"""How the settings of two policies differ: all but their rules, waivers, confidence and prose."""

from collections.abc import Hashable, Iterator, Mapping
from typing import TypeAlias

from evalpolicy.labels import label_key
from evalpolicy.policy import Policy, describe
from evalpolicy.policy.booleans import columns_with_letters_for_booleans
from evalpolicy.policy.inheritance.merging import SETTINGS, group_key, setting
from evalpolicy.policy.keys.columns import ClassScores
from evalpolicy.policy.keys.costs import Cost, Costs, MatrixCosts
from evalpolicy.policy.keys.grouping import in_words
from evalpolicy.policy.keys.thresholds import FixedThreshold, GroupThresholds, Search
from evalpolicy.review.changes import Change
from evalpolicy.review.wording import MOST_NAMED
from evalpolicy.words import counted, exact, listing, quote

_Numbers: TypeAlias = Mapping[Hashable, tuple[str, float]]
"""A number for each of some things, by the thing's key and with the words for it."""


def _threshold_of(policy: Policy, key: str) -> FixedThreshold | Search | None:
    if key == "threshold":
        return policy.search or policy.threshold
    if policy.baseline_threshold is None:
        return policy.fixed_threshold
    return policy.baseline_threshold


def _shown_cost(cost: Cost | None) -> str:
    if cost is None:
        return "none"
    if len(cost.values) > MOST_NAMED:
        return f"a number for each of {len(cost.values):,} classes"
    return str(cost)


def _shown_costs(costs: Costs | MatrixCosts) -> str:
    if isinstance(costs, MatrixCosts):
        parts = [f"error: {exact(costs.error)}"]
        if costs.exceptions:
            parts.append(f"except: {listing(map(str, costs.exceptions))}")
        if costs.undecided is not None:
            parts.append(f"undecided: {exact(costs.undecided)}")
    else:
        by_name = {name: cost for name, cost in costs if name != "undecided" and str(cost) != "0"}
        parts = [f"{name}: {_shown_cost(cost)}" for name, cost in by_name.items()]
        if costs.undecided is not None:
            parts.append(f"undecided: {_shown_cost(costs.undecided)}")
    return f"{{{', '.join(parts)}}}"


def shown(policy: Policy, key: str) -> str:
    """A key's value, as a change's summary gives it."""
    if key == "where":
        return describe(policy.where) or "none"
    if key == "costs" and policy.costs:
        return _shown_costs(policy.costs)
    if key == "dataset" and policy.dataset:
        return f"{policy.dataset.sha256[:12]}... over {listing(policy.dataset.columns, most=30)}"
    value = getattr(policy, key)
    if key in ("threshold", "baseline_threshold"):
        value = _threshold_of(policy, key)
    if isinstance(value, GroupThresholds) and len(value.values) > MOST_NAMED:
        return f"a number per {in_words(value.per)}, for {counted(len(value.values), 'group')}"
    if isinstance(value, tuple):
        return listing(map(quote, value), most=30) or "none"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return exact(value)
    return str(value or "none")


def _class_edits(old: Policy, new: Policy) -> Iterator[str]:
    before = old.class_numbers
    after = new.class_numbers
    if added := [new.classes[after[key]] for key in after if key not in before]:
        yield f"added {listing(map(quote, added))}"
    if removed := [old.classes[before[key]] for key in before if key not in after]:
        yield f"removed {listing(map(quote, removed))}"
    old_order = [key for key in before if key in after]
    new_order = [key for key in after if key in before]
    for was, now in zip(old_order, new_order, strict=True):
        if was != now:
            first = quote(new.classes[after[now]])
            yield f"reordered, so that {first} comes before {quote(new.classes[after[was]])}"
            return


def _number_edits(old: _Numbers, new: _Numbers, *, otherwise: str) -> Iterator[str]:
    """The first few numbers that moved. `otherwise` stands for one that a side does not list."""
    edits = []
    for key, (words, _) in {**old, **new}.items():
        before = exact(old[key][1]) if key in old else otherwise
        after = exact(new[key][1]) if key in new else otherwise
        if before != after:
            edits.append(f"{words}, {before} became {after}")
    yield from edits[:MOST_NAMED]
    if len(edits) > MOST_NAMED:
        yield f"{len(edits) - MOST_NAMED:,} more changed"


def _with_default(numbers: _Numbers, default: float | None) -> _Numbers:
    if default is None:
        return numbers
    return {None: ("by default", default), **numbers}


def _thresholds_by_group(policy: Policy, thresholds: GroupThresholds) -> _Numbers:
    numbers: _Numbers = {
        group_key(policy, group): (f"for {listing(map(quote, group))}", value)
        for group, value in thresholds.values
    }
    return _with_default(numbers, thresholds.default)


def _threshold_edits(old: Policy, new: Policy, key: str) -> Iterator[str]:
    before = _threshold_of(old, key)
    after = _threshold_of(new, key)
    if not (isinstance(before, GroupThresholds) and isinstance(after, GroupThresholds)):
        return
    if setting(old, key).per == setting(new, key).per:
        yield from _number_edits(
            _thresholds_by_group(old, before), _thresholds_by_group(new, after), otherwise="none"
        )
    else:
        yield f"per {in_words(before.per)} became per {in_words(after.per)}"


def _costs_by_class(cost: Cost) -> _Numbers:
    numbers: _Numbers = {
        label_key(name): (f"for {quote(name)}", value) for name, value in cost.values.items()
    }
    return _with_default(numbers, cost.default)


def _cell_cost_edits(old: Costs, new: Costs) -> Iterator[str]:
    for (name, before), (_, after) in zip(old, new, strict=True):
        if before and after and before.per and after.per:
            edits = _number_edits(_costs_by_class(before), _costs_by_class(after), otherwise="none")
            yield from (f"{name}: {edit}" for edit in edits)
        elif before != after:
            yield f"{name}: {_shown_cost(before)} became {_shown_cost(after)}"


def _costs_by_exception(costs: MatrixCosts) -> _Numbers:
    numbers: dict[Hashable, tuple[str, float]] = {None: ("for any other error", costs.error)}
    for exception in costs.exceptions:
        key = (label_key(exception.truth or ""), label_key(exception.said or ""))
        words = str(exception).removeprefix(f"{exact(exception.cost)} ")
        numbers.setdefault(key, (words, exception.cost))
    return numbers


def _cost_of_undecided(costs: MatrixCosts) -> _Numbers:
    if costs.undecided is None:
        return {}
    return {None: ("for an undecided row", costs.undecided)}


def _matrix_cost_edits(old: MatrixCosts, new: MatrixCosts) -> Iterator[str]:
    before = _costs_by_exception(old)
    after = _costs_by_exception(new)
    yield from _number_edits(before, after, otherwise="no exception")
    yield from _number_edits(_cost_of_undecided(old), _cost_of_undecided(new), otherwise="none")
    if [key for key in before if key in after] != [key for key in after if key in before]:
        yield "the exceptions are in another order, and the first that matches counts"


def _edits(old: Policy, new: Policy, key: str) -> Iterator[str]:
    """What moved within a key that holds many values. It is nothing where the whole says it best."""
    if key == "classes":
        yield from _class_edits(old, new)
    elif key in ("threshold", "baseline_threshold"):
        yield from _threshold_edits(old, new, key)
    elif key == "costs" and isinstance(old.costs, MatrixCosts):
        if isinstance(new.costs, MatrixCosts):
            yield from _matrix_cost_edits(old.costs, new.costs)
    elif key == "costs" and old.cell_costs and new.cell_costs and new.multi_label:
        yield from _cell_cost_edits(old.cell_costs, new.cell_costs)


def _shown_column(policy: Policy, role: str) -> str:
    if role not in policy.columns.by_role:
        return "none"
    text = quote(policy.columns.by_role[role])
    place = getattr(policy.columns, role)
    if isinstance(place, ClassScores) and place.names:
        text += f" named by {quote(place.names)}"
    return text


def _class_columns_edit(old: Policy, new: Policy, role: str) -> str | None:
    """The classes 1 and 1.0 are one, but the columns p_1 and p_1.0 are two."""
    before = {label_key(name): name for name in old.columns_of(role)}
    after = {label_key(name): name for name in new.columns_of(role)}
    if before.keys() == after.keys():
        return None
    dropped = listing(quote(name) for key, name in before.items() if key not in after)
    added = listing(quote(name) for key, name in after.items() if key not in before)
    return f"{dropped or 'none'} became {added or 'none'}"


def _column_changes(old: Policy, new: Policy) -> Iterator[Change]:
    before = setting(old, "columns")
    after = setting(new, "columns")
    has_the_same_classes = all(
        setting(old, key) == setting(new, key) for key in ("classes", "positive_class")
    )
    for role in before | after:
        edit = None
        if before.get(role) != after.get(role):
            edit = f"{_shown_column(old, role)} became {_shown_column(new, role)}"
        elif has_the_same_classes:
            edit = _class_columns_edit(old, new, role)
        if edit:
            yield Change("changed", f"the {role} column: {edit}")


def _letter_edits(old: Policy, new: Policy) -> Iterator[str]:
    """To write true for 1 is more than a new spelling: it also takes in the rows that hold t."""
    before = columns_with_letters_for_booleans(old)
    after = columns_with_letters_for_booleans(new)
    if before == after:
        return
    for key in sorted((before ^ after) & _keys_read_by_value(old) & _keys_read_by_value(new)):
        when = "now" if key in after else "no longer"
        yield f"in the column {quote(key)}, t and f {when} match true and false"


def _keys_read_by_value(policy: Policy) -> set[str]:
    of_classes = [name for role, name in policy.roles.items() if role in ("label", "prediction")]
    return set(map(label_key, [*of_classes, *policy.filter_and_group_columns]))


def setting_changes(old: Policy, new: Policy) -> Iterator[Change]:
    """Each is `changed`: other data may pass, and other data may fail."""
    for key in SETTINGS:
        follows_threshold = (
            key == "baseline_threshold" and old.baseline_threshold is new.baseline_threshold is None
        )
        if follows_threshold or setting(old, key) == setting(new, key):
            continue
        edits = list(_edits(old, new, key)) or [f"{shown(old, key)} became {shown(new, key)}"]
        yield from (Change("changed", f"{key}: {edit}") for edit in edits)
    yield from _column_changes(old, new)
    yield from (Change("changed", edit) for edit in _letter_edits(old, new))
    if old.origin.unpinned and not new.origin.unpinned:
        yield Change(
            "changed",
            f"dataset: leaving out {listing(old.origin.unpinned)} no longer stops the run",
        )
