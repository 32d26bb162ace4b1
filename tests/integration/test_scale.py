"""One answer in memory, streamed, spilled to disk and on a real Dask cluster; and never one from
part of the rows.
"""

import gc
import os
import signal
import socket
import stat
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from distributed import Client, LocalCluster

import evalpolicy
from evalpolicy.limits import Limits

ROWS = 6000
COSTS = {"false_negative": {"column": "amount"}, "false_positive": 3}
SURE = {"confidence": "95%"}
POLICIES = {
    "search": {
        "columns": {"id": "id", "weight": "w", "baseline_score": "old"},
        "costs": COSTS,
        "prevalence": "5%",
        "threshold": "cheapest_passing",
        "baseline_threshold": 0.5,
        "rules": [
            {"require": "recall >= 0.8", "per": "g"},
            {"require": "gap(fpr) <= 0.1", "per": "g", "where": {"amount": {"above": 5}}},
            {"require": "roc_auc >= baseline", "per": "g"},
            "ece <= 0.9",
        ],
    },
    "bounds": {
        "columns": {"baseline_score": "old"},
        "threshold": 0.5,
        "rules": [
            {"require": r} | SURE
            for r in ("auc >= baseline", "recall >= baseline", "average_precision > 0.99")
        ],
    },
    "comparisons": {
        "costs": COSTS,
        "threshold": "cheapest_passing",
        "rules": [
            {"require": "ratio(fpr) <= 1.05", "per": "g", "against": "FR"},
            {"require": "z(flag_rate) <= 1", "per": "g", "skip_groups": "IT"},
        ],
    },
    "calibration": {
        "rules": [
            {"require": "calibration_slope >= 0.8", "per": "g"},
            {"require": "observed_to_expected <= 1.2", "per": "g"} | SURE,
            "binomial_p >= 0.01",
            "gini >= 0.5",
        ],
    },
    "clusters": {
        "columns": {"cluster": "c"},
        "threshold": 0.5,
        "rules": [{"require": "recall >= 0.5"} | SURE],
    },
}


def policy(name):
    return {"positive_class": 1} | POLICIES[name]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    label = rng.random(ROWS) < 0.2
    score = 1 / (1 + np.exp(1 - rng.normal(size=ROWS) - 2 * label))
    columns = {
        "id": np.arange(ROWS),
        "label": label,
        "score": score,
        "old": (score + rng.random(ROWS)) / 2,
    }
    columns |= {
        "w": rng.random(ROWS),
        "amount": rng.integers(1, 99, ROWS),
        "c": rng.integers(0, 900, ROWS),
    }
    return pl.DataFrame(columns | {"g": rng.choice(["DE", "FR", "IT"], ROWS)})


