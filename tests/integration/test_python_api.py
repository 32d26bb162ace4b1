"""The Python API."""

import inspect
import pickle
import re
import subprocess
import sys
from datetime import date
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import yaml
from support.paths import ROOT

import evalpolicy
from evalpolicy import DataError, GateFailure, PolicyError
from evalpolicy.result import Counts

CANCER, BIOPSIES = ROOT / "policies/cancer-screening.yaml", ROOT / "fixtures/breast-cancer.csv"
POLICY = {"positive_class": 1, "threshold": 0.5, "rules": ["recall >= 0.6"]}
ROWS = {"label": [1, 1, 1, 0, 0, 0], "score": [0.9, 0.7, 0.4, 0.6, 0.2, 0.1]}
KINDS_OF_DATA = {
    "text": lambda _: str(BIOPSIES),
    "paths": lambda _: [BIOPSIES],
    "polars": lambda frame: frame,
    "lazy": lambda frame: frame.lazy(),
    "pandas": lambda frame: pd.DataFrame(frame.to_dict(as_series=False)),
    "arrow": lambda frame: pa.table(frame.to_dict(as_series=False)),
    "lists": lambda frame: frame.to_dict(as_series=False),
    "arrays": lambda frame: {column.name: column.to_numpy() for column in frame},
}


@pytest.mark.parametrize("kind", KINDS_OF_DATA)
def test_every_kind_of_data(kind):
    result = evalpolicy.check(CANCER, KINDS_OF_DATA[kind](pl.read_csv(BIOPSIES)))
    assert (result.verdict, result.threshold.value, result.counts) == (
        "pass",
        0.09,
        Counts(42, 14, 0, 58),
    )
    assert result.metrics["cost"] == 14


@pytest.mark.parametrize(
    "load", [str, evalpolicy.load_policy, lambda path: yaml.safe_load(path.read_text())]
)
def test_every_kind_of_policy(load):
    assert evalpolicy.check(load(CANCER), BIOPSIES).threshold.value == 0.09


def test_the_result_is_what_the_command_prints(run, capsys):
    result = evalpolicy.check(CANCER, BIOPSIES, threshold=0.5, as_of=date(2030, 1, 2))
    assert capsys.readouterr() == ("", "")
    words = "check", CANCER, BIOPSIES, "--threshold", "0.5", "--as-of", "2030-01-02"
    assert str(result) == repr(result) == run(*words).out
    assert result.to_dict() == run(*words, "--format", "json").json
    assert (result.alternative.threshold, result.alternative.cost) == (0.09, 14)


def test_each_option_that_bears_on_the_result_is_a_keyword(run):
    options = {
        name.replace("-", "_") for name in re.findall(r"--([a-z-]+)", run("check", "--help").out)
    }
    assert options - set(inspect.signature(evalpolicy.check).parameters) == {
        "each",
        "records",
        "format",
        "report",
        "help",
    }


def test_a_pass_is_true_and_does_not_raise():
    result = evalpolicy.check(POLICY, ROWS)
    assert result.passed is True
    assert bool(result) is True
    result.raise_for_failure()


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [("recall >= 0.7", "fail"), ({"require": "recall >= 0.6", "confidence": 0.95}, "inconclusive")],
)
def test_anything_else_is_false_and_raises(rule, verdict):
    result = evalpolicy.check(POLICY | {"rules": [rule]}, ROWS)
    assert (result.verdict, result.passed, bool(result)) == (verdict, False, False)
    with pytest.raises(GateFailure, match=rf"(?s)^{verdict.upper()}.*caught 2 of 3"):
        result.raise_for_failure()


def test_labels_and_baseline_in_memory():
    policy = POLICY | {"columns": {"id": "id"}, "rules": ["recall >= baseline"]}
    result = evalpolicy.check(
        policy,
        {"id": [1, 2, 3], "score": [0.9, 0.4, 0.1]},
        labels={"id": [3, 2, 1], "label": [0, 1, 1]},
        baseline={"id": [2, 3, 1], "score": [0.35, 0.1, 0.8]},
        baseline_threshold=0.3,
    )
    assert (result.verdict, result.rules[0].value, result.rules[0].limit) == ("fail", 0.5, 1)


def test_tuning_rows_in_memory():
    policy = POLICY | {"threshold": {"maximize": "f1"}}
    result = evalpolicy.check(policy, ROWS, tune_on={"label": [1, 0], "score": [0.85, 0.75]})
    assert (result.threshold.value, result.threshold.source, result.counts) == (
        0.8,
        "tuned",
        Counts(1, 0, 2, 3),
    )


