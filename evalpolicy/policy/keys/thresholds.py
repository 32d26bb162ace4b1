"""How a policy sets its threshold: a number, a number for each group, or a search."""

from dataclasses import replace
from typing import Annotated, Any, TypeAlias

from evalpolicy.frozen import frozen
from evalpolicy.labels import spelling_key
from evalpolicy.metrics import BY_NAME, METRICS
from evalpolicy.policy.grammar import parse_measure
from evalpolicy.policy.keys.filters import Slice
from evalpolicy.policy.keys.grouping import PER_SCHEMA, Groupings, as_columns, as_yaml, parse_per
from evalpolicy.policy.measure import Measure
from evalpolicy.policy.values import (
    NUMERIC,
    Invalid,
    ParsedBy,
    blaming,
    object_of,
    parse_number,
    refuse_repeats,
)
from evalpolicy.policy.yaml_syntax import yaml_flow
from evalpolicy.words import exact, quote, suggestion

THRESHOLD_CHOICES = (
    "threshold: 0.5, threshold: cheapest, threshold: cheapest_passing or threshold: {maximize: f1}"
)

_A_BAND = "Write {band: [0.2, 0.8]}, {band: cheapest} or {band: cheapest_passing}."
_BY_GROUP = "Write {per: country, values: {DE: 0.3, FR: 0.4}, default: 0.5}."


@frozen
class Search:
    """How to choose a threshold from the data."""

    objective: Measure
    maximize: bool = False
    among_passing: bool = False
    per: Groupings = ()
    """What makes the groups that each get their own."""
    band: bool = False
    """Whether it is for the two ends of a band. Its objective is then the cost."""

    @property
    def slice(self) -> Slice:
        """Of two classes, the groups that it searches in."""
        return Slice(per=as_columns(self.per))

    def __str__(self) -> str:
        if self.band:
            return f"{{band: {replace(self, band=False)}}}"
        if self.objective == CHEAPEST.objective and not self.per:
            return "cheapest_passing" if self.among_passing else "cheapest"
        goal = "maximize" if self.maximize else "minimize"
        parts = [f"{goal}: {self.objective}"]
        if self.among_passing:
            parts.append("among: passing")
        if self.per:
            parts.append(f"per: {as_yaml(self.per)}")
        return f"{{{', '.join(parts)}}}"


@frozen
class GroupThresholds:
    """A number for each of some groups, and perhaps one for the others."""

    per: Groupings
    values: tuple[tuple[tuple[str, ...], float], ...]
    """Each group by its value in each `per` column, which is empty where it is missing."""
    default: float | None = None

    @property
    def slice(self) -> Slice:
        """Of two classes, the groups that it is for."""
        return Slice(per=as_columns(self.per))

    def as_written(self) -> dict[str, Any]:
        """The form that a policy states it in."""
        values = {", ".join(group): value for group, value in self.values}
        (grouping,) = self.per
        return {"per": grouping.as_written(), "values": values, "default": self.default}

    def __str__(self) -> str:
        values = ", ".join(f"{', '.join(group)}: {exact(value)}" for group, value in self.values)
        text = f"per: {as_yaml(self.per)}, values: {{{values}}}"
        if self.default is not None:
            text += f", default: {exact(self.default)}"
        return f"{{{text}}}"


@frozen
class Band:
    """The scores between two numbers, whose rows are undecided.

    Where a higher score means positive, rows are undecided from `low` and flagged from `high`.
    Otherwise they are flagged up to `low` and undecided up to `high`. An end that no score reaches
    is None, which only a search gives.
    """

    low: float | None
    high: float | None

    def ends(self, operator: str) -> tuple[float | None, float | None]:
        """The end that flags, and then the other, given how a flagged score compares."""
        if operator == ">=":
            return self.high, self.low
        return self.low, self.high

    @staticmethod
    def of_ends(flagging: float | None, other: float | None, operator: str) -> "Band":
        """The reverse of `ends`."""
        if operator == ">=":
            return Band(low=other, high=flagging)
        return Band(low=flagging, high=other)

    def as_written(self) -> dict[str, Any]:
        """The form that a policy states it in."""
        return {"band": [self.low, self.high]}

    def __str__(self) -> str:
        return yaml_flow(self.as_written())


