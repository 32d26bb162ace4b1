"""Predictions joined to a file of labels or of baseline scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from evalpolicy.data.blocks import BLOCK_ROWS, PLACE, Block, Load, Part, Want, Wants
from evalpolicy.data.evidence import Evidence
from evalpolicy.data.faults import Faults, Kind
from evalpolicy.data.levels import id_text, levels_of
from evalpolicy.data.numbers import widen
from evalpolicy.data.runner import in_order
from evalpolicy.data.times import standard_text
from evalpolicy.errors import DataError, Problem
from evalpolicy.labels import label_key
from evalpolicy.words import quote

BASELINE = "\0baseline"
"""The key under which a baseline file's output is joined. No column's name has it."""
_ON = "on"


def missing_id(column: str) -> Kind:
    return Kind("no id", "Give every row its id.", column)


def repeated_id(column: str) -> Kind:
    return Kind("a repeated id", "Keep one row for each id.", column)


def _unified(column: pl.Series) -> pl.Series:
    """A column in the type that all files can share."""
    if column.name.startswith("number:"):
        return widen(column)
    if column.dtype == pl.Float16:
        column = widen(column)
    if column.dtype.is_float():
        return id_text(column)
    # A plain cast would drop the fraction of a second.
    return standard_text(column) if column.dtype == pl.Time else column.cast(pl.String)


def _stack(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Blocks of several files, whose columns may differ in type."""
    for name in {name for frame in frames for name in frame.columns}:
        if len({frame.schema[name] for frame in frames if name in frame.columns}) > 1:
            frames = [frame.with_columns(_unified(frame[name])) if name in frame.columns else frame for frame in frames]
    return pl.concat(frames, how="diagonal")


def _rows_of(ids: pl.Series, among: pl.Series) -> pl.Series:
    """Each id's row among the others, or null. Putting the matches in order here is quicker than an ordered join."""
    ours, theirs = (keys.to_frame().lazy().with_row_index(name) for keys, name in ((ids, "ours"), (among, "theirs")))
    pairs = ours.join(theirs, on=_ON).select("ours", "theirs").collect()
    rows = np.full(len(ids), -1)
    rows[pairs["ours"].to_numpy()] = pairs["theirs"].to_numpy()
    return pl.Series(rows).set(pl.Series(rows < 0), None) if pairs.height < len(ids) else pl.Series(rows)


def _differ(ours: Block, theirs: Block, key: str, want: Want) -> pl.Series:
    if want.number and not want.grouping:
        return widen(ours.numbers(key)).ne_missing(widen(theirs.numbers(key)))
    is_label = want.role == "label"
    key_of = label_key if is_label else want.key_of
    codes = {"": 0}
    sides = [levels_of(block.cells(key)) for block in (ours, theirs)]
    a, b = (np.array([codes.setdefault(key_of(t), len(codes)) for t in side.texts], int)[side.codes] for side in sides)
    return pl.Series((a != b) & ((a * b > 0) | (not is_label)))


