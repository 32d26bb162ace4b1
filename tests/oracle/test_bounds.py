"""Confidence bounds against SciPy and the textbook formulas."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from scipy.stats import beta, binomtest, norm, t
from support.bounds import judge, matrix

import evalpolicy
from evalpolicy.data.dataset import Dataset
from evalpolicy.engine.delong import Placements
from evalpolicy.limits import Limits


@pytest.mark.parametrize(("caught", "missed"), [(42, 0), (0, 9), (41, 1), (700, 300), (1, 0)])
def test_proportions_equal_scipy(caught, missed):
    data, total = matrix(caught, 1, missed, 5), caught + missed
    assert judge("recall >= 0.5", data).bound == pytest.approx(
        binomtest(caught, total, alternative="greater").proportion_ci().low
    )
    assert judge("fnr <= 0.5", data).bound == pytest.approx(
        binomtest(missed, total, alternative="less").proportion_ci().high
    )
    assert judge("recall >= 0.5", data, "95% two-sided").interval == pytest.approx(
        tuple(binomtest(caught, total).proportion_ci())
    )


@pytest.mark.parametrize(("missed", "needed"), [(0, 299), (1, 473), (2, 628)])
def test_the_sample_needed_is_the_first_that_passes(missed, needed):
    short = judge("recall >= 0.99", matrix(needed - missed - 1, 0, missed, 5))
    assert (short.status, short.sample_needed) == ("inconclusive", needed)
    assert f"needs {needed}" in short.reason
    assert judge("recall >= 0.99", matrix(needed - missed, 0, missed, 5)).status == "pass"


def test_clusters_shrink_the_sample_beyond_korn_and_graubard():
    rng = np.random.default_rng(0)
    caught = rng.binomial(6, rng.beta(3, 1, 200))
    data = {
        "label": np.ones(1200),
        "score": (np.arange(6) < caught[:, None]).ravel() * 1.0,
        "c": np.arange(1200) // 6,
    }
    p = caught.sum() / 1200
    variance = np.var(caught / 6, ddof=1) / 200
    size = p * (1 - p) / variance * (t.ppf(0.05, 1199) / t.ppf(0.05, 199)) ** 2
    size *= (size / 1200) ** 0.12
    found = judge("recall >= 0.5", data, columns={"cluster": "c"}, negative_class=0)
    assert found.bound == pytest.approx(beta.ppf(0.05, p * size, (1 - p) * size + 1), abs=1e-4)


def test_unequal_weights_shrink_the_sample_beyond_korn_and_graubard():
    weight = np.tile([1.0, 1.0, 1.0, 20.0], 50)
    caught = np.arange(200) % 5 > 0
    share = np.average(caught, weights=weight)
    # Each weight has the same share caught, so Korn and Graubard's size is Kish's.
    kish = weight.sum() ** 2 / (weight**2).sum()
    size = kish * (kish / 200) ** 0.25
    data = {"label": np.ones(200), "score": caught * 1.0, "w": weight}
    found = judge("recall >= 0.5", data, columns={"weight": "w"}, negative_class=0)
    assert found.bound == pytest.approx(beta.ppf(0.05, share * size, (1 - share) * size + 1))


def test_a_paired_bound_rests_on_the_rows_where_the_models_disagree():
    data = matrix(90, 0, 10, 50)
    data["old"] = data["score"].copy()
    data["old"][:7], data["old"][90:92] = 0.1, 0.9
    found = judge("recall >= baseline - 0.05", data, columns={"baseline_score": "old"})
    gained, lost = binomtest(7, 100).proportion_ci().low, binomtest(2, 100).proportion_ci().high
    assert (found.status, found.bound) == ("pass", pytest.approx(0.85 + gained - lost))
    mirrored = judge("fnr <= baseline + 0.05", data, columns={"baseline_score": "old"})
    assert mirrored.bound == pytest.approx(1 - found.bound)


def two_models(seed):
    """Tied scores.

    The positives' are widely spread, which makes DeLong's the most cautious of the bounds on an
    AUC.
    """
    rng = np.random.default_rng(seed)
    label = rng.random(150) < 0.3
    score = (rng.normal(size=150) * np.where(label, 4, 1) + label).round(1)
    return {"label": label, "score": score, "old": rng.integers(0, 4, 150) + label}


def wins(label, scores):
    """For each positive and each negative: 1 if they are ranked rightly, and a half for a tie."""
    return (np.sign(scores[label, None] - scores[~label]) + 1) / 2


def delong_variance(pairs):
    return sum(pairs.mean(axis).var(ddof=1) / pairs.shape[1 - axis] for axis in (0, 1))


@pytest.mark.parametrize("seed", range(4))
def test_a_bound_on_an_auc_has_delongs_variance(seed):
    data = two_models(seed)
    pairs = wins(data["label"], data["score"])
    auc = pairs.mean()
    error_of_logit = np.sqrt(delong_variance(pairs)) / (auc * (1 - auc))
    expected = expit(logit(auc) - norm.ppf(0.95) * error_of_logit)
    assert judge("auc >= 0.1", data).bound == pytest.approx(expected, rel=1e-9)


def paired_bound(data):
    ours = wins(data["label"], data["score"])
    theirs = wins(data["label"], data["old"])
    positives = data["label"].sum()
    delong = t.ppf(0.95, positives - 1) * np.sqrt(delong_variance(ours - theirs))
    unseen = theirs.mean() * (1 - 0.05 ** (1 / positives))
    return ours.mean() - np.hypot(delong, unseen)


@pytest.mark.parametrize("seed", range(4))
def test_a_bound_on_two_aucs_has_delongs_variance_of_their_difference(seed):
    data = two_models(seed)
    found = judge("auc >= baseline - 0.5", data, columns={"baseline_score": "old"})
    assert found.bound == pytest.approx(paired_bound(data), rel=1e-9)


@pytest.mark.parametrize(
    ("at_once", "partitioned"), [(1000, True), (12, True), (2, True), (12, False)]
)
@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_that_bound_is_the_same_in_groups_and_from_chunks_on_disk(
    seed, swapped, at_once, partitioned, tmp_path, monkeypatch
):
    """At 12, only one model's curve is long. One file has its scores in 32 bits.

    Under Dask, the rows are not partitioned.
    """
    monkeypatch.setattr(Dataset, "can_be_partitioned", partitioned)
    data = two_models(seed)
    data["old"] = data["old"] / 10
    if swapped:
        data["score"], data["old"] = data["old"], data["score"]
    data["g"] = np.arange(150) // 7 % 3
    data["n"] = np.arange(150) % 2 + 1
    frame = pl.DataFrame(data)
    frame[:80].cast({"score": pl.Float32, "old": pl.Float32}).write_parquet(tmp_path / "a.parquet")
    frame[80:].write_parquet(tmp_path / "b.parquet")
    rule = {"require": "auc >= baseline - 0.5", "confidence": "95%"}
    policy = {
        "positive_class": True,
        "columns": {"baseline_score": "old", "count": "n"},
        "rules": [rule, *(rule | {"where": {"g": group}, "per": "g"} for group in range(3))],
    }
    limits = Limits(batch_rows=30, kept_bytes=0, sample_stride=1, thresholds_at_once=at_once)
    rules = evalpolicy.check(policy, tmp_path, limits=limits).rules
    rows = {name: column.repeat(data["n"]) for name, column in data.items()}
    of_groups = [
        {name: column[rows["g"] == group] for name, column in rows.items()} for group in range(3)
    ]
    expected = [paired_bound(each) for each in (rows, *of_groups)]
    assert [each.bound for each in rules] == pytest.approx(expected, rel=1e-9)


PAIRED_BY_CLASS = {"require": "auc >= baseline - 0.5", "confidence": "95%", "per": "class"}


def two_models_of_classes(*, decimals):
    """The classes' scores have other levels, so some ranges hold no positive of some class."""
    rng = np.random.default_rng(decimals)
    label = rng.choice(list("abc"), 240)
    data = {"label": label, "g": np.arange(240) % 2}
    for level, name in enumerate("abc"):
        for model in ("new", "old"):
            scores = rng.normal(size=240) * np.where(label == name, 2, 1) + (label == name)
            data[f"{model}_{name}"] = (scores + 3 * level).round(decimals)
    return data


