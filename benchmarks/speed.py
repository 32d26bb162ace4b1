"""evalpolicy beside the fastest peer on each job, with the answers compared.

Run it on an idle machine.

python benchmarks/speed.py [api] [small] [files] [groups] [rules] [bounds] [outlook] [reports] [paths]
[commands]
"""

import gzip
import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import peers
import polars as pl
from harness import (
    COMMAND,
    POLICY,
    assert_agree,
    best_time,
    command,
    duration,
    header,
    predictions,
    row,
    save_policy,
    with_groups,
)

import evalpolicy

LARGE = 10_000_000


def _ratio(job, ours, theirs, peer):
    row(job, duration(ours), peer, duration(theirs), f"{theirs / ours:.1f}x")


def _arrays(frame):
    return [column.to_numpy() for column in frame]


def api(_):
    header("`evalpolicy.check`", "time", "peer", "its time", "ratio")
    peers.scikit_learn(*_arrays(predictions(1000)))
    base, score = predictions(LARGE), pl.col("score")
    shapes = {
        "10 million rows, 5% positive": base,
        "50% positive": predictions(LARGE, 0.5),
        "32-bit scores": base.cast({"score": pl.Float32}),
        "scores tied at two decimals": base.with_columns(score.round(2)),
        "sorted by score": base.sort("score"),
        "weighted": base.with_columns(w=np.random.default_rng(2).random(LARGE)),
        "1 million rows": base.head(1_000_000),
        "1,000 rows": base.head(1000),
    }
    for name, frame in shapes.items():
        policy = evalpolicy.load_policy(
            POLICY | {"columns": {"weight": "w"} if "w" in frame else {}}
        )
        repeats = 1 if frame.height == LARGE else 5
        ours, result = best_time(partial(evalpolicy.check, policy, frame), repeats + 2)
        others = {"scikit-learn": peers.scikit_learn} | (
            {"rapidstats": peers.rapidstats} if frame is base else {}
        )
        for peer, job in others.items():
            theirs, answer = best_time(partial(job, *_arrays(frame)), repeats)
            assert_agree(result.metrics, answer)
            _ratio(name, ours, theirs, peer)


def small(_):
    header(
        "`evalpolicy.check` on 1,000 rows", "verdict", "time", "five calls of scikit-learn", "ratio"
    )
    label, score = _arrays(predictions(1000))
    fixed = {"positive_class": 1, "threshold": 0.5}
    policies = {
        "the cheapest threshold": POLICY,
        "a fixed threshold": fixed | {"rules": ["recall >= 0.5", "precision >= 0.1"]},
        "a fixed threshold that fails, with the nearest that passes": fixed
        | {"rules": ["recall >= 0.99"]},
        "`cheapest_passing`, where a rule moves the threshold": POLICY
        | {"threshold": "cheapest_passing", "rules": ["recall >= 0.99"]},
        "rules that no threshold meets, with the conflict": POLICY
        | {"rules": ["recall >= 0.99", "precision >= 0.5"]},
    }
    for name, policy in policies.items():
        check = partial(
            evalpolicy.check, evalpolicy.load_policy(policy), {"label": label, "score": score}
        )
        ours, result = best_time(check, 200)
        theirs, answer = best_time(
            partial(peers.five_calls, label, score, result.threshold.value), 200
        )
        assert_agree(result.metrics, answer)
        row(name, result.verdict, duration(ours), duration(theirs), f"{theirs / ours:.1f}x")


def _save(frame, path):
    getattr(
        frame,
        {".csv": "write_csv", ".parquet": "write_parquet", ".jsonl": "write_ndjson"}[path.suffix],
    )(path)
    return path


def _against_the_peer_script(job, folder, data, labels=None):
    """One row of the table. Both programs run as often, and must give the same answers."""
    policy, options, peer = POLICY, [], [sys.executable, peers.__file__, data]
    if labels:
        policy = POLICY | {"columns": {"id": "id"}}
        options = ["--labels", labels]
        peer.append(labels)
    check = [*COMMAND, "check", save_policy(folder, policy), data, *options]
    ours, memory, _ = command(*check)
    theirs, their_memory, answer = command(*peer)
    _, _, record = command(*check, "--format", "json", repeats=1)
    assert_agree(json.loads(record)["metrics"], json.loads(answer))
    row(
        job,
        duration(ours),
        f"{memory:,.0f} MB",
        duration(theirs),
        f"{their_memory:,.0f} MB",
        f"{theirs / ours:.1f}x",
    )


