"""Settings that do not fit the policy's classes."""

from collections.abc import Iterable, Iterator

from evalpolicy.errors import Problem
from evalpolicy.labels import label_key
from evalpolicy.policy.checks.class_rules import check_class_names
from evalpolicy.policy.cost_matrix import CostMatrix
from evalpolicy.policy.fallback import fallback_fits
from evalpolicy.policy.keys.cases import Given, GivenCell
from evalpolicy.policy.keys.columns import is_pattern
from evalpolicy.policy.keys.costs import (
    COST_KEYS,
    LOSSES_ARE_POSITIVE,
    Costs,
    MatrixCosts,
    check_errors_cost_more,
)
from evalpolicy.policy.keys.grouping import CLASSES
from evalpolicy.policy.keys.thresholds import ABOVE_MEDIAN, GroupThresholds, Search
from evalpolicy.policy.model import Policy
from evalpolicy.policy.origin import KeyPath
from evalpolicy.policy.values import Invalid
from evalpolicy.words import listing, quote

_NAME_SCORES = 'Name them, as in: columns: {scores: "p_{class}"}'
_ONLY_FOR_TWO_CLASSES = {
    "negative_class": "List every class under classes.",
    "other_labels": "List every class under classes.",
    "unlabelled": "Fill in the labels, or leave those rows out with where.",
    "higher_score_means": "Export scores that are higher for the likelier class.",
    "prevalence": "Give each row its class's weight, under columns.weight.",
}


def _two_classes(policy: Policy) -> Iterator[Problem]:
    if policy.multi_label:
        message = "multi_label needs classes, and no positive_class"
        yield policy.problem(("multi_label",), message, "List the classes, or remove it.")
    if policy.decision == "cheapest":
        message = "two classes are decided by a threshold"
        yield policy.problem(("decision",), message, "Write threshold: cheapest")
    if isinstance(policy.costs, MatrixCosts):
        message = "costs.error needs classes, and no positive_class"
        yield policy.problem(("costs",), message, "Write false_negative and false_positive.")
    if policy.scores_are and not policy.classes:
        message = "a softmax needs the logit of every class"
        yield policy.problem(("scores_are",), message, "List them all under classes.")
    reads_scores = policy.columns.scores or policy.columns.baseline_scores
    if reads_scores and policy.higher_score_means == "negative":
        message = "scores holds the positive class's own score, so a higher one means positive"
        yield policy.problem(("higher_score_means",), message, "Remove it.")
    if policy.classes:
        yield from _faults(policy, ("positive_class",), policy.positive_class)
        if not policy.negative_labels:
            yield policy.problem(("classes",), "every class is positive", "List the others too.")


def _faults(policy: Policy, path: KeyPath, names: Iterable[str]) -> Iterator[Problem]:
    """The problem of the first name that is no class."""
    try:
        check_class_names(policy, names)
    except Invalid as fault:
        yield policy.problem(path, str(fault), fault.remedy)


def _columns(policy: Policy) -> Iterator[Problem]:
    columns = policy.columns
    if "score" in columns.model_fields_set or columns.baseline_score:
        role = "baseline_score" if columns.baseline_score else "score"
        message = f"with classes, each class has its own {role}"
        yield policy.problem(("columns", role), message, f'Write {role}s: "p_{{class}}"')
    elif not (columns.scores or columns.prediction or columns.prediction_score):
        message = "with classes, columns names the model's scores or its prediction"
        yield policy.problem(("columns",), message, f"{_NAME_SCORES} or {{prediction: answer}}")
    for role in ("label", "prediction"):
        if is_pattern(getattr(columns, role) or "") and not policy.multi_label:
            message = f"a column of each class as the {role} needs multi_label: true"
            yield policy.problem(("columns", role), message, "Add it, or name one column.")


def _one_label(policy: Policy) -> Iterator[Problem]:
    if len(policy.classes) < 2:
        yield policy.problem(("classes",), "one class is no choice", "List two or more.")
    yield from fallback_fits(policy)
    if isinstance(policy.costs, Costs):
        message = "with one class a row, a wrong answer is no false negative or false positive"
        remedy = "Write costs: {error: 1, except: [{is: fraud, cost: 10}]}"
        yield policy.problem(("costs",), message, remedy)
    elif policy.costs is not None:
        yield from _matrix_costs(policy, policy.costs)
    if policy.decision == "cheapest" and policy.costs is None:
        yield policy.problem(
            ("decision",), "decision: cheapest needs costs", "Add costs: {error: 1}"
        )
    if policy.decision == "cheapest" and policy.columns.prediction:
        message = "the prediction is the answer, so there is none to choose"
        yield policy.problem(("decision",), message, "Remove decision, or the prediction.")


def _matrix_costs(policy: Policy, costs: MatrixCosts) -> Iterator[Problem]:
    for index, exception in enumerate(costs.exceptions):
        names = [name for name in (exception.truth, exception.said) if name is not None]
        problems = list(_faults(policy, ("costs", "except", index), names))
        if problems:
            yield from problems
            return
    matrix = CostMatrix(costs, policy.class_numbers)
    for number in matrix.cheaper_when_wrong():
        message = f"a wrong answer on {quote(policy.classes[number])} is cheaper than the right one"
        yield policy.problem(("costs", "except"), message, LOSSES_ARE_POSITIVE)