def policy_of_classes(*rules):
    columns = {"scores": "new_{class}", "baseline_scores": "old_{class}"}
    return {"classes": list("abc"), "columns": columns, "rules": list(rules)}


@pytest.mark.parametrize(("decimals", "at_once"), [(1, 1000), (0, 9), (1, 30), (6, 50)])
def test_that_bound_is_the_same_for_each_class_against_the_rest(decimals, at_once, tmp_path):
    data = two_models_of_classes(decimals=decimals)
    pl.DataFrame(data).write_parquet(tmp_path / "rows.parquet")
    policy = policy_of_classes(PAIRED_BY_CLASS, PAIRED_BY_CLASS | {"where": {"g": 1}})
    limits = Limits(batch_rows=120, kept_bytes=0, sample_stride=1, thresholds_at_once=at_once)
    rules = evalpolicy.check(policy, tmp_path, limits=limits).rules
    for rule, rows in zip(rules, (data["g"] >= 0, data["g"] == 1), strict=True):
        expected = [
            paired_bound(
                {
                    "label": data["label"][rows] == name,
                    "score": data[f"new_{name}"][rows],
                    "old": data[f"old_{name}"][rows],
                }
            )
            for name in "abc"
        ]
        assert [group.bound for group in rule.groups] == pytest.approx(expected, rel=1e-9)