@dataclass(frozen=True)
class Joined:
    """One share of the ids, with its rows from every file. A part like any other, so a worker can read it alone."""

    data: Sequence[Part]
    labels: Sequence[Part]
    baseline: Sequence[Part]
    elsewhere: Sequence[Part]
    """Predictions that the same labels also serve."""
    name: str
    id: str | None
    label: str
    output: str
    share: int = 0
    shares: int = 1

    def _read(self, parts: Sequence[Part], wants: Wants) -> Block:
        def keyed(load: Load) -> Block:
            block = load()
            if self.id is None:
                return block
            ids = id_text(block.cells(self.id)).alias(_ON)
            block = replace(block, frame=block.frame.with_columns(ids))
            return block if self.shares == 1 else block.filter(ids.hash() % self.shares == self.share)

        frames, faults, rows, units = [], Faults(), dict[int, int](), dict[int, str]()
        evidence = Evidence()
        held: dict[int, set[str]] = {}
        for block in in_order(partial(keyed, load) for part in parts for load in part.loads(wants)):
            frame, faults, units = block.frame, faults + block.faults, units | block.units
            evidence += block.evidence
            if self.id is None:
                start = sum(rows.values())
                frame = frame.with_columns(pl.int_range(start, start + frame.height).alias(_ON))
                frame = frame.filter(pl.col(_ON) % self.shares == self.share)
            frames.append(frame)
            rows |= {file: rows.get(file, 0) + count for file, count in block.rows_read.items()}
            for file in (file for file, count in block.rows_read.items() if count):
                held.setdefault(file, set()).update(filter(block.has, wants))
        # Stacked, a file that lacks a column would have blanks in it, and a filter would leave its rows out.
        for key in (key for key in wants if len({key in keys for keys in held.values()}) > 1):
            message = f"{self.name}: only some of the files joined have a column {quote(wants[key].name)}"
            raise DataError(Problem(message, "Give it to all of them, or to none."))
        # Every share reads every file, and only the first reports on the reading.
        first = self.share == 0
        return Block(_stack(frames), faults if first else Faults(), rows if first else {}, units, evidence=evidence)

    def _align(self, main: Block, side: Block, wants: Wants) -> Block:
        """The side's rows in the order of the predictions, null where it has none."""
        on, faults = side.frame[_ON], side.faults
        id_name = wants[self.id].name if self.id else ""
        hashes = np.sort(on.hash().to_numpy())
        if self.id and (on.has_nulls() or (hashes[1:] == hashes[:-1]).any()):
            faults += side.fault(self.id, missing_id(id_name), on.is_null())
            faults += side.fault(self.id, repeated_id(id_name), on.is_duplicated() & on.is_not_null())
            side = side.filter(on.is_first_distinct() & on.is_not_null())
        if side.frame[_ON].equals(main.frame[_ON]):
            return replace(side, faults=faults)
        rows = _rows_of(main.frame[_ON], side.frame[_ON])
        matched = np.zeros(side.frame.height, bool)
        matched[rows.drop_nulls().to_numpy()] = True
        spare = side.frame.filter(~matched)
        if spare.height and self.elsewhere and self.id:
            spare = spare.join(self._read(self.elsewhere, {self.id: wants[self.id]}).frame, on=_ON, how="anti")
        kind = Kind(
            "no prediction", f"Score every row in {self.name}: the ones left out may be the hard ones.", id_name
        )
        faults += Faults.at(kind, spare[PLACE], spare[_ON] if self.id else None)
        rest = side.frame.drop(_ON, f"text:{self.id}", strict=False).rechunk()
        return replace(side, frame=rest.select(pl.all().gather(rows)), faults=faults)

    def _merge(self, main: Block, side: Block, wants: Wants, taken: dict[str, str], places: str) -> Block:
        """Add the side's `taken` columns under new keys. The other columns that both hold must agree."""
        faults, matched = main.faults + side.faults, side.frame[PLACE].is_not_null()
        for key, want in wants.items():
            if key not in (self.id, self.output) and main.has(key) and side.has(key):
                differ = _differ(main, side, key, want) & matched
                kind = Kind(
                    f"another {want.role} than in {self.name}", "Both files must describe the same rows.", want.name
                )
                faults += side.fault(key, kind, differ)
        columns = [
            side.frame[f"{form}:{key}"].alias(f"{form}:{new}")
            for key, new in taken.items()
            for form in ("text", "number")
            if f"{form}:{key}" in side.frame.columns
        ]
        frame = main.frame.with_columns(*columns, side.frame[PLACE].alias(places))
        joined = main.joined | dict.fromkeys(taken.values(), places)
        rows_read = main.rows_read | side.rows_read
        return Block(frame, faults, rows_read, main.units | side.units, joined, main.evidence + side.evidence)

    def loads(self, wants: Wants) -> Iterator[Load]:
        def needing(*keys: str | None) -> Wants:
            return {key: replace(want, optional=key not in keys) for key, want in wants.items()}

        block = self._read(self.data, needing(self.id, self.output) if self.labels else wants)
        if self.labels:
            truth = {key: want for key, want in needing(self.id, self.label).items() if key != self.output}
            side = self._align(block, self._read(self.labels, truth), wants)
            taken = {key: key for key in truth if key == self.label or not block.has(key)}
            block = self._merge(block, side, wants, taken, "@labels")
            if absent := [want for key, want in wants.items() if not want.optional and not block.has(key)]:
                message = "no column {} (the {}) in {} or in the labels"
                remedy = "The policy says which column is which."
                raise DataError(*(Problem(message.format(quote(w.name), w.role, self.name), remedy) for w in absent))
        if self.baseline:
            side = self._align(block, self._read(self.baseline, needing(self.id, self.output)), wants)
            block = self._merge(block, side, wants, {self.output: BASELINE}, "@baseline")
        frame = block.frame.drop(_ON)
        for start in range(0, max(frame.height, 1), BLOCK_ROWS):
            rest = block if start == 0 else Block(frame, joined=block.joined)
            yield partial(replace, rest, frame=frame.slice(start, BLOCK_ROWS))
