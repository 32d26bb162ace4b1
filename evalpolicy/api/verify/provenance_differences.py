"""Whether a model, or a policy file, is the one that a record names."""

from typing import Any

from evalpolicy.api.model_files import model_file
from evalpolicy.policy import Policy, load_policy
from evalpolicy.policy.digest import digest
from evalpolicy.review.diff import compare


def recorded_model(record: dict[str, Any]) -> Any:
    """The hash of a record's model, if it names one."""
    model = record.get("model")
    if not isinstance(model, dict):
        return None
    return model.get("sha256")


def model_differences(record: dict[str, Any], path: str) -> tuple[str, ...]:
    """Nothing if the file or folder at a path is the recorded model."""
    found = model_file(path).sha256
    recorded = recorded_model(record)
    if recorded is None:
        return ("the record names no model: it was made without --model",)
    if found != recorded:
        return (f"{path} has the SHA-256 {found}, and the record {recorded}",)
    return ()


def policy_differences(recorded: Policy, path: str) -> tuple[str, ...]:
    """Nothing if the policy at a path, with its parents, says what the recorded one does.

    Both are resolved by this release, so it serves for records that hold no digest.
    """
    found = load_policy(path)
    changes = compare(recorded, found)
    if digest(found) == digest(recorded):
        changes = tuple(change for change in changes if change.effect != "same")
    elif not changes:
        return (f"{path} is worded otherwise, though diff finds no change of meaning",)
    return tuple(f"{change.effect}: {change.summary}" for change in changes)