def test_that_bound_is_the_same_for_some_of_the_classes():
    data = two_models_of_classes(decimals=1)
    rule = {"require": "auc >= baseline - 0.5", "confidence": "95%", "class": ["b", "c"]}
    limits = Limits(sample_stride=1, thresholds_at_once=30)
    (found,) = evalpolicy.check(policy_of_classes(rule), data, limits=limits).rules
    expected = [
        paired_bound(
            {
                "label": data["label"] == name,
                "score": data[f"new_{name}"],
                "old": data[f"old_{name}"],
            }
        )
        for name in "bc"
    ]
    assert [group.bound for group in found.groups] == pytest.approx(expected, rel=1e-9)


def test_that_bound_holds_no_long_curve_whole(monkeypatch):
    entries = []
    along = Placements.along

    def noting(table):
        entries.append(len(table.index))
        return along(table)

    monkeypatch.setattr(Placements, "along", noting)
    limits = Limits(sample_stride=1, thresholds_at_once=40)
    data = two_models_of_classes(decimals=6)
    evalpolicy.check(policy_of_classes(PAIRED_BY_CLASS), data, limits=limits)
    assert max(entries) < 60
    assert sum(entries) > 2 * 240


@pytest.mark.parametrize(
    "columns", [{}, {"cluster": "c"}, {"weight": "w"}, {"cluster": "c", "weight": "w"}]
)
@pytest.mark.parametrize("rule", ["recall >= 0.6", "npv >= 0.6"])
def test_on_tuning_rows_a_proportion_counts_by_its_bound(rule, columns):
    rng = np.random.default_rng(1)
    label = rng.random(120) < 0.5
    tuning = {
        "label": label,
        "score": (rng.normal(size=120) + 1.5 * label).round(1),
        "w": rng.random(120) + 0.5,
    }
    tuning |= {"c": np.arange(120) // 3, "g": np.arange(120) % 2}
    policy = {
        "positive_class": 1,
        "columns": columns,
        "rules": [{"require": rule, "per": "g", "confidence": "90%"}],
    }
    scores = np.unique(tuning["score"])
    passing = [
        score for score in scores if evalpolicy.check(policy, tuning, threshold=score).passed
    ]
    search = {"threshold": {"minimize": "flag_rate", "among": "passing"}}
    judged = tuning | {"score": tuning["score"] + 1, "c": tuning["c"] + 100}
    chosen = evalpolicy.check(policy | search, judged, tune_on=tuning).threshold.value
    assert scores[scores >= chosen].min() == max(passing)
