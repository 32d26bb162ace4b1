"""A file that may be a policy, on one side of a change."""

import os
import re
from functools import cached_property
from typing import Self

from evalpolicy.errors import PolicyError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy import Policy, PolicyFile, Reader, read_policy
from evalpolicy.policy.files.document import parse_document
from evalpolicy.policy.files.validation import validate
from evalpolicy.policy.gates import name_key
from evalpolicy.policy.loading import Parents, has_policy_suffix, noting_paths
from evalpolicy.review.changes import Side

TELLING_KEYS = (
    "positive_class",
    "classes",
    "rules",
    "extends",
    "costs",
    "confidence",
    "children_may_set",
    "max_waiver_days",
)
"""A file that loads is taken for a policy if it sets one of these."""
_TELLING_LINE = re.compile(
    r"""^\{?["']?(positive_class["']? *:|extends: .*\.ya?ml\b)""", re.MULTILINE
)
_CLASSES_LINE = re.compile(r"""^\{?["']?classes["']? *:""", re.MULTILINE)
_RULES_LINE = re.compile(r"""^["']?rules["']? *:""", re.MULTILINE)


@frozen
class Found:
    """A file on one side, with its policy or the reasons why it has none."""

    paths: tuple[str, ...]
    """The file, then each parent that was asked for, whether or not it could be read."""
    text: str
    policy: Policy | None
    problems: tuple[Problem, ...] = ()

    @classmethod
    def of(cls, policy: Policy) -> Self:
        """The file of a policy that has loaded."""
        files = policy.origin.files
        return cls(tuple(file.path for file in files), files[0].text, policy)

    @classmethod
    def load(cls, path: str, text: str, read: Reader, parents: Parents | None = None) -> Self:
        """A file with its policy, or with the problems that loading it gave.

        If it does not load, its `paths` leave out what was taken from `parents`.
        """
        paths: list[str] = []
        read_and_note = noting_paths(read, paths)
        try:
            return cls.of(read_policy(path, read_and_note, may_be_incomplete=True, parents=parents))
        except PolicyError as error:
            return cls(tuple(paths), text, policy=None, problems=error.problems)

    @property
    def path(self) -> str:
        """The file's own path."""
        return self.paths[0]

    @cached_property
    def real_paths(self) -> tuple[str, ...]:
        """Where `paths` lead on disk."""
        # No file has a path with a null character, and realpath refuses one.
        return tuple(path if "\0" in path else os.path.realpath(path) for path in self.paths)

    @property
    def name_key(self) -> str | None:
        """The policy's name, in the form in which names are compared."""
        if self.policy and self.policy.name:
            return name_key(self.policy.name.strip())
        return None

    def is_namesake_of(self, other: "Found") -> bool:
        """Whether two policies go by one name.

        Folders that each hold a policy.yaml with no `name` claim nothing of each other.
        """
        return self.name_key == other.name_key and (self.states_name or other.states_name)

    @property
    def states_name(self) -> bool:
        """Whether the policy has a `name`, rather than going by its file's."""
        return self.policy is not None and ("name",) in self.policy.origin.places

    @property
    def is_retired(self) -> bool:
        """Whether the policy, or a parent of it, says `retired`."""
        return self.policy is not None and self.policy.retired is not None

    @property
    def side(self) -> Side:
        """Its path, name and version, as far as they can be read."""
        policy = self.policy
        if policy is None:
            try:
                policy, _, broken = validate(PolicyFile(self.path, self.text))
            except PolicyError:
                return Side(self.path, name=None, version=None)
            if "version" in broken:
                return Side(self.path, name=policy.name, version=None)
        states_version = policy.version is not None
        return Side(
            self.path,
            name=policy.name,
            version=policy.version or "0.0.0",
            states_version=states_version,
        )


def looks_like_a_policy(found: Found) -> bool:
    """Whether a file is meant as a policy, valid or not.

    Other tools' files have `rules` and `extends` too, and a training config may have
    `positive_class`. Many files list `classes`, so that key alone tells nothing.
    """
    if found.policy:
        return any(getattr(found.policy, key) not in (None, ()) for key in TELLING_KEYS)
    file = PolicyFile(found.path, found.text)
    try:
        keys = parse_document(file).value
        sound, _, broken = validate(file)
    except PolicyError:
        has_class_rules = _CLASSES_LINE.search(found.text) and _RULES_LINE.search(found.text)
        return bool(has_class_rules or _TELLING_LINE.search(found.text))
    if sound.rules:
        return True
    unknown_keys = keys.keys() - Policy.model_fields.keys()
    mostly_ours = 2 * len(unknown_keys) <= len(keys)
    if "positive_class" in keys and (mostly_ours or "rules" in keys):
        return True
    if "classes" in keys and ("rules" in keys or (mostly_ours and "columns" in keys)):
        return True
    names_a_parent = has_policy_suffix(sound.extends or "")
    if not names_a_parent or isinstance(keys.get("rules"), dict):
        return False
    return not broken or "waivers" in keys
