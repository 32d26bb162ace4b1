"""One rule with a confidence, judged on made-up rows."""

import numpy as np

import evalpolicy


def judge(rule, data, confidence="95%", **settings):
    policy = {
        "positive_class": 1,
        "threshold": 0.5,
        "rules": [{"require": rule, "confidence": confidence}],
    }
    return evalpolicy.check(policy | settings, data).rules[0]


def matrix(tp, fp, fn, tn):
    counts = [tp, fp, fn, tn]
    return {
        "label": np.repeat([1, 0, 1, 0], counts),
        "score": np.repeat([0.9, 0.9, 0.1, 0.1], counts),
    }
