"""Signs that two inputs which are paired by position do not have their rows in line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from evalpolicy.frozen import frozen
from evalpolicy.io.columns import ColumnSpecs
from evalpolicy.io.identifiers import cluster_text
from evalpolicy.io.joining.renaming import by_keys_of_names
from evalpolicy.io.raw import Part
from evalpolicy.io.whole_rows import WholeRows, as_text
from evalpolicy.labels import label_key


@dataclass
class _Digest:
    """Sums of the hashes of a column's cells."""

    name: str
    rows: int = 0
    in_any_order: int = 0
    in_order: int = 0

    def add(self, cells: pl.Series) -> None:
        if not (cells.dtype.is_numeric() or cells.dtype.is_temporal()):
            cells = as_text(cells)
        text = cluster_text(cells)
        positions = pl.int_range(self.rows, self.rows + len(text), eager=True)
        placed = pl.DataFrame({"text": text, "position": positions})
        self.rows += len(text)
        self.in_any_order = (self.in_any_order + int(text.hash().to_numpy().sum())) % 2**64
        self.in_order = (self.in_order + int(placed.hash_rows().to_numpy().sum())) % 2**64


@frozen
class PairedInput:
    """One input that is paired by position, with all its columns."""

    parts: Sequence[Part]
    specs: ColumnSpecs
    """The columns that the policy reads of it."""

    def _whole_rows(self) -> Iterator[WholeRows]:
        for part in self.parts:
            for read in part.with_whole_rows().batches(by_keys_of_names(self.specs)):
                rows = read().whole_rows
                assert rows is not None
                yield rows

    def row_after_a_blank(self) -> int | None:
        """In a table of one column, the place of the first row that follows a blank one.

        Readers pass over blank rows, but here a blank row is a missing value, and the later rows move up.
        """
        if len(next(self._whole_rows()).columns) > 1:
            return None
        for part in self.parts:
            last_place = pl.Series(dtype=pl.Int64)
            for read in part.batches(by_keys_of_names(self.specs)):
                places = pl.concat([last_place, read().places.cast(pl.Int64)])
                after_blanks = places.filter(places.diff() > 1)
                if len(after_blanks):
                    return int(after_blanks[0])
                last_place = places.tail(1)
        return None

    def other_keys(self) -> set[str]:
        """Those of the flat columns that the policy does not read, going by the first batch."""
        columns = next(self._whole_rows()).columns
        flat = {label_key(name) for name, cells in columns.items() if not cells.dtype.is_nested()}
        return flat - by_keys_of_names(self.specs).keys()

    def digests(self, keys: set[str]) -> dict[str, _Digest]:
        """One pass over some columns."""
        digests: dict[str, _Digest] = {}
        for rows in self._whole_rows():
            for name, cells in rows.columns.items():
                if label_key(name) in keys:
                    digests.setdefault(label_key(name), _Digest(name)).add(cells)
        return digests


def reordered_columns(ours: PairedInput, theirs: PairedInput) -> list[str]:
    """The other columns that hold the same values in both inputs, but not in the same order.

    A column named id must have the same values too.
    """
    in_both = ours.other_keys() & theirs.other_keys()
    if not in_both:
        return []
    their_digests = theirs.digests(in_both)
    return [
        digest.name
        for key, digest in ours.digests(in_both).items()
        if (key == "id" or digest.in_any_order == their_digests[key].in_any_order)
        and digest.in_order != their_digests[key].in_order
    ]