def _costs_of_each_class(policy: Policy, costs: Costs) -> Iterator[Problem]:
    by_class = {cell: cost for cell, cost in costs.by_cell.items() if cost.per}
    for cell, cost in by_class.items():
        yield from _faults(policy, ("costs", COST_KEYS[cell], "values"), cost.values)
    for name in policy.classes if by_class else ():
        constants = {cell: cost.plus for cell, cost in costs.by_cell.items() if not cost.varies}
        try:
            for cell, cost in by_class.items():
                if (constant := cost.of_class(name)) is None:
                    raise Invalid(f"there is no {COST_KEYS[cell]}", "Add it, or a default.")
                constants[cell] = constant
            check_errors_cost_more(constants)
        except Invalid as fault:
            yield policy.problem(("costs",), f"for {quote(name)}, {fault}", fault.remedy)


def _thresholds_of_each_class(policy: Policy, key: str) -> Iterator[Problem]:
    setting = getattr(policy, key)
    if not isinstance(setting, Search | GroupThresholds) or not setting.per:
        return
    if len(setting.per) > 1 or setting.per[0].meaning != CLASSES.meaning:
        message = "with multi_label, thresholds are by class and not by a column"
        yield policy.problem((key, "per"), message, "Write per: class")
    elif isinstance(setting, GroupThresholds):
        names = [name for (name,), _ in setting.values]
        yield from _faults(policy, (key, "values"), names)
        named = set(map(label_key, names))
        if len(named) < len(names):
            yield policy.problem((key, "values"), "a class is listed twice", "Keep one.")
        lacking = [quote(name) for name in policy.classes if label_key(name) not in named]
        if lacking and setting.default is None:
            message = f"there is no threshold for {listing(lacking)}"
            yield policy.problem((key, "values"), message, "Add it, or a default.")


def _several_labels(policy: Policy) -> Iterator[Problem]:
    if policy.decision == "cheapest":
        message = "with multi_label, each class is decided by a threshold"
        yield policy.problem(("decision",), message, "Write threshold: cheapest")
    if isinstance(policy.costs, MatrixCosts):
        message = "with multi_label, each class is its own yes or no"
        yield policy.problem(("costs",), message, "Write false_negative and false_positive.")
    elif policy.costs is not None:
        yield from _costs_of_each_class(policy, policy.costs)
    for key in ("threshold", "baseline_threshold"):
        yield from _thresholds_of_each_class(policy, key)
    if is_pattern(policy.columns.label):
        return
    if label_key(policy.columns.label) in map(label_key, policy.filter_and_group_columns):
        message = "with multi_label, a row's label is a list, which where and per cannot read"
        yield policy.problem(("columns", "label"), message, "Give the rule per: class or class.")


def settings_fit_classes(policy: Policy) -> Iterator[Problem]:
    """A problem for each that does not. A parent with no classes leaves that to its children."""
    if not policy.complete:
        return
    if policy.scores_are and not (policy.columns.scores or policy.columns.baseline_scores):
        yield policy.problem(("scores_are",), "scores_are is about columns.scores", _NAME_SCORES)
    for key in ("threshold", "baseline_threshold"):
        if policy.has_classes and getattr(policy, key) == ABOVE_MEDIAN:
            message = f"{ABOVE_MEDIAN} needs one score a row, and with classes there are several"
            yield policy.problem((key,), message, "Write a number, or name a positive_class.")
    costs = policy.cell_costs
    if costs and not policy.multi_label and any(cost.per for cost in costs.all):
        message = "a cost for each class needs multi_label"
        yield policy.problem(("costs",), message, "Write a number.")
    if not policy.has_classes:
        yield from _two_classes(policy)
        return
    for key, remedy in _ONLY_FOR_TWO_CLASSES.items():
        if getattr(policy, key) != Policy.model_fields[key].default:
            yield policy.problem((key,), f"{key} needs a positive_class", remedy)
    yield from _columns(policy)
    if policy.multi_label:
        yield from _several_labels(policy)
    else:
        yield from _one_label(policy)


def _check_given(policy: Policy, given: Given | tuple[GivenCell, ...]) -> None:
    if isinstance(given, Given):
        if policy.has_classes:
            remedy = "Write given: [{is: fraud, said: other, rows: 3}, ...]"
            raise Invalid("with classes, a test lists the cells that have rows", remedy)
        return
    if not policy.has_classes:
        raise Invalid("two classes have four counts", "Write given: {tp: 0, fp: 0, fn: 42, tn: 72}")
    if not any(cell.rows for cell in given):
        raise Invalid("the case has no rows", "Give it at least one.")
    for cell in given:
        check_class_names(policy, cell.truth + (cell.said or ()))
        has_one_answer = cell.said is None or len(cell.said) == 1
        if not policy.multi_label and not (len(cell.truth) == 1 and has_one_answer):
            raise Invalid("a cell has one class under is, and one under said", "Split the cell.")


def tests_fit_classes(policy: Policy) -> Iterator[Problem]:
    """A problem for each test whose counts are of another kind of policy."""
    for index, test in enumerate(policy.tests):
        try:
            if policy.complete and test.given is not None:
                _check_given(policy, test.given)
        except Invalid as fault:
            yield policy.problem(("tests", index, "given"), str(fault), fault.remedy)
