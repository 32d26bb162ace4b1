"""One block to the rows that the engine sees, with its survey."""

from collections import Counter

import numpy as np
import polars as pl

from evalpolicy.compare import Bools, Ints
from evalpolicy.data.blocks import PLACE, Block
from evalpolicy.data.faults import LINE_BITS, Kind
from evalpolicy.data.join import BASELINE, missing_id
from evalpolicy.data.levels import Levels, cluster_text, id_text, levels_of
from evalpolicy.data.numbers import Mark, widen
from evalpolicy.data.plan import Plan
from evalpolicy.data.survey import SAMPLE_STRIDE, LabelOutline, Span, Survey, Texts, check_group_count
from evalpolicy.labels import label_key
from evalpolicy.policy import Filter, Slice
from evalpolicy.policy.settings import COST_KEYS

_COMPARE = {">=": np.greater_equal, ">": np.greater, "<=": np.less_equal, "<": np.less}
_NUMBERS = "Write plain numbers such as 0.95. 1,234 is refused where it could mean 1234 or 1.234."
_FEW_LABELS = 20
LARGEST = 1e30
"""Of a weight or a cost, so that the products in a metric stay finite."""


class Batch:
    """The judged rows of a block.

    `frame` has `positive` and `score` (negated if low scores are positive), and where they apply `count`, `weight`,
    `baseline`, `cost_tp` to `cost_tn`, hashes in `id` and `cluster`, and `slice0`, `slice1`, ...: each row's index
    into that slice's `groups`, or -1 outside its filter.
    """

    def __init__(self, plan: Plan, block: Block) -> None:
        self.plan, self.policy, self.block = plan, plan.policy, block
        self.survey = Survey(block.faults, Counter(block.rows_read), block.units, block.evidence)
        self.groups: list[list[Texts]] = []
        self._levels: dict[str, Levels] = {}
        self._keys: dict[str, list[str]] = {}
        self._columns: dict[str, pl.Series] = {}
        self._note_spellings()
        self._select_rows()
        self._read_labels()
        self._read_outputs()
        self._read_costs()
        self._read_identities()
        for index, where in enumerate(plan.slices):
            self._columns[f"slice{index}"] = pl.Series(self._group_codes(where))
        self.frame = pl.DataFrame(self._columns)

    def levels(self, key: str) -> Levels:
        if key not in self._levels:
            self._levels[key] = levels_of(self.block.cells(key))
        return self._levels[key]

    def _value_keys(self, key: str) -> list[str]:
        if key not in self._keys:
            self._keys[key] = [self.plan.wants[key].key_of(text) for text in self.levels(key).texts]
        return self._keys[key]

    def _note_spellings(self) -> None:
        """What all the block's rows show about their columns, before any filter."""
        for key, want in self.plan.wants.items():
            if want.grouping:
                self.survey.evidence.fractions |= {(key, spelling) for spelling in self.levels(key).fractions}
        for condition, listed in self.plan.listed.items():
            if listed:
                key = label_key(condition.column)
                self.survey.occurring |= {(key, value) for value in listed & self._found_values(key, slice(None))}
        if count := self.plan.keys.get("count"):
            cells = self.block.cells(count)
            with_point = cells.str.contains(".", literal=True).sum() if cells.dtype == pl.String else 0
            self.survey.whole_counts = len(cells) - int(with_point)

    def _found_values(self, key: str, rows: Bools | slice) -> set[str]:
        keys = self._value_keys(key)
        return {keys[code] for code in np.flatnonzero(np.bincount(self.levels(key).codes[rows]))}

    def _keep(self, rows: pl.Series) -> None:
        if not rows.all():
            self.block = self.block.filter(rows)
            self._levels = {key: Levels(old.texts, old.codes[rows.to_numpy()]) for key, old in self._levels.items()}
            self._columns = {name: column.filter(rows) for name, column in self._columns.items()}

    def _refuse(self, key: str, bad: pl.Series, what: str, remedy: str, shown: pl.Series | None = None) -> None:
        if bad.any():
            name = self.plan.wants[key].name if key in self.plan.wants else ""
            self.survey.faults += self.block.fault(key, Kind(what, remedy, name), bad, shown)

    def _number_remedy(self, key: str) -> str:
        formats = self.plan.wants[key].formats.values() if key in self.plan.wants else ()
        remedy = f"Mend these rows. {_NUMBERS}"
        if any(found.mark is Mark.DISPUTED for found in formats):
            remedy += " So is 1.234 here, since the inputs differ in their decimal mark or their separator."
        if any(found.percent for found in formats):
            remedy += " This column has percentages, so a bare number above 1 may have lost its percent sign."
        return remedy

    def _finite(self, key: str, noun: str) -> pl.Series:
        numbers = self.block.numbers(key)
        if numbers.has_nulls() or not numbers.is_finite().all():
            bad = ~numbers.is_finite().fill_null(False)
            self._refuse(key, bad, f"a missing, NaN, infinite or unreadable {noun}", self._number_remedy(key))
            numbers = numbers.set(bad, 1)
        return numbers

    def _matches(self, where: Filter) -> Bools:
        rows, unknown = np.ones(self.block.frame.height, bool), {}
        for condition in where:
            key = label_key(condition.column)
            if condition.values:
                listed = self.plan.listed[condition]
                matching = self.levels(key).rows_of([value in listed for value in self._value_keys(key)])
                if key in self.block.joined and key != self.plan.keys.get("label"):
                    # A prediction that the labels lack has no such cell, so nothing says that the filter leaves it out.
                    unknown[key] = self.block.frame[self.block.joined[key]].is_null()
                    matching |= unknown[key].to_numpy()
                rows &= matching
            else:
                numbers = widen(self._finite(key, "number to filter on")).to_numpy()
                for operator, limit in condition.limits:
                    rows &= _COMPARE[operator](numbers, limit)
        for key, absent in unknown.items():
            remedy = "List these ids in the labels, or put the filter's column in the predictions."
            ids = self.block.cells(self.plan.keys["id"])
            self._refuse(key, absent & pl.Series(rows), "a missing label, and so no value to filter on", remedy, ids)
        return rows

    def _note_matched(self, where: Filter, rows: Bools | slice) -> None:
        for key in (label_key(condition.column) for condition in where if condition.values):
            self.survey.matched |= {(where, key, value) for value in self._found_values(key, rows)}

    def _select_rows(self) -> None:
        keys, block = self.plan.keys, self.block
        sizes = [role for role in ("count", "weight") if role in keys]
        for role in sizes:
            self._keep((self.block.numbers(keys[role]) != 0).fill_null(True))
        if self.policy.where:
            block, rows = self.block, pl.Series(self._matches(self.policy.where))
            counts = block.numbers(keys["count"]).fill_nan(1).fill_null(1).clip(0, 2**53) if "count" in keys else None
            self.survey.left_out = float((~rows).sum() if counts is None else counts.filter(~rows).sum())
            self._keep(rows)
            self._note_matched(self.policy.where, slice(None))
        for role in sizes:
            size = widen(self._finite(keys[role], role))
            self._refuse(keys[role], size < 0, f"a negative {role}", f"A {role} is 0 or more.")
            self._refuse(keys[role], size > LARGEST, f"a {role} above {LARGEST:g}", "Scale the column down.")
            # The run goes on to find other faults, and refused sizes must not overflow its sums.
            self._columns[role] = size.abs().clip(0, LARGEST) if self.survey.faults else size
        if (counts := self._columns.get("count")) is not None:
            self._refuse(keys["count"], counts != counts.floor(), "a fractional count", "Use weight for fractions.")
            if (cells := self.block.cells(keys["count"])).dtype == pl.String:
                grouped = cells.str.contains(r"^\s*[1-9]\d{0,2}\.000\s*$") & (counts < 1000)
                kind = Kind("a count that could be in thousands", "Write 1000, or 1.", self.policy.roles["count"])
                self.survey.counts_like_thousands = self.block.fault(keys["count"], kind, grouped)
        self.survey.judged = self.block.frame.height
        self.survey.rows = self.survey.judged if counts is None else float(counts.sum())

    def _classes(self, key: str, found: Counter[str], noun: str, may_be_missing: bool = False) -> pl.Series:
        levels, missing = self.levels(key), 0.0
        for code, count in enumerate(levels.tally(self._columns.get("count"))):
            if levels.keys[code] in self.plan.missing:
                missing += count
            elif count:
                found[levels.texts[code]] += int(count)
                if len(levels.texts) <= _FEW_LABELS:
                    row = int(np.argmax(levels.codes == code))
                    places = self.block.frame[self.block.joined.get(key, PLACE)]
                    first = self.survey.first_seen.get(levels.keys[code], places[row])
                    self.survey.first_seen[levels.keys[code]] = min(first, places[row])
        if may_be_missing:
            self.survey.unlabelled = missing
        elif missing:
            remedy = (
                "Fill them in, or leave them out with where. If a word such as NA is a class, name it in the policy."
            )
            if noun == "label":
                remedy += " If no label means negative, write unlabelled: negative."
            shown = (
                self.block.cells(self.plan.keys["id"]) if key in self.block.joined and "id" in self.plan.keys else None
            )
            self._refuse(key, pl.Series(levels.among(self.plan.missing)), f"a missing {noun}", remedy, shown)
        return pl.Series(levels.among(self.plan.positive))

    def _read_labels(self) -> None:
        key, survey = self.plan.keys.get("label"), self.survey
        labelled = key is not None and self.block.has(key)
        survey.labelled = {labelled} if survey.judged else set()
        positive = pl.repeat(False, survey.judged, eager=True)
        if key is not None and labelled:
            positive = self._classes(key, survey.labels, "label", self.policy.unlabelled == "negative")
        sizes = [self._columns[role] for role in ("count", "weight") if role in self._columns]
        if sizes:
            mass = sizes[0] * sizes[1] if len(sizes) > 1 else sizes[0]
            survey.positive_weight, survey.negative_weight = (
                float(mass.filter(s).sum()) for s in (positive, ~positive)
            )
        else:
            survey.positive_weight = float(positive.sum())
            survey.negative_weight = survey.judged - survey.positive_weight
        self._columns["positive"] = positive
        if self.plan.may_pool_exports and labelled:
            self._outline_labels(positive.to_numpy())

    def _outline_labels(self, positive: Bools) -> None:
        files = self.block.frame[PLACE].to_numpy() >> LINE_BITS
        numbers, starts = np.unique(files, return_index=True) if self.plan.baseline_file else (files[:1], [0])
        for number, labels in zip(numbers.tolist(), np.split(positive, starts[1:]), strict=False):
            rows = np.flatnonzero(labels)
            # A join may deal a file's rows over several blocks in turns, and their order is then unknown.
            positions = None if self.plan.baseline_file else int(rows.sum())
            self.survey.label_outlines[number] = LabelOutline(len(labels), len(rows), positions)

    def _read_outputs(self) -> None:
        keys, survey = self.plan.keys, self.survey
        outputs = {"score": keys.get("score") or keys["prediction"]}
        if baseline := BASELINE if self.plan.baseline_file else keys.get("baseline_score"):
            outputs["baseline"] = baseline
        for column, key in outputs.items():
            whose = "baseline " if column == "baseline" else ""
            if "prediction" in keys and key != keys.get("baseline_score"):
                scores = self._classes(key, survey.predictions, f"{whose}prediction").cast(pl.Float64)
            else:
                scores = self._finite(key, f"{whose}score")
            if scores.dtype == pl.Float16:
                scores = widen(scores)
            if len(scores):
                survey.spans[column] = Span(*widen(pl.Series([scores.min(), scores.max()], dtype=scores.dtype)))
                survey.wide |= {column} if scores.dtype != pl.Float32 else set()
            self._columns[column] = scores = -scores if self.policy.higher_score_means == "negative" else scores
            sample = scores.gather_every(SAMPLE_STRIDE)
            survey.samples[column, False] = (sample.to_numpy(),)
            survey.samples[column, True] = (
                sample.filter(self._columns["positive"].gather_every(SAMPLE_STRIDE)).to_numpy(),
            )
        if "baseline" in outputs:
            ours, theirs = self._columns["score"], self._columns["baseline"]
            if ours.dtype != theirs.dtype:
                ours, theirs = ours.cast(pl.Float32), theirs.cast(pl.Float32)
            survey.unlike_baseline = int((ours != theirs).sum())

    def _read_costs(self) -> None:
        amounts = {key: widen(self._finite(key, "cost")) for key in set(map(label_key, self.policy.cost_columns))}
        for cell, cost in self.policy.costs.by_cell.items() if self.policy.costs else ():
            if cost.column:
                self._columns[f"cost_{cell}"] = costs = amounts[label_key(cost.column)] * cost.times + cost.plus
                self._refuse(
                    label_key(cost.column), costs.abs() > LARGEST, f"a cost above {LARGEST:g}", "Scale it down."
                )
                if cell in ("fn", "fp"):
                    self._refuse_gains(cell, cost.column, costs)

    def _refuse_gains(self, cell: str, column: str, costs: pl.Series) -> None:
        """Debits are often exported as negative amounts, which would make every error a gain."""
        can_err = self._columns["positive"] if cell == "fn" else ~self._columns["positive"]
        remedy = "If losses are written as negative amounts, add times: -1 to the cost. Otherwise mend these rows."
        what = f"a {COST_KEYS[cell].replace('_', ' ')} that would cost less than zero"
        self._refuse(label_key(column), can_err & (costs < 0), what, remedy)

    def identity(self, role: str) -> pl.Series:
        """Each row's id or cluster."""
        cells = self.block.cells(self.plan.keys[role])
        return cluster_text(cells) if role == "cluster" else id_text(cells)

    def _read_identities(self) -> None:
        for role in ("id", "cluster"):
            if key := self.plan.keys.get(role):
                text = self.identity(role)
                if text.has_nulls():
                    name = self.plan.wants[key].name
                    kind = missing_id(name) if role == "id" else Kind("no cluster", "Give every row its cluster.", name)
                    self.survey.faults += self.block.fault(key, kind, text.is_null())
                self._columns[role] = text.hash()

    def _group_codes(self, where: Slice) -> Ints:
        rows: Bools | slice = self._matches(where.where) if where.where else slice(None)
        self._note_matched(where.where, rows)
        codes: Ints = np.zeros(self.survey.judged, np.int32)[rows]
        groups: list[Texts] = [()]
        for levels in (self.levels(label_key(name)) for name in where.per):
            if groups == [()]:
                codes, groups = levels.codes[rows], [(text,) for text in levels.texts]
            else:
                width = len(levels.texts)
                crossed = levels_of(pl.Series(codes.astype(np.int64) * width + levels.codes[rows]))
                pairs = [divmod(int(text or 0), width) for text in crossed.texts]
                codes, groups = crossed.codes, [(*groups[a], levels.texts[b]) for a, b in pairs]
        counts = self._columns.get("count")
        sizes = np.bincount(codes, None if counts is None else counts.to_numpy()[rows], len(groups))
        found = self.survey.groups[where] = Counter[Texts]()
        for code in np.flatnonzero(sizes).tolist():
            found[groups[code]] += int(sizes[code])
        check_group_count(where, found)
        self.groups.append(groups)
        everywhere = np.full(self.survey.judged, -1, np.int32)
        everywhere[rows] = codes
        return everywhere
