"""A table gives one result however it is dealt over batches, files, formats and column types."""

import io
import json
import random
from datetime import UTC, datetime, time, timedelta, timezone
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import yaml

import evalpolicy
from evalpolicy import DataError
from evalpolicy.limits import Limits

FIXED = {"positive_class": 1, "threshold": 0.5}
BY_AMOUNT = FIXED | {"costs": {"false_negative": {"column": "amount"}, "false_positive": 1}, "rules": ["cost <= 100"]}
POLICY = BY_AMOUNT | {
    "columns": {"id": "id"},
    "rules": [{"require": "recall >= 0.5", "per": column} for column in ("seen", "rate", "new", "app")]
    + [{"require": "rows >= 1", "where": {"seen": "2026-01-01T00:00:00Z", "rate": [0.5, 0.00001]}}],
}
MOMENTS = [datetime(2026, 1, 1), datetime(2026, 1, 1, 9, 30, 0, 250000), datetime(2026, 1, 2)]
SMALL_BATCHES = Limits(chunk_bytes=400, batch_rows=5)
check_in_small_batches = partial(evalpolicy.check, limits=SMALL_BATCHES)


@pytest.fixture
def pin(run, write):
    """The `dataset` key that the command prints for a policy and some files."""

    def pin(policy, *files):
        done = run("fingerprint", write("pinned.yaml", json.dumps(policy)), *files)
        assert done.code == 0, done.err
        return yaml.load(done.out, yaml.BaseLoader)

    return pin


def random_rows(rng):
    return [
        {
            "id": f"r{number}",
            "label": number % 2,
            "score": rng.randrange(1, 100) / 100,
            "amount": rng.choice([12.0, 5000.0, 1250000.0, 1.125, 0.5]),
            "seen": MOMENTS[number % 3],
            "rate": rng.choice([0.5, 0.00001, 2.0]) if number > 3 else [0.5, 0.0, 0.0, 0.00001][number],
            "new": rng.random() < 0.5,
            "app": rng.choice(["4.1", "4.10", "5"]),
        }
        for number in range(40)
    ]


def as_csv(rng, rows, decimal_comma):
    def number(value, form):
        text = format(value, form)
        return text.translate(str.maketrans(".,", ",.")) if decimal_comma else text

    day = rng.choice([str, datetime.isoformat, lambda seen: f"{seen + timedelta(hours=2):%Y-%m-%dT%H:%M:%S.%f}+02:00"])
    rate = rng.choice(["", "" if decimal_comma else ".18e"])
    text = ";".join(rows[0]) + "\n"
    for row in rows:
        cells = row | {"score": number(row["score"], ""), "amount": number(row["amount"], ",").removesuffix(",0")}
        cells |= {"seen": day(row["seen"]), "rate": number(row["rate"], rate)}
        text += ";".join(map(str, cells.values())) + "\n"
    return text


def write_part(rng, name, rows, decimal_comma):
    kind = rng.choice(["csv", "csv", "jsonl", "json", "parquet", "arrow"])
    path = Path(f"{name}.{kind}")
    frame = pl.DataFrame(rows)
    if kind == "csv":
        path.write_text(as_csv(rng, rows, decimal_comma))
    elif kind == "jsonl":
        path.write_text("".join(json.dumps(row, default=str) + rng.choice(["\n"] * 9 + ["\n\n"]) for row in rows))
    elif kind == "json":
        path.write_text(json.dumps(rows, default=datetime.isoformat, indent=1))
    else:
        types = {
            "seen": pl.Datetime(rng.choice(["ms", "us", "ns"]), rng.choice([None, "Asia/Tokyo"])),
            "rate": rng.choice([pl.Float32, pl.Float64, pl.Decimal(12, 6)]),
            "amount": rng.choice([pl.Float32, pl.Float64, pl.Decimal(12, 3)]),
            "score": rng.choice([pl.Float16, pl.Float32, pl.Float64]),
            "new": rng.choice([pl.Boolean, pl.Int8, pl.String]),
            "app": rng.choice([pl.String, pl.Categorical]),
        }
        (frame.cast(types).write_parquet if kind == "parquet" else frame.cast(types).write_ipc)(path)
    return path


