"""A first policy for a file."""

from pathlib import PurePath

from evalpolicy.api.check import check
from evalpolicy.api.options import Header, column_names, text_encoding
from evalpolicy.errors import DataError, PolicyError, Problem
from evalpolicy.io.sources.source import Source
from evalpolicy.labels import label_key
from evalpolicy.policy import read_policy
from evalpolicy.starter.columns import columns_in
from evalpolicy.starter.draft import Draft, Given
from evalpolicy.starter.drafting import draft_policy
from evalpolicy.starter.sampling import sample_rows
from evalpolicy.starter.text import policy_text


def _tried_text(draft: Draft, data: str, *, encoding: str, header: Header) -> str:
    """A draft's text, once `check` has accepted it for all the rows."""
    stem, _, _ = PurePath(data).name.partition(".")
    name = stem.strip() or "policy"
    # Bounds refuse no rows, and on a large file they would take most of the time.
    tried = policy_text(draft, name, with_confidence=False).encode()
    check(read_policy("policy.yaml", lambda _: tried), data, encoding=encoding, header=header)
    return policy_text(draft, name)


def starter(data: str, given: Given, *, encoding: str, header: Header) -> str:
    """The text of a policy that `check` accepts for this file.

    Raises a DataError that names an option to add, where the file leaves a doubt.
    """
    if given.positive_class is not None and not label_key(given.positive_class):
        raise PolicyError(Problem("--positive-class is blank", "Name the label to catch."))
    source = Source(data, "data", encoding=text_encoding(encoding), header=column_names(header))
    if source.spooled:
        raise PolicyError(Problem("init needs a file, not a pipe", "Save the rows first."))
    columns = columns_in(sample_rows(source.parts))
    if not columns:
        raise DataError(Problem(f"{data}: no header, or no rows, were found", "Check the file."))
    draft = draft_policy(columns, given)
    try:
        return _tried_text(draft, data, encoding=encoding, header=header)
    except DataError:
        if "id" not in draft.columns:
            raise
    # Only a sample was seen to be unique.
    draft.notes.append(f"{draft.columns.pop('id')} is no id: it repeats, or some rows lack it.")
    return _tried_text(draft, data, encoding=encoding, header=header)
