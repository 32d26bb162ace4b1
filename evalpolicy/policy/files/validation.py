"""One file's values to a model, with pydantic's errors turned into positions and remedies."""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from pydantic import ValidationError

from evalpolicy.errors import Problem
from evalpolicy.policy.files.document import Document, parse_document
from evalpolicy.policy.grammar import rule_meant_by
from evalpolicy.policy.keys.cases import Given, GivenCell, PolicyTest
from evalpolicy.policy.keys.columns import Columns
from evalpolicy.policy.keys.costs import COST_KEYS, Cost, CostException, Costs, MatrixCosts
from evalpolicy.policy.keys.identity import DatasetPin
from evalpolicy.policy.keys.waivers import Waiver
from evalpolicy.policy.model import Policy
from evalpolicy.policy.origin import KeyPath, Origin, PolicyFile, nearest_place
from evalpolicy.policy.rules import Rule
from evalpolicy.policy.values import Invalid, Model
from evalpolicy.words import listing, quote, suggestion

_Models: TypeAlias = Mapping[str, type[Model]]
"""The model of each mapping in a file, by the key above it. The whole file's is under ""."""

_MODELS: _Models = {
    "": Policy,
    "rules": Rule,
    "waivers": Waiver,
    "tests": PolicyTest,
    "given": Given,
    "columns": Columns,
    "costs": Costs,
    "except": CostException,
    "dataset": DatasetPin,
    **dict.fromkeys(COST_KEYS.values(), Cost),
}
_BY_TAG: dict[tuple[str, str], type[Model]] = {
    ("costs", "<matrix>"): MatrixCosts,
    ("given", "<cells>"): GivenCell,
}
"""Where a key has two forms, pydantic puts the tag of the one that it tried in an error's path."""
_TAGS = ("<matrix>", "<cells>", "<counts>")
_LISTS = ("rules", "waivers", "tests")
_MOST_EXPLAINED = 1000


def _keys_of(model: type[Model]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _unknown_key(tagged_path: KeyPath, value: Any, models: _Models) -> tuple[str, str]:
    """The message and remedy for a key that its mapping does not have."""
    key = str(tagged_path[-1])
    steps = [step for step in tagged_path[:-1] if isinstance(step, str)]
    parents = [step for step in steps if step not in _TAGS]
    model = models[""]
    if parents:
        model = _BY_TAG.get((parents[-1], steps[-1]), models[parents[-1]])
    keys = _keys_of(model)
    if key in COST_KEYS and parents == ["costs"]:
        remedy = f"Write: {COST_KEYS[key]}: {value}"
    elif model in (Policy, Rule) and (rule := rule_meant_by(key, value)):
        remedy = f"Under rules, write: - {rule}"
    elif re.fullmatch(r"\d+%?", key):
        remedy = "Use a decimal point and no thousands separator: a comma starts a new key."
    else:
        remedy = f"{suggestion(key, keys)}The keys here are {listing(keys, most=len(keys))}."
    return f"unknown key {quote(key)}", remedy


def _as_list_items(value: Any) -> str:
    """What was probably meant by a value that stands where a list should."""
    if isinstance(value, str) and value:
        return f"- {value}"
    if isinstance(value, dict):
        rules = [rule_meant_by(name, limit) for name, limit in value.items()]
        if any(rules):
            return "  ".join(f"- {rule}" for rule in rules if rule)
    return "- ..."


def _wording(error: Mapping[str, Any], path: KeyPath, models: _Models) -> tuple[str, str]:
    """The message and remedy for one of pydantic's own errors."""
    key = next((step for step in reversed(path) if isinstance(step, str)), "the policy")
    value = error["input"]
    match error["type"]:
        case "missing":
            return f"{quote(key)} is missing", f"Add: {key}: ..."
        case "literal_error":
            return f"{key} cannot be {quote(str(value))}", f"Write {error['ctx']['expected']}."
        case "bool_parsing" | "bool_type":
            return f"{key} is true or false", f"Write: {key}: true"
        case "tuple_type":
            return f"{key} is a list", f"Write one item a line: {_as_list_items(value)}"
        case "model_type" | "dict_type":
            keys = "column names"
            if key in models:
                keys = listing(_keys_of(models[key]), most=20)
            return f"expected a mapping under {key}", f"Its keys are {keys}."
    return f"{key}: {error['msg']}", "See docs/policy.md."


def _problem(error: Mapping[str, Any], document: Document, models: _Models) -> Problem:
    path = tuple(step for step in error["loc"] if step not in _TAGS)
    if error["type"] == "extra_forbidden":
        message, remedy = _unknown_key(error["loc"], error["input"], models)
        return Problem(message, remedy, nearest_place(document.key_places, path))
    fault = error.get("ctx", {}).get("error")
    if not isinstance(fault, Invalid):
        message, remedy = _wording(error, path, models)
        return Problem(message, remedy, nearest_place(document.places, path))
    if fault.at:
        return Problem(
            str(fault), fault.remedy, nearest_place(document.key_places, (*path, fault.at))
        )
    return Problem(str(fault), fault.remedy, nearest_place(document.places, path))


def explain_errors(invalid: ValidationError, document: Document, models: _Models) -> list[Problem]:
    """pydantic's errors, each with its position in a file and a remedy."""
    errors = invalid.errors(include_url=False)[:_MOST_EXPLAINED]
    return [_problem(error, document, models) for error in errors]


def _sound_part(file: PolicyFile, document: Document, faulty_paths: list[KeyPath]) -> Policy:
    """A file's policy without the keys that have a fault.

    Of a list, only the faulty items are left out.
    """
    broken = {str(path[0]) for path in faulty_paths}
    broken_items = {path[:2] for path in faulty_paths}
    sound = {key: value for key, value in document.value.items() if key not in broken}
    places = {
        path: place for path, place in document.places.items() if not path or path[0] not in broken
    }
    for key in broken.intersection(_LISTS):
        items = document.value[key]
        if not isinstance(items, list):
            items = []
        kept = [index for index in range(len(items)) if (key, index) not in broken_items]
        sound[key] = [items[index] for index in kept]
        for new_index, old_index in enumerate(kept):
            places[key, new_index] = document.places[key, old_index]
    return Policy.model_validate(sound).located(Origin((file,), places))


def validate(file: PolicyFile) -> tuple[Policy, list[Problem], set[str]]:
    """The sound part of a file, its problems, and the top-level keys that had any."""
    document = parse_document(file)
    try:
        policy = Policy.model_validate(document.value)
    except ValidationError as invalid:
        errors = invalid.errors(include_url=False)
        problems = document.problems + explain_errors(invalid, document, _MODELS)
    else:
        return policy.located(Origin((file,), document.places)), document.problems, set()
    faulty_paths = [error["loc"] for error in errors]
    broken = {str(path[0]) for path in faulty_paths}
    # The rest is still checked, so that one run shows every fault of the file.
    return _sound_part(file, document, faulty_paths), problems, broken
