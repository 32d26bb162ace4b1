"""A check's provenance, from its options. Of the environment, it takes the time and the commit."""

import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any

from evalpolicy.errors import PolicyError, Problem
from evalpolicy.provenance import GitCommit, Provenance
from evalpolicy.words import quote

_META_REMEDY = "Write KEY=VALUE, as in: --meta run=17"


def _now() -> datetime:
    """The time in UTC, or that of SOURCE_DATE_EPOCH, which makes records repeatable."""
    stated = os.environ.get("SOURCE_DATE_EPOCH")
    if not stated:
        return datetime.now(UTC)
    try:
        return datetime.fromtimestamp(int(stated), UTC)
    except (ValueError, OverflowError, OSError):
        message = f"SOURCE_DATE_EPOCH is {quote(stated)}, which is no time"
        raise PolicyError(Problem(message, "Give whole seconds since 1970, or unset it.")) from None


def _commit_around(folder: str) -> str | None:
    # A check that writes no record needs nothing of git.
    from evalpolicy.review.git import head_commit

    return head_commit(folder)


def meta_of_pairs(pairs: Iterable[str]) -> dict[str, str]:
    """The facts of --meta, each given as KEY=VALUE."""
    meta: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise PolicyError(Problem(f"--meta: {quote(pair)} has no value", _META_REMEDY))
        if key in meta:
            raise PolicyError(Problem(f"--meta: {quote(key)} is given twice", "Keep one."))
        meta[key] = value
    return meta


def provenance_of(
    model: str | os.PathLike[str] | None, meta: Mapping[str, Any] | None
) -> Provenance:
    """That of a check which starts now. The model is hashed at once."""
    facts = {str(key): str(value) for key, value in (meta or {}).items()}
    if not all(key.strip() for key in facts):
        raise PolicyError(Problem("--meta: a key is empty", _META_REMEDY))
    created = _now()
    hashed = None
    if model is not None:
        from evalpolicy.api.model_files import model_file

        hashed = model_file(model)
    return Provenance(
        created=created,
        model=hashed,
        meta=facts,
        git=GitCommit(partial(_commit_around, os.getcwd())),
    )