def files(folder):
    header("`evalpolicy check`", "time", "memory", "the peer script's time", "its memory", "ratio")
    base = predictions(LARGE)
    unused = [(pl.col("score") * n).round(3).alias(f"x{n}") for n in range(200)]
    wide = base.head(500_000).with_columns(unused)
    jobs = {
        "1,000 rows of CSV": (base.head(1000), "data.csv"),
        "10 million rows of Parquet": (base, "data.parquet"),
        "1 million rows of CSV": (base.head(1_000_000), "data.csv"),
        "10 million rows of CSV": (base, "data.csv"),
        "500,000 rows of CSV, 200 unused columns": (wide, "data.csv"),
        "10 million rows of JSON Lines": (base, "data.jsonl"),
    }
    for job, (frame, name) in jobs.items():
        _against_the_peer_script(job, folder, _save(frame, Path(folder, name)))

    keyed = base.with_columns(id="case-" + pl.int_range(LARGE).cast(pl.String))
    shuffled = keyed.sample(fraction=1, shuffle=True, seed=0)
    _against_the_peer_script(
        "10 million rows of Parquet, joined on text ids",
        folder,
        _save(keyed.drop("label"), Path(folder, "data.parquet")),
        _save(shuffled.drop("score"), Path(folder, "labels.parquet")),
    )


def groups(folder):
    header("groups", "time", "peer", "its time", "ratio")
    frame = with_groups(predictions(1_000_000), 20)
    policy = {
        "positive_class": 1,
        "threshold": 0.5,
        "rules": [{"require": f"gap({m}) <= 0.1", "per": "g"} for m in ("recall", "fpr")],
    }
    ours, result = best_time(partial(evalpolicy.check, policy, frame), 5)
    peers.fairlearn(*_arrays(frame.head(5000)))
    theirs, answer = best_time(partial(peers.fairlearn, *_arrays(frame)), 1)
    assert_agree({rule.measure: rule.value for rule in result.rules}, answer)
    _ratio("two `gap` rules, 1 million rows, 20 groups", ours, theirs, "Fairlearn")

    header("10 million rows", "API", "against plain", "command", "against plain")
    base = predictions(LARGE)
    few, many = with_groups(base, 20), with_groups(base, 10_000)
    recall = {"require": "recall >= 0.9", "per": "g"}
    jobs = {
        "plain `cheapest`": (few, POLICY["rules"]),
        "`cheapest_passing`, recall in 20 groups": (few, [recall]),
        "the same, where no threshold passes": (few, [recall, "precision >= 0.9"]),
        "recall in 10,000 groups": (many, [recall]),
        "fpr in 20 groups": (few, [{"require": "fpr <= 0.05", "per": "g"}]),
    }
    plain = None
    for name, (frame, rules) in jobs.items():
        policy = POLICY | {"rules": rules, "threshold": "cheapest_passing" if plain else "cheapest"}
        called, result = best_time(partial(evalpolicy.check, policy, frame), 2)
        assert result.passed == ("no threshold" not in name)
        ran = command(
            *COMMAND,
            "check",
            save_policy(folder, policy),
            _save(frame, Path(folder, "g.parquet")),
            repeats=2,
        )[0]
        plain = plain or (called, ran)
        row(
            name,
            duration(called),
            f"{called / plain[0]:.1f}x",
            duration(ran),
            f"{ran / plain[1]:.1f}x",
        )


def _one_rule_a_site(count):
    return [{"require": "recall >= 0.5", "where": {"g": f"site-{site}"}} for site in range(count)]