def figures(result):
    groups = [sorted((group.rows, group.numerator, group.status) for group in rule.groups) for rule in result.rules]
    return result.verdict, result.counts, result.metrics["cost"], [rule.value for rule in result.rules], groups


@pytest.mark.parametrize("seed", range(40))
def test_one_result_and_one_fingerprint_however_a_table_is_dealt(pin, seed):
    rng = random.Random(seed)
    rows = random_rows(rng)
    edges = [0, *sorted(rng.sample(range(1, len(rows)), rng.randrange(4))), len(rows)]
    decimal_comma = rng.random() < 0.5
    parts = [write_part(rng, n, rows[edges[n] : edges[n + 1]], decimal_comma) for n in range(len(edges) - 1)]
    result = evalpolicy.check(POLICY, parts, limits=SMALL_BATCHES)
    assert figures(result) == figures(evalpolicy.check(POLICY, pl.DataFrame(rows)))
    errors = [row for row in rows if row["label"] != (row["score"] >= 0.5)]
    assert result.metrics["cost"] == sum(row["amount"] if row["label"] else 1 for row in errors)
    assert [group.name for group in result.rules[0].groups] == ["2026-01-01", "2026-01-01 09:30:00.25", "2026-01-02"]
    # A check refuses rows whose fingerprint is not the pinned one.
    pinned = POLICY | pin(POLICY, *parts)
    for data in (parts, pl.DataFrame(rows)):
        assert figures(evalpolicy.check(pinned, data, limits=SMALL_BATCHES)) == figures(result)


def test_a_join_keeps_the_rows_of_every_batch():
    frame = pl.DataFrame(random_rows(random.Random(0)))
    joined = evalpolicy.check(
        POLICY, frame.select("id", "score"), labels=frame.drop("score").reverse(), limits=SMALL_BATCHES
    )
    assert joined.metrics["rows"] == 40
    assert figures(joined) == figures(evalpolicy.check(POLICY, frame))


# Numbers


def cost_of(write, *texts, **options):
    files = [write(f"{number}.csv", text) for number, text in enumerate(texts)]
    return evalpolicy.check(BY_AMOUNT, files, **options).metrics["cost"]


UNSURE = "label;score;amount\n1;0;5.000\n0;0;1\n"


@pytest.mark.parametrize(
    ("other", "cost"),
    [("label;score;amount\n1;0,9;1\n", 5000), ("label;score;amount\n1;0.9;1\n", 5), ("label,score,amount\n1,1,1\n", 5)],
)
def test_a_file_with_no_evidence_takes_that_of_the_others(write, other, cost):
    assert cost_of(write, UNSURE, other) == cost_of(write, other, UNSURE) == cost


@pytest.mark.parametrize(
    "others",
    [["label;score;amount\n1;0,9;1\n", "label;score;amount\n1;0.9;1\n"], ["label,score,amount\n1,0.9,1\n"]],
    ids=["they disagree", "another separator"],
)
def test_an_ambiguous_number_is_otherwise_refused(write, others):
    with pytest.raises(DataError, match=r"(?s)line 2 \('5.000'\).*decimal mark or their separator"):
        cost_of(write, UNSURE, *others)


def test_a_file_s_own_cells_come_before_those_of_others(write):
    assert cost_of(write, UNSURE + "0;0.25;1\n", "label;score;amount\n1;0,9;1\n") == 5


def test_the_tuning_rows_show_the_format_too(write):
    policy = BY_AMOUNT | {"threshold": "cheapest"}
    tuning = write("t.csv", "label;score;amount\n1;0,9;7\n0;0,1;7\n")
    assert evalpolicy.check(policy, write("d.csv", UNSURE), tune_on=tuning).metrics["cost"] == 5000


