"""What the HTML report's charts draw, against pandas and against trying every threshold."""

import numpy as np
import pandas as pd
import pytest

import evalpolicy
from evalpolicy.chart_data import UnmetGroups
from evalpolicy.limits import Limits

STREAMED = Limits(batch_rows=97)


def rows_of(seed, size=600):
    random = np.random.default_rng(seed)
    label = random.integers(0, 2, size)
    return pd.DataFrame(
        {
            "label": label,
            "score": (1 / (1 + np.exp(-random.normal(2 * label - 1)))).round(4),
            "site": random.choice(list("abcd"), size),
            "w": random.integers(1, 5, size),
        }
    )


def curves_of(policy, rows, limits=STREAMED):
    policy = {"positive_class": 1, "threshold": 0.5} | policy
    return evalpolicy.check(policy, rows, limits=limits).curves()


def recalls_at(rows, threshold):
    positives = rows[rows["label"] == 1]
    return (positives["score"] >= threshold).groupby(positives["site"]).mean()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("rule", "limits"),
    [
        ({"require": "gap(recall) <= 0.1"}, STREAMED),
        ({"require": "ratio(recall) >= 0.95", "against": "b"}, STREAMED),
        ({"require": "gap(recall) <= 0.1"}, Limits(thresholds_at_once=300, sample_stride=4)),
    ],
)
def test_the_passing_ranges_hold_every_passing_score_and_no_other(rule, limits, sign):
    rows = rows_of(1)
    rows["score"] *= sign
    policy = {
        "positive_class": 1,
        "higher_score_means": "positive" if sign == 1 else "negative",
        "threshold": sign * 0.5,
        "rules": [rule | {"per": "site"}, "precision >= 0.6"],
    }
    passing = curves_of(policy, rows, limits).passing
    assert (passing.tried is None) == (limits == STREAMED)
    assert len(passing.ranges) > 1
    scores = rows["score"].unique().tolist()
    ends = [end for pair in passing.ranges for end in pair]
    passes = {
        point.threshold: point.passed for point in evalpolicy.sweep(policy, rows, at=scores + ends)
    }
    assert all(passes[end] for end in ends)
    first, last = passing.tried or (-1, 1)
    for score in scores:
        if any(low <= score <= high for low, high in passing.ranges):
            assert passes[score]
        elif passes[score] and first < score < last:
            # A range ends at a short number, which flags the same rows as this score.
            nearest = min(
                ends, key=lambda end: abs(end - score) if sign * end < sign * score else 9
            )
            assert not any(sign * nearest <= sign * other < sign * score for other in scores)


@pytest.mark.parametrize("against", [{}, {"against": "b"}])
def test_the_worst_group_at_each_threshold(against):
    rows = rows_of(2)
    requirement = "ratio(recall) >= 0.9537" if against else "recall >= 0.9537"
    rule = {"id": "r", "require": requirement, "per": "site"} | against
    curves = curves_of({"rules": [rule]}, rows)
    named = 0
    for point, unmet in list(zip(curves.points, curves.unmet_groups["r"], strict=True))[20::3]:
        values = recalls_at(rows, point.threshold)
        if against:
            values /= values["b"]
        failing = values[values < 0.9537]
        if failing.empty:
            assert unmet is None
        else:
            assert unmet == UnmetGroups(failing.idxmin(), others=len(failing) - 1)
            named += 1
    assert named > 5


@pytest.mark.parametrize(
    ("stretch", "spacing"),
    [
        (lambda score: score, "even"),
        (lambda score: score**20, "log-odds"),
        (lambda score: np.exp(30 * score), "short tails"),
        (lambda score: 0 * score + 1, "even"),
        (lambda score: score.round(), "even"),
    ],
)
@pytest.mark.parametrize("means", ["positive", "negative"])
def test_the_histogram_counts_each_class(stretch, spacing, means):
    rows = rows_of(3)
    rows["score"] = stretch(rows["score"])
    curves = curves_of({"higher_score_means": means, "rules": ["auc >= 0.5"]}, rows)
    edges = np.array([curves.scores[0].low, *(each.high for each in curves.scores)])
    assert (np.diff(edges) > 0).all()
    if means == "positive":
        assert curves.score_spacing == spacing
    if rows["score"].max() <= 1:
        assert 0 <= edges[0] < edges[-1] <= 1
    # A bin holds the edge from which its scores are flagged.
    sign = 1 if means == "positive" else -1
    for label, field in ((1, "positives"), (0, "negatives")):
        scores = rows["score"][rows["label"] == label]
        expected, _ = np.histogram(sign * scores, sign * edges[::sign])
        assert [getattr(each, field) for each in curves.scores] == list(expected[::sign])


@pytest.mark.parametrize("role", ["weight", "count"])
def test_observed_against_predicted_follows_weights_and_filters(role):
    rows = rows_of(4)
    shown = {"show": "log_loss", "per": "site", "where": {"site": ["a", "c", "d"]}}
    policy = {"columns": {role: "w"}, "rules": ["auc >= 0.5", shown]}
    (calibration,) = curves_of(policy, rows).calibration_by_group
    assert calibration.names == ("a", "c", "d")
    for site, found in zip(calibration.names, calibration.bins, strict=True):
        group = rows[rows["site"] == site]
        assert found.rows == (group["w"].sum() if role == "count" else len(group))
        assert found.probability == pytest.approx(np.average(group["score"], weights=group["w"]))
        assert found.observed == pytest.approx(np.average(group["label"], weights=group["w"]))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "rules",
    [
        ["precision >= 0.35"],
        ["recall >= 0.4", "fpr <= 0.3"],
        [{"require": "precision >= 0.3", "per": "site"}, "f1 >= 0.3"],
        ["recall > 1"],
    ],
)
def test_the_passing_ranges_where_most_scores_need_no_trying(rules, seed):
    """No false alarm helps these rules, so the ranges are whole though the scores are too many."""
    rows = rows_of(seed, size=900)
    rows = rows[(rows["label"] == 0) | (rows.index % 5 == 0)]
    rows = rows.astype({"score": [np.float64, np.float32][seed % 2]})
    policy = {"positive_class": 1, "threshold": 0.5, "rules": rules}
    limits = Limits(batch_rows=97, thresholds_at_once=300, sample_stride=32)
    passing = curves_of(policy, rows, limits).passing
    assert passing.tried is None
    scores = [float(str(score)) for score in np.unique(rows["score"])]
    passes = {point.threshold: point.passed for point in evalpolicy.sweep(policy, rows, at=scores)}
    # A range ends at a short number, which flags the same rows as the first score at or above it.
    shaded = np.zeros(len(scores), bool)
    for low, high in np.searchsorted(scores, np.reshape(passing.ranges, (-1, 2))):
        shaded[low : high + 1] = True
    assert shaded.tolist() == [passes[score] for score in scores]