@pytest.fixture
def parts(frame, tmp_path):
    folder = tmp_path / "parts"
    folder.mkdir()
    for number, part in enumerate(frame.iter_slices(ROWS // 5)):
        (part.write_csv if number == 0 else part.write_parquet)(
            folder / f"{number}.{'parquet' if number else 'csv'}"
        )
    return folder


@pytest.fixture(scope="module")
def cluster():
    options = {
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
        "silence_logs": 50,
    }
    with LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=1, **options) as running:
        yield running


def figures(result):
    rules = [(r.value, r.limit, r.bound, *(g.value for g in r.groups)) for r in result.rules]
    numbers = [
        result.threshold.value,
        *result.metrics.values(),
        *(x for rule in rules for x in rule),
    ]
    return result.verdict, result.counts, [r.status for r in result.rules], np.array(numbers, float)


def assert_same(result, expected):
    assert figures(result)[:3] == figures(expected)[:3]
    np.testing.assert_allclose(figures(result)[3], figures(expected)[3], rtol=1e-11)


@pytest.mark.parametrize("name", POLICIES)
def test_streamed_equals_in_memory(name, frame, parts):
    expected = evalpolicy.check(policy(name), frame)
    limits = Limits(kept_bytes=60_000, batch_rows=500, hashes_at_once=2500, thresholds_at_once=2500)
    assert_same(evalpolicy.check(policy(name), parts, limits=limits), expected)
    frame.write_parquet(whole := parts.parent / "whole.parquet")
    assert_same(evalpolicy.check(policy(name), whole, limits=limits), expected)


@pytest.mark.parametrize("name", POLICIES)
def test_dask_equals_in_memory(name, frame, parts, cluster):
    assert_same(
        evalpolicy.check(policy(name), parts, dask=cluster.scheduler_address),
        evalpolicy.check(policy(name), frame),
    )


def test_dask_bounds_two_aucs_in_chunks(frame, parts, cluster):
    options = {
        "dask": cluster.scheduler_address,
        "limits": Limits(thresholds_at_once=700, sample_stride=3),
    }
    assert_same(
        evalpolicy.check(policy("bounds"), parts, **options),
        evalpolicy.check(policy("bounds"), frame),
    )


def test_dask_reads_a_reference(frame, parts, cluster):
    rules = [{"require": "psi <= 0.1", "per": "g"}, "recall >= reference", "auc >= reference"]
    stable = {"positive_class": 1, "threshold": 0.5, "rules": rules}
    judged = parts.parent / "judged.parquet"
    frame.with_columns(pl.col("score") ** 2).write_parquet(judged)
    options = {"dask": cluster.scheduler_address, "limits": Limits(quantile_buckets=64)}
    assert_same(
        evalpolicy.check(stable, judged, reference=parts, **options),
        evalpolicy.check(stable, judged, reference=frame),
    )
    with pytest.raises(evalpolicy.DataError, match="compared with itself"):
        evalpolicy.check(stable, parts, reference=parts, **options)


def test_dask_joins_and_checks_ids(frame, parts, cluster):
    options = {"dask": cluster.scheduler_address, "limits": Limits(join_bytes=200_000)}
    frame.drop("label").write_parquet(scores := parts.parent / "scores.parquet")
    frame.select("id", "label").reverse().write_csv(labels := parts.parent / "labels.csv")
    joined = evalpolicy.check(policy("search"), scores, labels=labels, **options)
    assert_same(joined, evalpolicy.check(policy("search"), frame))
    frame[7].write_parquet(parts / "again.parquet")
    with pytest.raises(evalpolicy.DataError, match=r"again\.parquet.*repeated id"):
        evalpolicy.check(policy("search"), parts, **options)


def test_killing_a_worker_in_mid_run_changes_nothing(frame, parts, cluster):
    with Client(cluster, set_as_default=False) as client:
        victims = list(client.run(os.getpid).values())[:1]

    def kill_one(done, total):
        while victims:
            os.kill(victims.pop(), signal.SIGKILL)

    result = evalpolicy.check(
        policy("search"), parts, dask=cluster.scheduler_address, progress=kill_one
    )
    assert not victims
    assert_same(result, evalpolicy.check(policy("search"), frame))


def test_dask_local_from_the_command(frame, parts, run, write):
    done = run(
        "check",
        write("p.yaml", yaml.dump(policy("clusters"))),
        parts,
        "--dask",
        "local",
        "--format",
        "json",
    )
    assert (done.code, done.json["counts"]) == (
        0,
        vars(evalpolicy.check(policy("clusters"), frame).counts),
    )


def test_an_unreachable_scheduler_is_named(parts):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(evalpolicy.DataError, match=address):
            evalpolicy.check(
                policy("clusters"), parts, dask=address, limits=Limits(connect_seconds=0.5)
            )


def test_data_in_memory_is_refused_on_dask(frame, cluster):
    with pytest.raises(evalpolicy.DataError, match="in memory"):
        evalpolicy.check(policy("clusters"), frame, dask=cluster.scheduler_address)


@pytest.fixture(params=["local", "dask"])
def where(request, cluster):
    return {"dask": cluster.scheduler_address} if request.param == "dask" else {}


def test_a_corrupt_part_is_named(parts, where):
    Path(parts, "3.parquet").write_bytes(Path(parts, "3.parquet").read_bytes()[:5000])
    with pytest.raises(evalpolicy.DataError, match=r"3\.parquet"):
        evalpolicy.check(policy("clusters"), parts, **where)


def test_a_part_that_changes_between_passes_is_named(frame, parts, where):
    def rewrite(done, total):
        if total:
            frame.head(ROWS // 5).write_parquet(parts / "2.parquet")

    with pytest.raises(evalpolicy.DataError, match=r"2\.parquet: the file changed"):
        evalpolicy.check(policy("clusters"), parts, progress=rewrite, **where)


@pytest.mark.parametrize("in_memory", [False, True])
def test_partitioned_rows_are_private_and_gone_with_the_check(in_memory, tmp_path, monkeypatch):
    """Data that came in memory stays there."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"label": rng.integers(0, 2, 4000), "score": rng.random(4000)})
    rows.write_parquet(path := tmp_path / "rows.parquet")
    seen = {}

    def note_files(done, total):
        seen.update({each: each.stat() for each in scratch.rglob("*")})

    gc.disable()
    try:
        result = evalpolicy.check(
            {"positive_class": 1, "threshold": {"maximize": "f1"}, "rules": ["flag_rate > 0.1"]},
            rows if in_memory else path,
            progress=note_files,
            limits=Limits(kept_bytes=0, batch_rows=1000, thresholds_at_once=500, sample_stride=7),
        )
        left = list(scratch.iterdir())
    finally:
        gc.enable()
    assert (result.counts.tp > 0, left, bool(seen)) == (True, [], not in_memory)
    assert all(found.st_mode & 0o077 == 0 for found in seen.values())
    file_bytes = sum(found.st_size for found in seen.values() if stat.S_ISREG(found.st_mode))
    assert file_bytes <= 2 * rows["score"].estimated_size()


def test_temporary_files_that_vanish_are_named(tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (tmp_path / "rows.csv").write_text("label,score\n1,0.9\n0,0.1\n")

    def clean(done, total):
        for path in scratch.glob("*/*"):
            path.unlink()

    with pytest.raises(
        evalpolicy.DataError, match=r"(?s)cannot read .* back from .*scratch.*TMPDIR"
    ):
        evalpolicy.check(
            {"positive_class": 1, "rules": ["roc_auc > 0.5"]},
            tmp_path / "rows.csv",
            progress=clean,
            limits=Limits(kept_bytes=0),
        )
