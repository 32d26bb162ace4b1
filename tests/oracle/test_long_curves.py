"""The short cuts that a curve of many chunks takes, against the same rows counted at once."""

from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import evalpolicy
from evalpolicy.arrays import count_up_to, distinct
from evalpolicy.data.dataset import Dataset
from evalpolicy.data.partitioned import PartitionedRows
from evalpolicy.engine.counting.partitioned_curve import PartitionedCurve
from evalpolicy.engine.search.scan import RuleScanner
from evalpolicy.io.raw import RawRows
from evalpolicy.limits import Limits

# The positives' scores fit in one chunk, and all the scores take several.
IN_CHUNKS = Limits(batch_rows=130, thresholds_at_once=150, sample_stride=1, unsorted_thresholds=0)
GAP = {"require": "gap(fpr) <= 0.12", "per": "g"}
WAIVER = {"rule": "floor", "until": "2999-01-01", "owner": "team", "reason": "test"}


def made_up(seed, rows=700):
    rng = np.random.default_rng(seed)
    label = rng.random(rows) < 0.15
    score = (1.5 * label + rng.normal(size=rows)).round(rng.choice([2, 6]))
    return {
        "label": label.astype(int),
        "score": score.astype(rng.choice([np.float32, np.float64])),
        "g": rng.choice(list("abc"), rows),
        "w": rng.integers(1, 9, rows) / 4,
    }


def policy_of(rules, **others):
    costs = {"false_negative": 3, "false_positive": 1}
    searched = {"positive_class": 1, "costs": costs, "threshold": "cheapest_passing"}
    return searched | {"rules": rules} | others


POLICIES = {
    "a floor": policy_of([GAP, "recall >= 0.95"]),
    "a window": policy_of([GAP, "recall >= 0.8", "fpr <= 0.45"]),
    "a conflict": policy_of(
        [{"require": "gap(fpr) < 0.0001", "per": "g"}, "recall >= 0.9", "fpr < 0.6"]
    ),
    "a rule that false alarms help": policy_of(["flag_rate >= 0.6", "precision >= 0.22"]),
    "weights": policy_of([GAP, "recall >= 0.95"], columns={"weight": "w"}),
    "a waiver": policy_of(
        [GAP, {"id": "floor", "require": "recall > 1"}], waivers=[WAIVER | {"limit": 0.9}]
    ),
    "certified": policy_of([{"require": "precision >= 0.45", "confidence": "90%"}]),
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", POLICIES)
def test_chunks_give_the_result_of_one(name, seed):
    at_once = evalpolicy.check(POLICIES[name], made_up(seed))
    in_chunks = evalpolicy.check(POLICIES[name], made_up(seed), limits=IN_CHUNKS)
    assert in_chunks.threshold == at_once.threshold
    assert (in_chunks.verdict, in_chunks.advice) == (at_once.verdict, at_once.advice)
    assert in_chunks.metrics == pytest.approx(at_once.metrics)
    assert in_chunks.outlook.metrics == pytest.approx(at_once.outlook.metrics)


def test_progress_along_a_partitioned_curve_rises_to_all_the_rows(monkeypatch):
    reported = []
    report_done = PartitionedRows.report_done
    along_the_curve = []

    def noting(rows, range_number):
        report_done(rows, range_number)
        along_the_curve.append(reported[-1])

    monkeypatch.setattr(PartitionedRows, "report_done", noting)
    evalpolicy.check(
        policy_of(["flag_rate >= 0.6"]),
        made_up(0),
        limits=IN_CHUNKS,
        progress=lambda done, total: reported.append(done),
    )
    first_walk = along_the_curve[: along_the_curve.index(700) + 1]
    assert len(first_walk) > 2
    assert first_walk == sorted(first_walk)


def test_chunks_in_which_a_rule_cannot_hold_are_not_scanned(monkeypatch):
    highest = []
    scan = RuleScanner.scan

    def noting_scan(scanner, chunk):
        highest.append(chunk.thresholds.ascending[-1])
        return scan(scanner, chunk)

    monkeypatch.setattr(RuleScanner, "scan", noting_scan)
    data = made_up(0)
    assert evalpolicy.check(POLICIES["a floor"], data, limits=IN_CHUNKS).passed
    assert max(highest) < data["score"].max()


@pytest.mark.parametrize("weighted", [False, True])
def test_rows_beyond_a_chunk_are_counted_in_their_groups(weighted):
    data = made_up(1)
    rules = [{"require": f"{name} > 0", "per": "g"} for name in ("roc_auc", "average_precision")]
    policy = {"positive_class": 1, "rules": rules, "columns": {"weight": "w"} if weighted else {}}
    limits = Limits(batch_rows=20, thresholds_at_once=30, sample_stride=1, unsorted_thresholds=0)
    result = evalpolicy.check(policy, data, limits=limits)
    for rule, metric in zip(result.rules, (roc_auc_score, average_precision_score), strict=True):
        expected = [
            metric(
                data["label"][own],
                data["score"][own],
                sample_weight=data["w"][own] if weighted else None,
            )
            for own in (data["g"] == group for group in "abc")
        ]
        assert sorted(group.value for group in rule.groups) == pytest.approx(sorted(expected))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("lowest", [-1, 0, 0.25])
def test_long_arrays_are_searched_as_numpy_does(lowest, dtype):
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(size=50_000).round(3), [-np.inf, np.inf, 0.0, -0.0]).astype(dtype)
    edges = distinct([values[values >= lowest]])
    np.testing.assert_array_equal(distinct([values]), np.unique(values))
    np.testing.assert_array_equal(count_up_to(edges, values), edges.searchsorted(values, "right"))


