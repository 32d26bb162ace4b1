"""What ties a result to a release: the model, the commit, the time and the user's own facts."""

from collections.abc import Callable, Mapping
from dataclasses import field
from datetime import datetime
from functools import cached_property
from typing import Self

from evalpolicy.frozen import frozen


@frozen
class ModelFile:
    """The file or folder of the model that is said to have made the predictions."""

    path: str
    sha256: str


@frozen
class SuiteGate:
    """The gate for which a suite wrote a record."""

    name: str
    suite: str
    """The suite's file, from the record's folder."""


class GitCommit:
    """The commit at which a check ran. Git is asked once, and only if a record is wanted."""

    def __init__(self, find: Callable[[], str | None]) -> None:
        self._find = find

    @cached_property
    def hash(self) -> str | None:
        """None outside a repository."""
        return self._find()


@frozen
class Provenance:
    """None of it bears on the verdict, so `verify` cannot recompute it."""

    created: datetime | None = None
    model: ModelFile | None = None
    meta: Mapping[str, str] = field(default_factory=dict)
    gate: SuiteGate | None = None
    git: GitCommit | None = field(default=None, compare=False, repr=False)

    @property
    def commit(self) -> str | None:
        """That of the git repository in which the check ran."""
        if self.git is None:
            return None
        return self.git.hash

    def settled(self) -> Self:
        """The same, once git has been asked."""
        _ = self.commit
        return self

    @property
    def timestamp(self) -> str | None:
        """`created` in ISO 8601."""
        if self.created is None:
            return None
        return self.created.isoformat().replace("+00:00", "Z")