def test_a_32_bit_threshold_is_its_decimal():
    result = evalpolicy.check(
        {"positive_class": 1, "rules": ["recall >= 0.6"]}, ROWS, threshold=np.float32(0.4)
    )
    assert (result.threshold.value, result.counts.tp) == (0.4, 3)


@pytest.mark.parametrize("threshold", [float("nan"), float("inf"), True, "high", [0.5]])
def test_a_threshold_must_be_a_number(threshold):
    with pytest.raises(PolicyError, match="threshold"):
        evalpolicy.check(CANCER, BIOPSIES, threshold=threshold)


@pytest.mark.parametrize(
    "policy", [None, 3, "gone.yaml", {}, POLICY | {"rules": []}, POLICY | {"treshold": 1}]
)
def test_a_bad_policy_raises_policy_error(policy):
    with pytest.raises(PolicyError):
        evalpolicy.check(policy, ROWS)


@pytest.mark.parametrize(
    "data",
    [
        None,
        3,
        [],
        {},
        "gone.csv",
        np.zeros((3, 2)),
        ROWS | {"score": [0.5]},
        ROWS | {"score": [float("nan")] * 6},
    ],
)
def test_bad_data_raises_data_error(data):
    with pytest.raises(DataError):
        evalpolicy.check(POLICY, data)


def test_both_columns_of_predict_proba_get_a_hint():
    with pytest.raises(DataError, match=r"\[:, 1\]"):
        evalpolicy.check(POLICY, ROWS | {"score": np.full((6, 2), 0.5)})


def test_sweep():
    points = evalpolicy.sweep(POLICY, ROWS, at=[0.8, 0.4])
    assert [(point.counts, point.passed) for point in points] == [
        (Counts(1, 0, 2, 3), False),
        (Counts(3, 1, 0, 2), True),
    ]
    assert points[0].rules == {"recall >= 0.6": "fail"}


def test_a_result_survives_pickling():
    result = evalpolicy.check(CANCER, BIOPSIES)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_a_notebook_shows_the_report():
    assert "caught 42 of 42 malignant" in evalpolicy.check(CANCER, BIOPSIES)._repr_html_()


def test_a_notebook_falls_back_to_text_once_the_file_is_gone(write):
    result = evalpolicy.check(CANCER, write("d.csv", BIOPSIES.read_bytes()))
    Path("d.csv").unlink()
    assert result._repr_html_() is None


def test_a_late_record_does_not_hash_a_file_that_was_not_judged(write):
    result = evalpolicy.check(CANCER, write("d.csv", BIOPSIES.read_bytes()))
    write("d.csv", "other rows")
    assert result.to_dict()["inputs"][0]["sha256"] is None


def test_every_public_name_exists():
    assert all(getattr(evalpolicy, name) for name in evalpolicy.__all__)
    assert not hasattr(evalpolicy, "nope")


def test_a_plain_check_imports_nothing_heavy_and_no_feature_that_it_lacks():
    script = (
        f"import sys, evalpolicy; evalpolicy.check({str(CANCER)!r}, {str(BIOPSIES)!r}); "
        "print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {"vl_convert", "dask", "pandas", "scipy", "typer"} & set(loaded) == set()
    features = {
        "data.fingerprint",
        "data.partitioned",
        "data.quantiles",
        "data.validation.class_outputs",
        "engine.counting.clusters",
        "engine.probabilities",
        "io.dates.moments",
        "io.sources.delta",
        "io.sources.in_memory",
        "io.whole_rows",
    }
    modules = {f"evalpolicy.{name}" for name in features}
    assert all(map(find_spec, modules))
    assert modules & set(loaded) == set()


def test_a_policy_built_by_hand_is_refused():
    with pytest.raises(evalpolicy.PolicyError, match="load_policy"):
        evalpolicy.check(evalpolicy.Policy(positive_class="1"), {"label": [0, 1], "score": [0, 1]})


def test_score_bins_hold_equally_many_whole_scores():
    data = {"label": [0, 1] * 50, "score": list(range(100))}
    bins = evalpolicy.check({"positive_class": 1, "rules": ["auc > 0"]}, data).curves().scores
    assert [(b.low, b.high, b.positives + b.negatives) for b in bins] == [
        (n, n + 5, 5) for n in range(0, 100, 5)
    ]


def test_scipy_is_imported_only_for_a_bound():
    code = (
        "import sys, evalpolicy\n"
        "evalpolicy.check({'positive_class': 1, 'rules': ['auc > 0.5']}, {'label': [0, 1], "
        "'score': [0, 1]})\n"
        "sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