@pytest.mark.parametrize("far", ["0;0;1.250.000\n", "0;0,5;1\n"])
def test_evidence_counts_however_far_away(write, far):
    padding = "1;1;20\n" * 500
    assert cost_of(write, UNSURE + padding + far, limits=SMALL_BATCHES) // 1000 == 5
    assert cost_of(write, UNSURE.replace("\n", f"\n{far}{padding}", 1), limits=SMALL_BATCHES) // 1000 == 5


def test_a_stored_number_is_never_read_as_thousands(write):
    records = [{"label": 1, "score": "0,1", "amount": 1.234}, {"label": 0, "score": "0,2", "amount": "2,5"}]
    assert evalpolicy.check(BY_AMOUNT, write("d.json", json.dumps(records))).metrics["cost"] == 1.234


def test_percent_signs_and_whole_counts_are_looked_for_in_every_part(write):
    pl.DataFrame({"label": [1], "score": [12.0], "amount": [1]}).write_parquet("bare.parquet")
    percentages = write("a.csv", "label,score,amount\n1,90%,1\n0,10%,1\n")
    with pytest.raises(DataError, match=r"(?s)bare\.parquet.*percent sign"):
        evalpolicy.check(BY_AMOUNT, [percentages, "bare.parquet"])
    counted = FIXED | {"columns": {"count": "n"}, "rules": ["recall > 0"]}
    thousands = write("b.csv", "label,score,n\n1,0.1,1.000\n0,0.1,2.000\n")
    assert evalpolicy.check(counted, thousands).metrics["rows"] == 3
    with pytest.raises(DataError, match="could be in thousands"):
        evalpolicy.check(counted, [write("c.csv", "label,score,n\n1,0.9,50\n"), thousands])


def test_a_baseline_in_percent_says_nothing_of_the_model_s_scale(write):
    policy = {"positive_class": 1, "rules": ["auc >= baseline"]}
    data, baseline = write("d.csv", "label,score\n1,7\n0,-3\n"), write("b.csv", "score\n90%\n10%\n")
    assert evalpolicy.check(policy, data, baseline=baseline).passed


def test_a_totals_row_is_seen_wherever_a_batch_ends(write):
    text = "site,label,score\n" + "Lyon,1,0.9\nLyon,0,0.1\n" * 40 + "Total,1,40\n" + "\n" * 900
    policy = FIXED | {"rules": ["recall > 0"]}
    with pytest.raises(DataError, match=r"line 82 .* totals row"):
        check_in_small_batches(policy, write("d.csv", text))
    assert check_in_small_batches(policy, write("d.csv", text.replace("Lyon", "Total", 1))).metrics["rows"] == 81


# JSON keys


def test_a_key_that_no_record_has_is_an_error_at_any_size(write):
    policy = FIXED | {"rules": [{"require": "recall >= 0.5", "per": "contry"}]}
    text = '{"label": 1, "score": 0.9, "country": "DE"}\n{"label": 0, "score": 0.1, "country": "DE"}\n' * 50
    with pytest.raises(DataError, match=r"(?s)no column 'contry'.*Did you mean 'country'"):
        check_in_small_batches(policy, write("d.jsonl", text))
    late = check_in_small_batches(policy, write("d.jsonl", text + '{"label": 1, "score": 0.9, "contry": "FR"}\n'))
    assert [(group.name, group.rows) for group in late.rules[0].groups] == [("FR", 1), ("(missing)", 100)]


@pytest.mark.parametrize("end", ["\n", "\n\n"], ids=["read by Polars", "read by record"])
def test_both_ways_to_read_json_lines_agree(write, end):
    policy = FIXED | {"columns": {"score": "o.p"}, "rules": ["recall >= 1"]}
    first = '{"label": 0, "o": {"p": 0.1}}\n'
    literal = write("a.jsonl", first + '{"label": 1, "o": {"p": 0.9}, "o.p": 0.1}' + end)
    assert evalpolicy.check(policy, literal).counts.fn == 1
    with pytest.raises(DataError, match="two columns"):
        evalpolicy.check(policy, write("b.jsonl", first + '{"label": 1, "o": {"p": 0.9}, "LABEL": 0}' + end))
    row = '{"id": 1e16, "label": 1, "score": 0.9}'
    with pytest.raises(DataError, match="repeated id"):
        evalpolicy.check(RECALL | {"columns": {"id": "id"}}, [write("c.jsonl", row), write("d.jsonl", row + end)])


