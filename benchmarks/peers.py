"""The same jobs done with other tools. As a script, it is the peer of the command:

python benchmarks/peers.py PREDICTIONS [LABELS]
"""

import json
import sys

import numpy as np
import polars as pl

MISS, FALSE_ALARM = 20, 1


def scikit_learn(label, score, weight=None):
    """Cheapest threshold, AUC and average precision from one sweep."""
    from sklearn.metrics import confusion_matrix_at_thresholds

    _, fp, fn, tp, _ = confusion_matrix_at_thresholds(label, score, sample_weight=weight)
    gain = np.diff(tp, prepend=0) / tp[-1]
    return {
        "cost": float(min((MISS * fn + FALSE_ALARM * fp).min(), MISS * tp[-1])),
        "roc_auc": float(np.trapezoid(np.r_[0, tp] / tp[-1], np.r_[0, fp] / fp[-1])),
        "average_precision": float((gain * tp / (tp + fp)).sum()),
    }


def five_calls(label, score, threshold):
    """What people write in a training callback."""
    from sklearn import metrics

    metrics.roc_curve(label, score)
    flagged = score >= threshold
    return {
        "roc_auc": metrics.roc_auc_score(label, score),
        "average_precision": metrics.average_precision_score(label, score),
        "recall": metrics.recall_score(label, flagged),
        "precision": metrics.precision_score(label, flagged),
    }


def rapidstats(label, score):
    from rapidstats import metrics

    cells = metrics.confusion_matrix_at_thresholds(
        label, score, metrics=["fn", "fp"], strategy="cum_sum"
    )
    fn, fp = (cells.filter(metric=name)["value"] for name in ("fn", "fp"))
    return {
        "cost": (MISS * fn + FALSE_ALARM * fp).min(),
        "roc_auc": metrics.roc_auc(label, score),
        "average_precision": metrics.average_precision(label, score),
    }


def rapidstats_bootstrap(label, score):
    from rapidstats import Bootstrap

    return {
        "bound": Bootstrap(iterations=1000, confidence=0.9, seed=0).average_precision(label, score)[
            0
        ]
    }


def fairlearn(label, score, group):
    from fairlearn.metrics import MetricFrame, false_positive_rate, true_positive_rate

    metrics = {"gap(recall)": true_positive_rate, "gap(fpr)": false_positive_rate}
    frame = MetricFrame(
        metrics=metrics, y_true=label, y_pred=(score >= 0.5).astype(int), sensitive_features=group
    )
    return frame.difference().to_dict()


def _scan(path):
    return {"parquet": pl.scan_parquet, "csv": pl.scan_csv, "jsonl": pl.scan_ndjson}[
        path.rpartition(".")[2]
    ](path)


def main(predictions, labels=None):
    rows = (
        _scan(predictions)
        if labels is None
        else _scan(predictions).join(_scan(labels), on="id", validate="1:1")
    )
    frame = rows.select("label", "score").collect()
    print(json.dumps(scikit_learn(frame["label"].to_numpy(), frame["score"].to_numpy())))


if __name__ == "__main__":
    main(*sys.argv[1:])