@pytest.mark.parametrize("pending_entries", [1, 10_000])
@pytest.mark.parametrize("label_of_highest", [0, 1])
def test_tied_positives_count_whether_or_not_repeats_were_dropped(
    label_of_highest, pending_entries
):
    data = made_up(2)
    data["score"] = data["score"].round(1)
    data["score"][0] = 9
    data["label"][0] = label_of_highest
    limits = Limits(batch_rows=50, pending_entries=pending_entries)
    metrics = evalpolicy.check(policy_of(["recall > 0"]), data, limits=limits).metrics
    assert metrics["roc_auc"] == pytest.approx(roc_auc_score(data["label"], data["score"]))
    assert metrics["average_precision"] == pytest.approx(
        average_precision_score(data["label"], data["score"])
    )


@pytest.mark.parametrize("limits", [Limits(), Limits(thresholds_at_once=30, sample_stride=1)])
@pytest.mark.parametrize("seed", range(3))
def test_a_groups_ranking_is_that_of_its_rows_alone(seed, limits):
    """A group's table has entries only at its own positives. That of all the rows has every one."""
    data = made_up(seed)
    names = [
        "ks",
        "gini",
        "recall_at_fpr(0.1)",
        "precision_at_recall(0.5)",
        "recall_at_precision(0.5)",
    ]
    rules = [{"require": f"{name} > 0"} for name in names]
    rules += [
        {"require": f"{name} > 0", "confidence": "95%"} for name in ("roc_auc", "average_precision")
    ]
    filtered = [rule | {"where": {"g": "a"}, "per": "g"} for rule in rules]
    together = evalpolicy.check({"positive_class": 1, "rules": filtered}, data, limits=limits)
    own_rows = {name: column[data["g"] == "a"] for name, column in data.items()}
    alone = evalpolicy.check({"positive_class": 1, "rules": rules}, own_rows)
    for ours, theirs in zip(together.rules, alone.rules, strict=True):
        assert (ours.value, ours.bound) == pytest.approx((theirs.value, theirs.bound))


def test_the_outlook_adds_a_batch_of_few_negatives_to_one_of_many():
    """Few scores are looked up by NumPy and many by Polars, whose integers differ in width."""
    policy = policy_of([{"require": "fpr <= 0.04", "per": "g"}])
    data = made_up(0, rows=2400)
    positives_first = np.argsort(-data["label"])
    data = {name: column[positives_first] for name, column in data.items()}
    outlook = evalpolicy.check(policy, data, limits=Limits(batch_rows=1200)).outlook
    assert outlook == evalpolicy.check(policy, data).outlook


@pytest.mark.parametrize("thresholds_at_once", [40_000, 230_000])
@pytest.mark.parametrize("miss", [0, 1])
def test_the_outlook_of_a_curve_that_is_longer_than_its_reach(thresholds_at_once, miss):
    """Where a miss costs nothing, the search flags nothing, which is a candidate of every chunk."""
    rng = np.random.default_rng(0)
    label = rng.random(900_000) < 0.5
    data = {"label": label, "score": 0.1 * label + rng.normal(size=len(label))}
    data["score"][np.argmin(label)] = 9
    policy = policy_of(["recall >= 0"], costs={"false_negative": miss, "false_positive": 1})
    in_chunks = evalpolicy.check(policy, data, limits=Limits(thresholds_at_once=thresholds_at_once))
    at_once = evalpolicy.check(policy, data)
    assert in_chunks.outlook.metrics == pytest.approx(at_once.outlook.metrics, rel=1e-12)


@pytest.mark.parametrize("name", POLICIES)
def test_chunks_of_rows_that_cannot_be_partitioned_give_the_result_of_one(name, monkeypatch):
    """As under Dask, whose workers keep nothing."""
    at_once = evalpolicy.check(POLICIES[name], made_up(0))
    monkeypatch.setattr(Dataset, "can_be_partitioned", False)
    in_chunks = evalpolicy.check(POLICIES[name], made_up(0), limits=IN_CHUNKS)
    assert (in_chunks.threshold, in_chunks.advice) == (at_once.threshold, at_once.advice)
    assert in_chunks.metrics == pytest.approx(at_once.metrics)