# Group values


def groups_of(data, **rule):
    policy = FIXED | {"negative_class": 0, "rules": [{"require": "rows >= 1", "per": "g"} | rule]}
    return {group.name: group.rows for group in evalpolicy.check(policy, data).rules[0].groups}


def csv_of(*values):
    return "label;score;g\n" + "".join(f"1;1;{value}\n" for value in values)


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        (["4.1", "4.10", "4.10", "4.100"], [1, 2, 1]),
        (["1", "1.00", "true", "1,0"], [4]),
        (["0.5", "0,5", ".5", "5.0e-01"], [4]),
        (["1E5", "100000", "007", "7"], [1, 1, 1, 1]),
        (["2026-01-01", "2026-01-01 00:00", "2025-12-31T19:00:00-05:00", "2026-01-01 00:00:00.000 UTC"], [4]),
        (["2026-01-01", "2026-01-01 00:00:00.000000001", "2026-13-01 00:00"], [1, 1, 1]),
        (["10:30", "10:30:00", "10:30:00.000"], [3]),
        (["P30D", "30 days", "30 days 00:00:00", "PT2592000S", "P30DT1S"], [4, 1]),
    ],
)
def test_which_values_are_one_group(write, values, sizes):
    assert list(groups_of(write("d.csv", csv_of(*values))).values()) == sizes


@pytest.mark.parametrize(
    ("values", "listed", "rows"),
    [
        (["4.1", "4.10", "4.10"], "4.1", 1),
        (["4.1", "4.10", "4.10"], "4.10", 2),
        (["0.1", "0.2"], "0.10", 1),
        (["0.10", "0.20"], "0.1", 1),
    ],
)
def test_a_filter_takes_its_own_spelling_or_the_only_one(write, values, listed, rows):
    data = write("d.csv", csv_of(*values))
    assert sum(groups_of(data, where={"g": listed}).values()) == rows
    assert evalpolicy.check(FIXED | {"where": {"g": listed}, "rules": ["rows >= 1"]}, data).metrics["rows"] == rows


def test_a_filter_that_lists_both_spellings_needs_both(write):
    policy = FIXED | {"rules": [{"require": "rows >= 1", "where": {"g": ["4.1", "4.10"]}}]}
    assert evalpolicy.check(policy, write("d.csv", csv_of("4.1"))).rules[0].reason == "no row matches g = 4.10"


def test_a_waiver_for_one_spelling_does_not_cover_the_other(write):
    waiver = {"rule": "r", "group": {"g": "4.10"}, "until": "2999-01-01", "owner": "us", "reason": "new"}
    policy = FIXED | {"rules": [{"id": "r", "require": "rows >= 9", "per": "g"}], "waivers": [waiver]}
    groups = evalpolicy.check(policy, write("d.csv", csv_of("4.1", "4.10"))).rules[0].groups
    assert {group.name: group.status for group in groups} == {"4.1": "fail", "4.10": "waived"}
    assert evalpolicy.check(policy, write("d.csv", csv_of("4.1"))).passed


def test_a_stored_number_has_no_spelling_of_its_own(write):
    pl.DataFrame({"label": [1], "score": [1], "g": [0.5]}).write_parquet("a.parquet")
    write("b.jsonl", '{"label": 1, "score": 1, "g": 0.5}\n')
    assert groups_of(["a.parquet", "b.jsonl", write("c.csv", csv_of("0.50", "0.50", "0.50"))]) == {"0.50": 5}


def test_a_workbook_s_number_4_1_is_not_its_text_4_10(write):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["label", "score", "g"], [1, 1, 4.1], [1, 1, "4.10"]]):
            sheet.write_row(number, 0, row)
    assert groups_of(write("d.xlsx", buffer.getvalue())) == {"4.1": 1, "4.10": 1}


