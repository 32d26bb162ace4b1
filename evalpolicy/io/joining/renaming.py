"""Columns that are known by another key than that of their name.

Readers find a column by its key. A model's output that has the label's name needs a key of its own
once the two are in one batch.
"""

from collections.abc import Mapping
from dataclasses import replace

from evalpolicy.io.columns import ColumnSpecs
from evalpolicy.io.evidence import FileColumn
from evalpolicy.io.raw import RawBatch, ReadBatch
from evalpolicy.io.whole_rows import WholeRows
from evalpolicy.labels import label_key


def name_beside_the_label(name: str) -> str:
    """What whole rows call a model's output that has the label's name."""
    return f"{name} (model)"


def by_keys_of_names(specs: ColumnSpecs) -> ColumnSpecs:
    """The same columns, as a reader looks for them."""
    return {label_key(spec.name): spec for spec in specs.values()}


def _renamed(rows: WholeRows, keys: Mapping[str, str]) -> WholeRows:
    names = {name: name for name in rows.columns}
    names |= {name: name_beside_the_label(name) for name in names if label_key(name) in keys}
    return WholeRows(
        {names[name]: column for name, column in rows.columns.items()},
        frozenset(names[name] for name in rows.untyped & names.keys()),
    )


def read_by_own_keys(read: ReadBatch, specs: ColumnSpecs) -> RawBatch:
    """A batch that is read `by_keys_of_names`, under the keys that `specs` has."""
    batch = read()
    keys = {label_key(spec.name): key for key, spec in specs.items() if key != label_key(spec.name)}
    if not keys:
        return batch
    found = batch.log.evidence
    evidence = replace(
        found,
        narrow_floats={(keys.get(key, key), bits) for key, bits in found.narrow_floats},
        examined={
            FileColumn(file, keys.get(key, key)): text
            for (file, key), text in found.examined.items()
        },
    )
    batch = replace(
        batch,
        columns={keys.get(key, key): column for key, column in batch.columns.items()},
        log=replace(batch.log, evidence=evidence),
    )
    if batch.whole_rows is None:
        return batch
    return replace(batch, whole_rows=_renamed(batch.whole_rows, keys))