def passes_over(path, policy, limits, monkeypatch):
    passes = []
    for method in (RawRows.map, RawRows.map_reduce):
        monkeypatch.setattr(
            RawRows,
            method.__name__,
            lambda *args, method=method, **options: passes.append(1) or method(*args, **options),
        )
    evalpolicy.check(policy, path, limits=limits)
    monkeypatch.undo()
    return len(passes)


@pytest.mark.parametrize("name", ["a conflict", "a rule that false alarms help"])
def test_more_chunks_and_shares_of_ids_read_the_files_no_more_often(name, tmp_path, monkeypatch):
    path = tmp_path / "rows.parquet"
    pl.DataFrame(made_up(1)).with_row_index("id").write_parquet(path)
    policy = POLICIES[name] | {"columns": {"id": "id"}}
    few, many = (
        passes_over(
            path,
            policy,
            Limits(kept_bytes=0, sample_stride=1, thresholds_at_once=size, hashes_at_once=4 * size),
            monkeypatch,
        )
        for size in (60, 15)
    )
    assert few == many


def test_classes_that_take_turns_are_both_sampled():
    """Or the positives' curve would seem short, and be held whole."""
    rows = 20_000
    data = {"label": np.arange(rows) % 2, "score": np.random.default_rng(0).random(rows)}
    lengths = []
    count = PartitionedCurve._chunk

    def noting(curve, within):
        thresholds, table = count(curve, within)
        lengths.append(len(thresholds.ascending))
        return thresholds, table

    with patch.object(PartitionedCurve, "_chunk", noting):
        policy = {"positive_class": 1, "rules": ["roc_auc > 0.1"]}
        evalpolicy.check(policy, data, limits=Limits(thresholds_at_once=4000))
    assert sum(lengths) >= rows / 2 > max(lengths)


ONE_WAY = {
    "a ceiling": ["fpr <= 0.1"],
    "a floor that false alarms help": ["flag_rate >= 0.6"],
    "a narrow window": ["fpr <= 0.33", "flag_rate >= 0.3"],
    "flagging nothing": ["fpr <= 0"],
    "a conflict": ["fpr <= 0.1", "recall >= 0.95"],
    "never": ["specificity > 1"],
}


@pytest.mark.parametrize("threshold", ["cheapest", "cheapest_passing"])
@pytest.mark.parametrize("stride", [1, 9, 200])
@pytest.mark.parametrize("name", ONE_WAY)
def test_a_search_that_first_narrows_gives_the_same_result(name, stride, threshold):
    rules = [{"require": text, "per": "g"} for text in ONE_WAY[name]]
    policy = policy_of(rules, threshold=threshold)
    data = made_up(stride)
    limits = Limits(rows_scanned_whole=0, sample_stride=stride, unsorted_thresholds=0)
    narrowed = evalpolicy.check(policy, data, limits=limits)
    whole = evalpolicy.check(policy, data)
    assert (narrowed.threshold, narrowed.advice) == (whole.threshold, whole.advice)
    assert (narrowed.rules, narrowed.outlook) == (whole.rules, whole.outlook)


@pytest.mark.parametrize("options", [{}, {"per": "g"}])
@pytest.mark.parametrize("columns", [{}, {"count": "n"}])
@pytest.mark.parametrize("name", [name for name in ONE_WAY if name != "a ceiling"])
def test_a_search_that_narrows_by_the_edges_of_ranges_gives_the_same_result(name, columns, options):
    rules = [{"require": text} | options for text in [*ONE_WAY[name], "flag_rate >= 0"]]
    policy = policy_of(rules, threshold="cheapest_passing") | {"columns": columns}
    data = made_up(2)
    data["n"] = np.arange(len(data["label"])) % 3 + 1
    with patch.object(
        PartitionedCurve, "edges", autospec=True, side_effect=PartitionedCurve.edges
    ) as edges:
        narrowed = evalpolicy.check(policy, data, limits=IN_CHUNKS)
    assert edges.called
    whole = evalpolicy.check(policy, data)
    assert (narrowed.threshold, narrowed.advice) == (whole.threshold, whole.advice)
    assert (narrowed.counts, narrowed.rules) == (whole.counts, whole.rules)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("flagged", [1, 2, 75, 76, 299])
def test_a_search_of_every_score_states_a_threshold_that_flags_just_its_rows(flagged, dtype):
    scores = np.random.default_rng(flagged).random(300).astype(dtype)
    data = {"label": scores == scores.max(), "score": scores}
    policy = {
        "positive_class": True,
        "threshold": {"minimize": "fpr", "among": "passing"},
        "rules": [f"flag_rate >= {(flagged - 0.5) / 300}"],
    }
    for limits in (Limits(), IN_CHUNKS):
        stated = evalpolicy.check(policy, data, limits=limits).threshold.value
        assert (scores >= stated).sum() == flagged