def test_a_stored_4_1_is_not_the_version_4_10(write):
    pl.DataFrame({"label": [1], "score": [1], "g": [4.1]}).write_parquet("a.parquet")
    assert groups_of(["a.parquet", write("b.csv", csv_of("4.9", "4.10"))]) == {"4.1": 1, "4.10": 1, "4.9": 1}


@pytest.mark.parametrize("rule", [{"per": "g"}, {"where": {"g": [1.125, 1125]}}])
@pytest.mark.parametrize("rival", ["1.125", "1125"])
def test_a_value_that_could_be_either_of_two_others_is_refused(write, rule, rival):
    files = [write("a.csv", csv_of(rival)), write("b.csv", csv_of("1,125"))]
    with pytest.raises(DataError, match="'1,125' may or may not be the number"):
        evalpolicy.check(FIXED | {"rules": [{"require": "rows >= 1"} | rule]}, files)


def test_a_new_pin_sees_a_row_move_from_4_1_to_4_10(pin):
    policy = FIXED | {"columns": {"id": "id"}, "rules": [{"require": "recall >= 0.7", "where": {"g": "4.1"}}]}
    data = {"id": [1, 2, 3], "label": [1, 1, 0], "score": [0.9, 0.1, 0.1], "g": ["4.1"] * 3}
    pl.DataFrame(data).write_parquet("d.parquet")
    policy |= pin(policy, "d.parquet")
    assert evalpolicy.check(policy, data).verdict == "fail"
    with pytest.raises(DataError, match="not the dataset"):
        evalpolicy.check(policy, data | {"g": ["4.1", "4.10", "4.1"]})


def test_a_type_that_only_pandas_reads_is_named(write):
    pd.DataFrame({"label": [1], "score": [1], "g": pd.PeriodIndex(["2026-01"], freq="M")}).to_parquet("a.parquet")
    with pytest.raises(DataError, match=r"pandas\.period"):
        groups_of("a.parquet")


def test_typed_times_meet_their_text(write):
    pl.DataFrame({"label": [1], "score": [1], "g": [time(10, 30, 0, 500000)]}).write_parquet("a.parquet")
    assert groups_of(["a.parquet", write("b.csv", csv_of("10:30:00.500"))]) == {"10:30:00.5": 2}


def test_one_cluster_in_two_spellings_is_one():
    policy = FIXED | {"columns": {"cluster": "c"}, "rules": [{"require": "recall > 0", "confidence": "95%"}]}
    day = datetime(2026, 1, 1, tzinfo=UTC)

    def bound(clusters):
        return evalpolicy.check(policy, {"label": [1] * 4, "score": [1] * 4, "c": clusters}).rules[0].bound

    spelt = [str(day), str(day.astimezone(timezone(timedelta(hours=3)))), "7", "7.0"]
    assert bound(spelt) == bound(["a", "a", "b", "b"]) < bound(["a", "b", "c", "d"])


@pytest.mark.parametrize(
    ("where", "blamed"),
    [
        ({"site": "Lyon", "sex": "m"}, "site = Lyon and sex = m"),
        ({"site": "Lyon", "sex": "x"}, "sex = x"),
        ({"site": ["Lyon", "Oslo"], "sex": "f"}, "site = Oslo and sex = f"),
    ],
)
def test_an_empty_filter_is_blamed_on_what_is_absent(where, blamed):
    data = {"label": [1, 0], "score": [1, 0], "site": ["Lyon", "Oslo"], "sex": ["f", "m"]}
    result = evalpolicy.check(FIXED | {"rules": [{"require": "rows >= 1", "where": where}]}, data)
    assert result.rules[0].reason == f"no row matches {blamed}"


# Narrow scores


def test_a_16_bit_score_is_its_shortest_decimal():
    scores = np.array([0.1, 0.05], np.float16)
    assert float(scores[0]) < 0.1
    policy = {"positive_class": 1, "threshold": 0.1, "rules": ["recall >= 1"]}
    assert evalpolicy.check(policy, {"label": [1, 0], "score": scores}).passed


