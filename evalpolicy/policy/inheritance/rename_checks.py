"""The renames that a child may not make, since its parent's rules would judge something else."""

from collections.abc import Iterator

from evalpolicy.errors import Problem
from evalpolicy.labels import label_key
from evalpolicy.policy.keys.columns import BASELINE_ROLES, OUTPUT_ROLES, Columns
from evalpolicy.policy.keys.governance import Rename
from evalpolicy.policy.model import Policy
from evalpolicy.policy.values import Invalid
from evalpolicy.words import listing, quote, suggestion

_JUDGED_ROLES = ("label", *OUTPUT_ROLES, *BASELINE_ROLES)
"""Rows that are chosen or grouped by one of these can meet a rule whatever the model does."""


def _roles_of(policy: Policy, key: str) -> list[str]:
    """Those that a column plays."""
    roles = policy.columns.by_role
    return [role for role in roles if key in map(label_key, policy.columns_of(role))]


def _check_old_name(rename: Rename, parent: Policy) -> None:
    columns = list(dict.fromkeys(column for rule in parent.rules for column in rule.columns))
    if rename.old_key in map(label_key, columns):
        return
    remedy = "Remove it. The label, the score and other roles are named under columns."
    if columns:
        remedy = f"{suggestion(rename.old, columns)}They name {listing(map(quote, columns))}."
    raise Invalid(f"no inherited rule names the column {quote(rename.old)}", remedy)


def _check_roles(rename: Rename, parent: Policy, merged: Policy) -> None:
    roles_before = _roles_of(parent, rename.old_key)
    roles_after = _roles_of(merged, rename.new_key)
    for role in roles_after:
        if role in _JUDGED_ROLES and role not in roles_before:
            message = (
                f"{quote(rename.new)} is the {role}, so it cannot stand for {quote(rename.old)}"
            )
            raise Invalid(message, f"Name the column that holds each row's {rename.old}.")
    for role in roles_before:
        if role not in roles_after:
            message = (
                f"{quote(rename.old)} is also the {role}, which is not {quote(rename.new)} here"
            )
            raise Invalid(message, f"Give it the same name under columns.{role}.")


def _check_new_name(rename: Rename, parent: Policy) -> None:
    """Refuse a name that means another column to the parent, or did to a policy above it."""
    taken = [*parent.filter_and_group_columns, *parent.cost_columns]
    taken += [column for role in parent.columns.by_role for column in parent.columns_of(role)]
    taken += [earlier.old for earlier in parent.rename if earlier.new_key != rename.old_key]
    if parent.dataset:
        taken += parent.dataset.columns
    if rename.new_key in map(label_key, taken):
        message = (
            f"{quote(rename.new)} cannot stand for {quote(rename.old)}: "
            f"to {parent.origin.files[0].path} they are two columns"
        )
        raise Invalid(message, "Give the column another name in the data.")


def sound_renames(
    parent: Policy, child: Policy, columns: Columns
) -> tuple[tuple[Rename, ...], list[Problem]]:
    """The renames that a child may make, and a problem for each other one.

    `columns` are those of the two together.
    """
    if not child.rename:
        return (), []
    merged = parent.model_copy(
        update={
            "columns": columns,
            "classes": parent.classes or child.classes,
            "positive_class": parent.positive_class or child.positive_class,
            "multi_label": parent.multi_label or child.multi_label,
        }
    )
    sound = []
    problems = []
    for rename in child.rename:
        try:
            _check_old_name(rename, parent)
            _check_roles(rename, parent, merged)
            _check_new_name(rename, parent)
        except Invalid as fault:
            problems.append(child.problem(("rename", rename.old), str(fault), fault.remedy))
        else:
            sound.append(rename)
    return tuple(sound), problems


def rename_without_parent(policy: Policy) -> Iterator[Problem]:
    """The problem of a `rename` in a policy that inherits no rules."""
    if policy.rename and not policy.extends:
        message = "rename is for the columns that inherited rules name, and there is no extends"
        yield policy.problem(("rename",), message, "Remove it, and write the data's own names.")