def rules(folder):
    header(
        "2 million rows of Parquet",
        "one `per` rule",
        "a filtered rule a site",
        "ratio",
        "the command's memory",
    )
    for count in (80, 400, 2000):
        data = _save(with_groups(predictions(2_000_000), count), Path(folder, "sites.parquet"))
        grouped = evalpolicy.load_policy(
            POLICY | {"rules": [{"require": "recall >= 0.5", "per": "g"}]}
        )
        filtered = POLICY | {"rules": _one_rule_a_site(count)}
        as_one, by_group = best_time(partial(evalpolicy.check, grouped, data))
        as_many, by_rule = best_time(
            partial(evalpolicy.check, evalpolicy.load_policy(filtered), data)
        )
        assert sorted(rule.value for rule in by_rule.rules) == sorted(
            group.value for group in by_group.rules[0].groups
        )
        memory = command(*COMMAND, "check", save_policy(folder, filtered), data, repeats=1)[1]
        row(
            f"{count:,} sites",
            duration(as_one),
            duration(as_many),
            f"{as_many / as_one:.1f}x",
            f"{memory:,.0f} MB",
        )

    header("10 million rows of Parquet", "time", "for each rule")
    rng = np.random.default_rng(4)
    columns = {
        f"g{number}": "v" + pl.Series(rng.integers(0, 20, LARGE)).cast(pl.String)
        for number in range(10)
    }
    data = _save(predictions(LARGE).with_columns(**columns), Path(folder, "columns.parquet"))
    for count in (1, 5, 10):
        policy = POLICY | {
            "rules": [{"require": "recall >= 0.5", "per": name} for name in list(columns)[:count]]
        }
        seconds = best_time(partial(evalpolicy.check, policy, data), 2)[0]
        row(f"`per` rules on {count} of its columns", duration(seconds), duration(seconds / count))


def bounds(_):
    header("bounds", "time", "peer", "its time", "ratio")
    frame = predictions(100_000)
    policy = {
        "positive_class": 1,
        "rules": [{"require": "average_precision >= 0.1", "confidence": "95%"}],
    }
    ours, result = best_time(partial(evalpolicy.check, policy, frame))
    theirs, answer = best_time(partial(peers.rapidstats_bootstrap, *_arrays(frame)), 1)
    assert_agree({"bound": result.rules[0].bound}, answer, 0.003)
    _ratio("average precision, 100,000 rows", ours, theirs, "rapidstats, 1,000 draws")


def outlook(_):
    header("the outlook", "`check`", "added", "share")
    frame = with_groups(predictions(LARGE), 20)
    by_group = {
        "threshold": "cheapest_passing",
        "rules": [{"require": "recall >= 0.9", "per": "g"}],
    }
    jobs = {
        "1,000 rows": (POLICY, frame.head(1000)),
        "10 million rows": (POLICY, frame),
        "the same, searched under recall in 20 groups": (POLICY | by_group, frame),
    }
    for name, (policy, data) in jobs.items():
        check = partial(evalpolicy.check, evalpolicy.load_policy(policy), data)
        checked = best_time(check)[0]
        added = min(best_time(check().work_out_outlook, 1)[0] for _ in range(3))
        row(name, duration(checked), duration(added), f"{added / checked:.0%}")


def reports(folder):
    header("10 million rows of Parquet", "time", "added", "size")
    check = [
        *COMMAND,
        "check",
        save_policy(folder, POLICY),
        _save(predictions(LARGE), Path(folder, "r.parquet")),
    ]
    plain = command(*check)[0]
    row("no report", duration(plain), "", "")
    for path in (Path(folder, "report.json"), Path(folder, "report.html")):
        seconds = command(*check, "--report", path)[0]
        added = f"{duration(max(seconds - plain, 0))} ({seconds / plain - 1:.0%})"
        row(
            f"`--report {path.name}`",
            duration(seconds),
            added,
            f"{path.stat().st_size / 1000:,.0f} kB",
        )