def test_so_is_a_32_bit_score_in_a_pandas_category():
    frame = pd.DataFrame({"label": [1, 0], "score": np.float32([0.7, 0.1])}).astype({"score": "category"})
    assert evalpolicy.check({"positive_class": 1, "threshold": 0.7, "rules": ["recall >= 1"]}, frame).passed


def ways_to_compare(scores, threshold, sign):
    views = [scores, scores.astype(np.float64), scores.astype(str).astype(np.float64)]
    return {tuple(sign * view >= sign * threshold) for view in views}


@pytest.mark.parametrize("kind", [np.float16, np.float32])
@pytest.mark.parametrize("seed", range(20))
def test_a_searched_threshold_flags_the_same_rows_however_they_are_compared(kind, seed):
    rng = np.random.default_rng(seed)
    sign = 1 if seed % 2 else -1

    def forest(trees):
        label = rng.random(300) < 0.4
        return {"label": label, "score": (sign * rng.binomial(trees, 0.4 + 0.1 * label) / trees).astype(kind)}

    policy = {"positive_class": 1, "threshold": {"maximize": "f1"}, "rules": ["recall > 0"]}
    policy["higher_score_means"] = "positive" if sign > 0 else "negative"
    data = forest([100, 5000][seed % 4 // 2])
    for result in (evalpolicy.check(policy, data), evalpolicy.check(policy, data, tune_on=forest(20))):
        (flagged,) = ways_to_compare(data["score"], result.threshold.value, sign)
        assert sum(flagged) == result.counts.tp + result.counts.fp


def test_a_threshold_between_neighbouring_floats():
    for kind in (np.float16, np.float32):
        for low in np.linspace(0.01, 3, 40).astype(kind):
            scores = np.array([np.nextafter(low, kind(9)), low])
            policy = {"positive_class": 1, "threshold": {"maximize": "f1"}, "rules": ["recall > 0"]}
            threshold = evalpolicy.check(policy, {"label": [1, 0], "score": scores}).threshold.value
            assert ways_to_compare(scores, threshold, 1) == {(True, False)}
            assert Fraction(threshold) > Fraction(float(low))


# Rows that should not be judged together


def export(seed, labels):
    rng = random.Random(seed)
    return "label,score,id\n" + "".join(f"{label},{rng.random()},{seed}-{n}\n" for n, label in enumerate(labels))


SHUFFLED = [int(random.Random(n).random() < 0.4) for n in range(200)]
RECALL = FIXED | {"rules": ["recall >= 0.1"]}


def test_two_models_exports_are_not_one_test_set(write):
    pl.read_csv(write("a.csv", export(1, SHUFFLED))).write_parquet("a.parquet")
    files = ["a.parquet", write("other.csv", export(2, SHUFFLED[::-1])), write("b.csv", export(3, SHUFFLED))]
    with pytest.raises(DataError, match=r"a\.parquet and b\.csv have the same 200 labels"):
        check_in_small_batches(RECALL, files)
    with pytest.raises(DataError, match="two models' exports"):
        check_in_small_batches(RECALL, files, baseline=files)
    assert check_in_small_batches(RECALL | {"columns": {"id": "id"}}, files).notes[0] == "Read 3 files as one table."


@pytest.mark.parametrize("labels", [sorted(SHUFFLED), SHUFFLED[:20] * 10, SHUFFLED[:25]])
def test_parts_that_are_sorted_dealt_in_turns_or_short_may_have_the_same_labels(write, labels):
    files = [write("a.csv", export(1, labels)), write("b.csv", export(2, labels))]
    assert evalpolicy.check(RECALL, files).metrics["rows"] == 2 * len(labels)


def test_tuning_rows_that_recur_are_refused_where_scores_tell_rows_apart():
    policy = RECALL | {"threshold": {"maximize": "f1"}}
    rows = pl.read_csv(export(1, SHUFFLED).encode())
    for tuning in (rows.head(199), rows.head(20), rows.with_columns(pl.col("score").round(6))):
        with pytest.raises(DataError, match=f"share {tuning.height} rows"):
            evalpolicy.check(policy, rows, tune_on=tuning)
    for tuning in (rows.tail(150).cast({"score": pl.Float32}), rows.tail(150).with_columns(pl.col("score").round(10))):
        with pytest.raises(DataError, match=r"share 1\d\d rows"):
            evalpolicy.check(policy, rows, tune_on=tuning)
    rounded = rows.with_columns(pl.col("score").round(1))
    unchecked = evalpolicy.check(policy, rounded.head(100), tune_on=rounded.tail(100))
    assert any("overlap was not checked" in note for note in unchecked.notes)
    checked = evalpolicy.check(policy | {"columns": {"id": "id"}}, rounded.head(100), tune_on=rounded.tail(100))
    assert not any("overlap" in note for note in checked.notes)


def test_a_baseline_that_is_the_model_itself_is_noted():
    policy = {"positive_class": 1, "columns": {"baseline_score": "old"}, "rules": ["auc >= baseline"]}
    data = {"label": [1, 0], "score": [0.9, 0.1]}
    assert "on every row" in evalpolicy.check(policy, data | {"old": np.float32([0.9, 0.1])}).notes[0]
    assert evalpolicy.check(policy, data | {"old": [0.9, 0.2]}).notes == ()


def test_pandas_indexes_in_different_orders_are_refused():
    frame = pd.DataFrame({"label": [1, 0, 1], "score": [0.9, 0.1, 0.8]})
    with pytest.raises(DataError, match="indexes of 'label' and 'score'"):
        evalpolicy.check(RECALL, {"label": frame["label"][::-1], "score": frame["score"]})
    with pytest.raises(DataError, match="indexes of the data and the baseline"):
        evalpolicy.check(RECALL, frame, baseline=frame[::-1])
    with pytest.raises(DataError, match="indexes of the data and the baseline"):
        evalpolicy.check(RECALL, dict(frame), baseline={"score": frame["score"].sort_values()})
    held_out = frame["label"].set_axis([7, 3, 5])
    assert evalpolicy.check(RECALL, {"label": held_out, "score": frame["score"]}).passed


# Cells


def test_an_error_that_would_cost_less_than_zero_stops_the_run():
    data = {"label": [1, 1, 0], "score": [0.9, 0.1, 0.1], "amount": [-20, -5000, -7]}
    with pytest.raises(DataError, match=r"(?s)2 rows with a false negative that would cost less.*times: -1"):
        evalpolicy.check(BY_AMOUNT, data)
    costs = {"false_negative": {"column": "amount", "times": -1}, "false_positive": 1}
    assert evalpolicy.check(BY_AMOUNT | {"costs": costs}, data).metrics["cost"] == 5000
    assert evalpolicy.check(BY_AMOUNT, data | {"amount": [20, 50, -7]}).metrics["cost"] == 50


def test_under_other_labels_none_is_missing_unless_it_is_named():
    data = {"label": ["1", "None", "0"], "score": [0.9, 0.1, 0.1]}
    policy = RECALL | {"other_labels": "negative"}
    with pytest.raises(DataError, match=r"missing label: row 2 \('None'\)"):
        evalpolicy.check(policy, data)
    assert evalpolicy.check(policy | {"negative_class": "None"}, data).metrics["negatives"] == 2
    assert evalpolicy.check(RECALL, data | {"label": ["1", "None", "None"]}).metrics["negatives"] == 2


@pytest.mark.parametrize("table", [dict, pl.DataFrame, lambda arrays: pd.DataFrame(arrays, copy=False)])
def test_charts_show_the_rows_that_were_judged(table):
    arrays = {"label": np.array([1, 1, 0, 0]), "score": np.array([0.9, 0.8, 0.2, 0.1]), "w": np.ones(4)}
    policy = RECALL | {"columns": {"weight": "w"}}
    expected = evalpolicy.check(policy, table(arrays), charts=True).curves()
    result = evalpolicy.check(policy, table(arrays))
    for array in arrays.values():
        array[0] = 0
    assert result.curves() == expected