@frozen
class AboveMedian:
    """The threshold that flags the scores strictly beyond a model's median on the judged rows."""

    def __str__(self) -> str:
        return "above_median"


ABOVE_MEDIAN = AboveMedian()
FixedThreshold: TypeAlias = float | GroupThresholds | Band | AboveMedian
"""One that no labels, costs or rules have a say in."""
CHEAPEST = Search(Measure(BY_NAME["cost"]))
_NAMED = {"cheapest": CHEAPEST, "cheapest_passing": Search(CHEAPEST.objective, among_passing=True)}
_GOALS = {"higher": "maximize", "lower": "minimize"}
"""What a search must do with a metric, by which of its values are better."""


def _refuse_unknown_keys(value: dict[str, Any], keys: list[str], remedy: str) -> None:
    for key in value:
        if key not in keys:
            raise Invalid(f"unknown key {quote(key)}", suggestion(key, keys) + remedy, at=key)


def _parse_threshold_per(value: Any) -> Groupings:
    with blaming("per"):
        per = parse_per(value)
    for grouping in per:
        if grouping.has_quantiles:
            raise Invalid(
                "a threshold cannot be by quantiles, whose edges move with the rows",
                f"Fix the edges, as in: per: {{column: {grouping.column}, edges: [10, 100]}}. "
                "A rule with quantiles shows where they lie.",
                at="per",
            )
    return per


def _search(value: dict[str, Any]) -> Search:
    remedy = f"Write {THRESHOLD_CHOICES}."
    _refuse_unknown_keys(value, ["maximize", "minimize", "among", "per"], remedy)
    if ("maximize" in value) == ("minimize" in value):
        raise Invalid("a search has either 'maximize' or 'minimize'", remedy)
    if value.get("among", "passing") != "passing":
        raise Invalid(
            "'among' can only be 'passing'", "Write among: passing, or remove it.", at="among"
        )
    goal = "maximize" if "maximize" in value else "minimize"
    objective = parse_measure(value[goal])
    metric = objective.metric
    if objective.spread or objective.average or metric.of_all_classes or not metric.needs_threshold:
        raise Invalid(
            f"a threshold cannot be searched on {objective}",
            "Name a threshold metric, such as f1. With multi_label, each class is searched by it.",
            at=goal,
        )
    if objective.better is not None and goal != _GOALS[objective.better]:
        remedy = f"Write: {_GOALS[objective.better]}: {objective}"
        raise Invalid(f"{objective.better} {objective} is better", remedy, at=goal)
    per: Groupings = ()
    if "per" in value:
        per = _parse_threshold_per(value["per"])
    return Search(objective, maximize=goal == "maximize", among_passing="among" in value, per=per)


def _group_thresholds(value: dict[str, Any]) -> GroupThresholds:
    _refuse_unknown_keys(value, ["per", "values", "default"], _BY_GROUP)
    if "per" not in value or not isinstance(value.get("values"), dict) or not value["values"]:
        raise Invalid("thresholds by group have 'per' and some 'values'", _BY_GROUP)
    per = _parse_threshold_per(value["per"])
    if len(per) > 1:
        raise Invalid("values are listed for one column", _BY_GROUP, at="per")
    refuse_repeats(value["values"], spelling_key)
    for name in value["values"]:
        per[0].check_name(name, at="values")
    values = [((name.strip(),), parse_number(number)) for name, number in value["values"].items()]
    default = None
    if "default" in value:
        default = parse_number(value["default"])
    return GroupThresholds(per, tuple(values), default)


