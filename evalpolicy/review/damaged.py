"""Whether a file that does not load was meant as a policy, or is another tool's."""

import difflib
import re

from evalpolicy.errors import PolicyError
from evalpolicy.metrics import BY_NAME
from evalpolicy.policy import Policy, PolicyFile
from evalpolicy.policy.files.document import parse_document
from evalpolicy.policy.files.other_files import is_a_record, mistaken_file
from evalpolicy.policy.loading import has_policy_suffix
from evalpolicy.review.found import Found, looks_like_a_policy

_LEAST_LIKENESS = 0.8
_COMPARISON = re.compile(r"\b(\w{1,40})(?:\([\w(). %]{1,40}\))? *(?:[<>]=?|[≥≤]) *[\w.-]")
_KEY = re.compile(r"""(?:^|[{,]) {0,4}\t?["']?([\w-]{1,40})["']? *:""", re.MULTILINE)
_PARENT = re.compile(r"""\bextends["']? *: *["']?[^\s"']{1,200}\.(?:ya?ml|json)\b""")


def _key_meant_by(key: str) -> str | None:
    """The key of a policy that this one is, or nearly is."""
    matches = difflib.get_close_matches(key.lower(), Policy.model_fields, 1, _LEAST_LIKENESS)
    return matches[0] if matches else None


def _holds_a_rule(text: str) -> bool:
    """Whether it compares one of the metrics with something."""
    return any(name.lower() in BY_NAME for name in _COMPARISON.findall(text))


def _is_misspelt(values: dict[str, object]) -> bool:
    """Whether a mapping would be a policy if its keys were put right."""
    meant = [(_key_meant_by(key), value) for key, value in values.items()]
    ours = {key: value for key, value in meant if key}
    if _holds_a_rule(str(ours.get("rules"))):
        return True
    if 2 * len(ours) <= len(values):
        return False
    parent = ours.get("extends")
    names_a_parent = isinstance(parent, str) and has_policy_suffix(parent)
    # Other tools extend files too, but have keys of their own, or a mapping of rules.
    if names_a_parent and len(ours) == len(values) and not isinstance(ours.get("rules"), dict):
        return True
    return "positive_class" in ours or "waivers" in ours or _holds_a_rule(str(values))


def _has_policy_keys(text: str) -> bool:
    """Whether text that is no YAML mapping has the keys of a policy."""
    keys = set(_KEY.findall(text))
    if "positive_class" in keys or {"waivers", "until"} <= keys:
        return True
    if _PARENT.search(text) and keys & {"threshold", "columns", "costs", "classes", "waivers"}:
        return True
    return "rules" in keys and _holds_a_rule(text)


def is_a_damaged_policy(found: Found, content: bytes) -> bool:
    """Whether a file with this content, which did not load, is meant as a policy."""
    if b"\0" in content:
        # Without its zeros and its byte-order mark, UTF-16 text is near enough to be told.
        return _has_policy_keys(content.replace(b"\0", b"").decode("ascii", errors="ignore"))
    if is_a_record(content):
        return False
    is_json = content.lstrip().startswith((b"{", b"["))
    if is_json and mistaken_file(found.path, content) and not _holds_a_rule(found.text):
        return False
    if looks_like_a_policy(found):
        return True
    try:
        values = parse_document(PolicyFile(found.path, found.text)).value
    except PolicyError:
        return _has_policy_keys(found.text)
    return _is_misspelt(values)
