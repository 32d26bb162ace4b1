"""Many overlapping filters in one policy, each against the rows that plain Python picks for it."""

import operator
import random
from collections import Counter

import polars as pl
import pytest

import evalpolicy
from evalpolicy.limits import DEFAULT_LIMITS, Limits

COMPARISONS = {
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
}
CHOICES = {
    "site": ["Lyon", "Oslo", "Graz", "Bern", None],
    "sex": ["f", "m", None],
    "age": [17, 18, 19, 40, 64, 65, 66],
    "dose": [-0.5, 0.0, 0.1, 0.3, 0.30000000000000004, 2.5],
}
REQUIREMENTS = [
    "rows >= 20",
    "fp <= 10",
    "recall >= 0.6",
    "precision >= 0.6",
    "mcc >= 0.2",
    "cost <= 60",
    "roc_auc >= 0.7",
    "average_precision >= 0.7",
    "brier <= 0.2",
]
SIZE_COLUMNS = [{}, {"weight": "w"}, {"count": "n"}, {"weight": "w", "count": "n"}]
SMALL_LIMITS = Limits(
    batch_rows=70, unsorted_thresholds=0, pending_entries=2, thresholds_at_once=12, sample_stride=3
)
THRESHOLDS = [0.5, "cheapest", {"maximize": "f1", "among": "passing"}]
POLICY = {
    "positive_class": 1,
    "costs": {"false_negative": {"column": "amount"}, "false_positive": 2},
}


def random_rows(rng, count, choices):
    rows = []
    for _ in range(count):
        label = rng.randrange(2)
        row = {column: rng.choice(values) for column, values in choices.items()}
        row["label"] = label
        row["score"] = (rng.randrange(14) + 6 * label) / 20
        row["amount"] = rng.randrange(9)
        row["w"] = rng.randrange(1, 30) / 10
        row["n"] = rng.randrange(1, 4)
        rows.append(row)
    return rows


def frame_of(rows):
    return pl.DataFrame(rows, infer_schema_length=None)


def meets(cell, condition):
    if isinstance(condition, dict):
        return all(COMPARISONS[word](cell, number) for word, number in condition.items())
    return cell in condition


def filtered(rows, where):
    return [
        row
        for row in rows
        if all(meets(row[column], condition) for column, condition in where.items())
    ]


def random_condition(rng, column):
    """The limits of a range are values of the column, so that some rows lie on its very edges."""
    values = [value for value in CHOICES[column] if value is not None]
    if column in ("site", "sex") or rng.random() < 0.2:
        return rng.sample(values, rng.randint(1, 2))
    low, high = sorted(rng.sample(values, 2))
    floor = {rng.choice(["at_least", "above"]): low}
    ceiling = {rng.choice(["at_most", "below"]): high}
    return rng.choice([floor, ceiling, floor | ceiling])


def without_absent_values(rows, where):
    """The same filter, less the listed values that none of its rows has: those would make a rule
    inconclusive.
    """
    matching = filtered(rows, where)
    narrowed = dict(where)
    for column, condition in where.items():
        if isinstance(condition, list):
            narrowed[column] = sorted({row[column] for row in matching})
    return narrowed


def random_filter(rng, rows):
    """A filter on one or two columns, which leaves rows of both classes."""
    while True:
        columns = rng.sample(list(CHOICES), rng.randint(1, 2))
        where = {column: random_condition(rng, column) for column in columns}
        if {row["label"] for row in filtered(rows, where)} == {0, 1}:
            return without_absent_values(rows, where)


def random_rule(rng, number, where):
    rule = {"id": f"r{number}", "require": rng.choice(REQUIREMENTS), "where": where}
    if rng.random() < 0.4:
        rule["per"] = rng.choice([["site"], ["sex"], ["site", "sex"]])
        rule["require"] = rng.choice(
            [*REQUIREMENTS, "gap(recall) <= 0.3", "ratio(flag_rate) >= 0.6"]
        )
    return rule


def assert_each_rule_is_as_on_its_own_rows(policy, rows, limits):
    result = evalpolicy.check(policy, frame_of(rows), limits=limits)
    assert result.threshold.value is not None
    for number, rule in enumerate(policy["rules"]):
        own_rows = filtered(rows, rule["where"])
        unfiltered = {key: value for key, value in rule.items() if key != "where"}
        alone = policy | {"threshold": result.threshold.value, "rules": [unfiltered]}
        expected = evalpolicy.check(alone, frame_of(own_rows)).rules[0]
        found = result.rules[number]
        assert found.status == expected.status, rule
        assert found.value == pytest.approx(expected.value, abs=1e-10), rule
        assert values_by_group(found) == pytest.approx(values_by_group(expected), abs=1e-10), rule
        if "per" in rule:
            sizes = {tuple(group.group.values()): group.rows for group in found.groups}
            assert sizes == group_sizes(own_rows, rule["per"], policy["columns"]), rule