def _paths():
    fixed, sure = {"threshold": 0.5}, {"confidence": "95%"}
    old = {"columns": {"baseline_score": "old"}} | fixed
    return {
        "text labels": {"columns": {"label": "name"}, "positive_class": "fraud"},
        "unique text ids": {"columns": {"id": "id"}},
        "a miss costs its amount": {
            "costs": {"false_negative": {"column": "amount"}, "false_positive": 1}
        },
        "a failing fixed threshold, with its alternative": fixed
        | {"costs": None, "rules": ["precision >= 0.5"]},
        "100 rules": {
            "threshold": "cheapest_passing",
            "rules": [f"recall >= {n / 101}" for n in range(100)],
        },
        "brier, log_loss and ece": {"rules": ["brier < 1", "log_loss < 1", "ece < 1"]},
        "roc_auc in 20 groups": {"rules": [{"require": "auc > 0.8", "per": "g"}]},
        "a search under gap(fpr), every score a threshold": {
            "threshold": "cheapest_passing",
            "rules": [{"require": "gap(fpr) <= 0.1", "per": "g"}, "recall >= 0.99"],
        },
        "bounds on recall, f1 and roc_auc": fixed
        | {"rules": [{"require": f"{m} > 0.1"} | sure for m in ("recall", "f1", "auc")]},
        "a certified search under recall": {
            "threshold": "cheapest_passing",
            "rules": [{"require": "recall >= 0.5"} | sure],
        },
        "the same under precision": {
            "threshold": "cheapest_passing",
            "rules": [{"require": "precision >= 0.4"} | sure],
        },
        "a paired bound on roc_auc": old | {"rules": [{"require": "auc >= baseline"} | sure]},
        "a clustered bound": fixed
        | {"columns": {"cluster": "g"}, "rules": [{"require": "recall > 0.1"} | sure]},
    }


def paths(_):
    sizes = (1000, 1_000_000, LARGE)
    header("`evalpolicy.check` with", *(f"{size:,} rows" for size in sizes))
    frame = with_groups(predictions(LARGE), 20).with_columns(
        name=pl.when(pl.col("label") == 1).then(pl.lit("fraud")).otherwise(pl.lit("ok")),
        id="case-" + pl.int_range(LARGE).cast(pl.String),
        amount=(pl.int_range(LARGE) % 97).cast(pl.Float64),
        old=pl.col("score") + np.random.default_rng(3).normal(0, 0.2, LARGE),
    )
    for name, changes in _paths().items():
        policy = evalpolicy.load_policy(POLICY | changes)
        times = [
            best_time(
                partial(evalpolicy.check, policy, frame.head(size)), 1 if size == LARGE else 2
            )[0]
            for size in sizes
        ]
        row(name, *map(duration, times))


def commands(folder):
    sizes, times = (1000, 1_000_000, LARGE), {}
    policy, record, data = (
        save_policy(folder, POLICY),
        Path(folder, "record.json"),
        Path(folder, "c.parquet"),
    )
    arrow, zipped, quoted = (Path(folder, name) for name in ("c.arrow", "c.csv.gz", "quoted.csv"))
    pinnable, with_ids = Path(folder, "pinnable.json"), Path(folder, "ids.parquet")
    pinnable.write_text(json.dumps(POLICY | {"columns": {"id": "id"}}))
    for size in sizes:
        frame = predictions(size)
        frame.with_row_index("id").write_parquet(with_ids)
        frame.write_parquet(data)
        frame.write_ipc(arrow)
        zipped.write_bytes(gzip.compress(frame.write_csv().encode(), 1))
        frame.write_csv(
            quoted, separator=";", decimal_comma=True, quote_style="always", line_terminator="\r\n"
        )
        jobs = {
            "`check`, Arrow": ["check", policy, arrow],
            "`check`, gzipped CSV": ["check", policy, zipped],
            "`check`, quoted CSV with decimal commas": ["check", policy, quoted],
            "`check`, Markdown and a record": [
                "check",
                policy,
                data,
                "--format",
                "markdown",
                "--report",
                record,
            ],
            "`check --dask local`": ["check", policy, data, "--dask", "local"],
            "`verify`": ["verify", record, data],
            "`sweep`": ["sweep", policy, data],
            "`fingerprint`": ["fingerprint", pinnable, with_ids],
            "`init`": ["init", data, "--positive-class", "1"],
        }
        for name, arguments in jobs.items():
            times.setdefault(name, []).append(command(*COMMAND, *arguments, repeats=1)[0])
    header("one run, on Parquet unless named", *(f"{size:,} rows" for size in sizes))
    for name, seconds in times.items():
        row(name, *map(duration, seconds))


if __name__ == "__main__":
    sections = {
        section.__name__: section
        for section in (api, small, files, groups, rules, bounds, outlook, reports, paths, commands)
    }
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or sections:
            sections[chosen](scratch)
