"""What the HTML report shows of classes: a heat map of their matrix, and what errors cost."""

from bisect import bisect_right

from evalpolicy.frozen import frozen
from evalpolicy.policy import Policy
from evalpolicy.policy.keys.costs import Cost, CostException, MatrixCosts
from evalpolicy.report.charts.labels import distinct_labels
from evalpolicy.report.view.classes import UNDECIDED, ClassesView, MatrixRow
from evalpolicy.report.view.tables import LONGEST_NAME, Table
from evalpolicy.words import exact, percentage

_SHADE_STARTS = (0.02, 0.1, 0.25, 0.5, 0.75)
"""The share of a true class at which each shade after the first begins."""
SHADE_LABELS = (
    f"under {percentage(_SHADE_STARTS[0])}",
    *(f"from {percentage(start)}" for start in _SHADE_STARTS),
)
_ROOM_FOR_LEVEL_NAMES = 30
"""The characters that a phone has room for across the columns."""
_MOST_COSTS = 20
_UNDECIDED_COST = "Undecided, on top of the right answer"
_MEANINGS = {"fn": "Missed", "fp": "False alarm", "tp": "Caught", "tn": "Cleared"}


@frozen
class HeatCell:
    """One cell of the heat map."""

    rows: int
    shade: int | None
    """An index of `SHADE_LABELS`, or None if it has no rows."""
    is_right: bool


@frozen
class HeatMap:
    """What the template needs for the confusion matrix."""

    names: list[str]
    cells: list[list[HeatCell]]
    """By true class, then by answer."""
    is_whole: bool
    """If not, each row goes on with a cell for all the other answers."""
    has_undecided: bool
    """If so, each row ends with a cell for its undecided rows."""

    @property
    def has_upright_names(self) -> bool:
        """Whether the columns' names are turned on end to save room."""
        names = [*self.names, UNDECIDED] if self.has_undecided else self.names
        return sum(len(name) + 2 for name in names) > _ROOM_FOR_LEVEL_NAMES


def heat_map(classes: ClassesView | None) -> HeatMap | None:
    """All of a few classes, or the most confused of many. None if there is nothing to draw."""
    if classes is None or not classes.has_matrix:
        return None
    names = classes.names if classes.are_few else classes.most_confused_classes()
    if not names:
        return None
    cells = [
        _heat_cells(row, position, classes) for position, row in enumerate(classes.matrix(names))
    ]
    label_of = distinct_labels(names, LONGEST_NAME)
    return HeatMap(
        [label_of[name] for name in names],
        cells,
        is_whole=classes.are_few,
        has_undecided=classes.has_undecided,
    )


def _heat_cells(row: MatrixRow, position: int, classes: ClassesView) -> list[HeatCell]:
    counts = list(row.counts)
    if not classes.are_few:
        counts.append(row.total - sum(row.counts) - row.undecided)
    if classes.has_undecided:
        counts.append(row.undecided)
    return [
        HeatCell(count, _shade(count, row.total), is_right=column == position)
        for column, count in enumerate(counts)
    ]


def _shade(count: int, total: int) -> int | None:
    if not count:
        return None
    return bisect_right(_SHADE_STARTS, count / total)


def cost_table(policy: Policy) -> Table | None:
    """What each outcome costs, if the policy says."""
    if policy.costs is None:
        return None
    if isinstance(policy.costs, MatrixCosts):
        return _matrix_costs(policy.costs)
    rows = []
    hidden = 0
    for cell, meaning in _MEANINGS.items():
        cost = policy.costs.by_cell[cell]
        rows += _cell_costs(cost, meaning)
        hidden += len(list(cost.values)[_MOST_COSTS:])
    if policy.costs.undecided is not None:
        rows += _cell_costs(policy.costs.undecided, _UNDECIDED_COST)
    return Table(["Outcome", "Each such row"], rows, hidden=hidden)


def _cell_costs(cost: Cost, meaning: str) -> list[list[str]]:
    if cost.column is not None:
        return [[meaning, f"its {cost}"]]
    if cost.per is None:
        return [[meaning, str(cost)]]
    listed = list(cost.values.items())[:_MOST_COSTS]
    rows = [[f"{meaning}: {name}", exact(value)] for name, value in listed]
    if cost.default is not None:
        rows.append([f"{meaning}, by default", exact(cost.default)])
    return rows


def _matrix_costs(costs: MatrixCosts) -> Table:
    listed = costs.exceptions[:_MOST_COSTS]
    rows = [[_matched_rows(exception), exact(exception.cost)] for exception in listed]
    rows.append(["Any wrong answer", exact(costs.error)])
    if costs.undecided is not None:
        rows.append([_UNDECIDED_COST, exact(costs.undecided)])
    heading = "Outcome (the first that matches)" if listed else "Outcome"
    return Table([heading, "Each such row"], rows, hidden=len(costs.exceptions) - len(listed))


def _matched_rows(exception: CostException) -> str:
    if exception.said is None:
        return f"Is {exception.truth}, said anything else"
    if exception.truth is None:
        return f"Wrongly said {exception.said}"
    return f"Is {exception.truth}, said {exception.said}"