def _band(value: dict[str, Any]) -> Band | Search:
    if "per" in value:
        raise Invalid("a band is the same for every group", "Remove per, or the band.", at="per")
    _refuse_unknown_keys(value, ["band"], _A_BAND)
    ends = value["band"]
    if isinstance(ends, str) and ends.strip() in _NAMED:
        return replace(_NAMED[ends.strip()], band=True)
    if not isinstance(ends, list) or len(ends) != 2:
        raise Invalid("a band is two numbers, or a search", _A_BAND, at="band")
    low, high = map(parse_number, ends)
    if low > high:
        remedy = f"Write the lower first: band: [{exact(high)}, {exact(low)}]"
        raise Invalid("the band's ends are in the wrong order", remedy, at="band")
    return Band(low, high)


def _is_above_median(value: Any) -> bool:
    return isinstance(value, str) and value.strip() == str(ABOVE_MEDIAN)


def _fixed_threshold(value: Any) -> FixedThreshold:
    if _is_above_median(value):
        return ABOVE_MEDIAN
    if isinstance(value, dict) and "band" in value:
        band = _band(value)
        if isinstance(band, Search):
            raise Invalid("the baseline's band is not searched", "Write its two ends.", at="band")
        return band
    if isinstance(value, dict):
        return _group_thresholds(value)
    return parse_number(value)


def _threshold(value: Any) -> FixedThreshold | Search:
    if isinstance(value, dict) and "band" in value:
        return _band(value)
    if isinstance(value, dict) and not value.keys() & {"values", "default"}:
        return _search(value)
    if isinstance(value, str) and value.strip()[:1].isalpha() and not _is_above_median(value):
        if value.strip() not in _NAMED:
            remedy = f"{suggestion(value, [*_NAMED, str(ABOVE_MEDIAN)])}Write {THRESHOLD_CHOICES}."
            raise Invalid(f"{quote(value)} is not a finite number or a search", remedy)
        return _NAMED[value.strip()]
    return _fixed_threshold(value)


def _as_written(threshold: FixedThreshold | Search) -> Any:
    if isinstance(threshold, Search | AboveMedian):
        return str(threshold)
    if isinstance(threshold, GroupThresholds | Band):
        return threshold.as_written()
    return threshold


_OBJECTIVE = {
    "type": "string",
    "examples": [metric.name for metric in METRICS if metric.needs_threshold],
}
_SEARCH = {
    "type": "object",
    "properties": {
        "maximize": _OBJECTIVE,
        "minimize": _OBJECTIVE,
        "among": {"enum": ["passing"]},
        "per": PER_SCHEMA,
    },
    "additionalProperties": False,
}
_VALUES = {
    "type": "object",
    "properties": {
        "per": PER_SCHEMA,
        "values": {"type": "object", "additionalProperties": NUMERIC},
        "default": NUMERIC,
    },
    "required": ["per", "values"],
    "additionalProperties": False,
}
_ENDS = {"type": "array", "items": NUMERIC, "minItems": 2, "maxItems": 2}
_FIXED_BAND = object_of(["band"], _ENDS) | {"required": ["band"]}
_BAND = object_of(["band"], {"anyOf": [_ENDS, {"enum": list(_NAMED)}]}) | {"required": ["band"]}
_WORDS = {"enum": [*_NAMED, str(ABOVE_MEDIAN)]}
ThresholdSetting = Annotated[
    FixedThreshold | Search,
    ParsedBy(_threshold, {"anyOf": [NUMERIC, _WORDS, _SEARCH, _VALUES, _BAND]}, write=_as_written),
]
BaselineThresholdSetting = Annotated[
    FixedThreshold,
    ParsedBy(
        _fixed_threshold,
        {"anyOf": [NUMERIC, {"const": str(ABOVE_MEDIAN)}, _VALUES, _FIXED_BAND]},
        write=_as_written,
    ),
]