def values_by_group(rule):
    return {group.name: group.value for group in rule.groups}


def group_sizes(rows, per, columns):
    sizes = Counter()
    for row in rows:
        sizes[tuple(row[column] for column in per)] += row["n"] if "count" in columns else 1
    return sizes


@pytest.mark.parametrize("seed", range(12))
def test_each_of_many_filters_judges_its_own_rows(seed):
    """Each kind of threshold meets each set of size columns, and both sizes of batch."""
    rng = random.Random(seed)
    limits = [DEFAULT_LIMITS, SMALL_LIMITS][seed // 6]
    rows = random_rows(rng, 300, CHOICES)
    rules = [random_rule(rng, number, random_filter(rng, rows)) for number in range(25)]
    policy = POLICY | {
        "columns": SIZE_COLUMNS[seed % 4],
        "threshold": THRESHOLDS[seed % 3],
        "rules": rules,
    }
    assert_each_rule_is_as_on_its_own_rows(policy, rows, limits)


@pytest.mark.parametrize(
    ("seed", "threshold", "batch_rows"),
    [(0, "cheapest_passing", 2500), (2, 0.5, 2500), (3, 0.5, 900)],
)
def test_filters_that_list_hundreds_of_values_in_two_columns(seed, threshold, batch_rows):
    """Between them they make more combinations of values than one stratification takes."""
    rng = random.Random(seed)
    shops = [f"s{number}" for number in range(400)]
    items = list(range(400))
    rows = random_rows(rng, 2500, CHOICES | {"shop": [*shops, None], "item": [*items, None]})
    rules = []
    for number, listed in enumerate([320, 150, 150, 150, 150, 40]):
        where = without_absent_values(
            rows, {"shop": rng.sample(shops, listed), "item": rng.sample(items, listed)}
        )
        rules.append(random_rule(rng, number, where))
    assert len(rules[0]["where"]["shop"]) * len(rules[0]["where"]["item"]) > 2**16
    policy = POLICY | {"columns": SIZE_COLUMNS[seed], "threshold": threshold, "rules": rules}
    assert_each_rule_is_as_on_its_own_rows(policy, rows, Limits(batch_rows=batch_rows))


def flagged(rows, label, threshold):
    return sum(row["label"] == label and row["score"] >= threshold for row in rows)


@pytest.mark.parametrize("limits", [DEFAULT_LIMITS, SMALL_LIMITS], ids=["at once", "in pieces"])
@pytest.mark.parametrize("seed", range(4))
def test_a_search_among_passing_thresholds_heeds_every_filter(seed, limits):
    rng = random.Random(seed)
    rows = random_rows(rng, 300, CHOICES)
    filters = [random_filter(rng, rows) for _ in range(12)]
    # Every rule holds at 0.4, and each gives way at a threshold of its own above that.
    floors = [
        flagged(filtered(rows, where), 1, rng.choice([0.4, 0.5, 0.6, 0.7])) for where in filters
    ]
    rules = [
        {"id": f"r{number}", "require": f"tp >= {floors[number]}", "where": where}
        for number, where in enumerate(filters)
    ]
    policy = {
        "positive_class": 1,
        "threshold": {"minimize": "flag_rate", "among": "passing"},
        "rules": rules,
    }

    def statuses_at(threshold):
        caught = [flagged(filtered(rows, where), 1, threshold) for where in filters]
        return ["pass" if tp >= floor else "fail" for tp, floor in zip(caught, floors, strict=True)]

    scores = sorted({row["score"] for row in rows})
    for point in evalpolicy.sweep(policy, frame_of(rows), at=scores, limits=limits):
        assert [point.rules[rule["id"]] for rule in rules] == statuses_at(point.threshold)
    best = max(score for score in scores if "fail" not in statuses_at(score))
    result = evalpolicy.check(policy, frame_of(rows), limits=limits)
    assert result.passed
    assert (result.counts.tp, result.counts.fp) == (flagged(rows, 1, best), flagged(rows, 0, best))


def test_a_missing_number_is_refused_though_another_filter_only_lists_values_of_its_column():
    data = {"label": [1, 0, 1], "score": [0.9, 0.1, 0.9], "age": [18, 18, None]}
    listing = {"require": "rows >= 1", "where": {"age": [18]}}
    comparing = {"require": "rows >= 1", "where": {"age": {"at_least": 18}}}
    assert evalpolicy.check({"positive_class": 1, "rules": [listing]}, data).rules[0].value == 2
    with pytest.raises(evalpolicy.DataError, match="number to filter on: row 3"):
        evalpolicy.check({"positive_class": 1, "rules": [listing, comparing]}, data)
