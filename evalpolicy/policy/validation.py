"""One file's values to a model, with pydantic's errors turned into positions and remedies."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from evalpolicy.errors import Problem
from evalpolicy.policy.document import Document, parse_document
from evalpolicy.policy.grammar import rule_meant_by
from evalpolicy.policy.model import KeyPath, Origin, Policy, PolicyFile
from evalpolicy.policy.rules import Rule, Waiver
from evalpolicy.policy.settings import COST_KEYS, Columns, Cost, Costs, DatasetPin, Given, PolicyTest
from evalpolicy.policy.values import Invalid, Model
from evalpolicy.words import listing, quote, suggestion

_MODELS: dict[str, type[Model]] = {
    "rules": Rule,
    "waivers": Waiver,
    "tests": PolicyTest,
    "given": Given,
    "columns": Columns,
    "costs": Costs,
    "dataset": DatasetPin,
    **dict.fromkeys(COST_KEYS.values(), Cost),
}
_LISTS = ("rules", "waivers", "tests")
_MOST_EXPLAINED = 1000


def _unknown_key(path: KeyPath, value: Any) -> tuple[str, str]:
    key, parents = str(path[-1]), [step for step in path[:-1] if isinstance(step, str)]
    keys = list((_MODELS[parents[-1]] if parents else Policy).model_fields)
    if key in COST_KEYS and parents == ["costs"]:
        remedy = f"Write: {COST_KEYS[key]}: {value}"
    elif parents in ([], ["rules"]) and (rule := rule_meant_by(key, value)):
        remedy = f"Under rules, write: - {rule}"
    elif re.fullmatch(r"\d+%?", key):
        remedy = "Use a decimal point and no thousands separator: a comma starts a new key."
    else:
        remedy = f"{suggestion(key, keys)}The keys here are {listing(keys, most=20)}."
    return f"unknown key {quote(key)}", remedy


def _wording(error: Mapping[str, Any], path: KeyPath) -> tuple[str, str]:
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
            items = value.items() if isinstance(value, dict) else []
            rules = [f"- {rule}" for name, limit in items if (rule := rule_meant_by(name, limit))]
            item = f"- {value}" if isinstance(value, str) and value else "- ..."
            return f"{key} is a list", f"Write one item a line: {'  '.join(rules) or item}"
        case "model_type" | "dict_type":
            keys = listing(_MODELS[key].model_fields, most=20) if key in _MODELS else "column names"
            return f"expected a mapping under {key}", f"Its keys are {keys}."
    return f"{key}: {error['msg']}", "See docs/policy.md."


def _problem(error: Mapping[str, Any], document: Document) -> Problem:
    path = tuple(error["loc"])
    values, keys = Origin(places=document.places), Origin(places=document.key_places)
    if error["type"] == "extra_forbidden":
        return Problem(*_unknown_key(path, error["input"]), keys.place(path))
    fault = error.get("ctx", {}).get("error")
    if isinstance(fault, Invalid):
        return Problem(str(fault), fault.remedy, keys.place((*path, fault.at)) if fault.at else values.place(path))
    return Problem(*_wording(error, path), values.place(path))


def validate(file: PolicyFile) -> tuple[Policy, list[Problem], set[str]]:
    """The sound part of a file, its problems, and the top-level keys that had any."""
    document = parse_document(file)
    value, places = document.value, document.places
    try:
        return Policy.model_validate(value).located(Origin((file,), places)), document.problems, set()
    except ValidationError as invalid:
        errors = invalid.errors(include_url=False)
    problems = document.problems + [_problem(error, document) for error in errors[:_MOST_EXPLAINED]]
    broken = {str(error["loc"][0]) for error in errors}
    # The rest is still checked, so that one run shows every fault of the file.
    sound = {key: item for key, item in value.items() if key not in broken}
    places = {path: place for path, place in places.items() if not path or path[0] not in broken}
    failed = {error["loc"][:2] for error in errors}
    for key in broken.intersection(_LISTS):
        kept = [i for i in range(len(value[key])) if (key, i) not in failed] if isinstance(value[key], list) else []
        sound[key] = [value[key][index] for index in kept]
        places |= {(key, new): document.places[key, old] for new, old in enumerate(kept)}
    return Policy.model_validate(sound).located(Origin((file,), places)), problems, broken
