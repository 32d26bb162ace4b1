"""Small policies for tests of how rows are read, and limits that make many batches of a few rows."""

from functools import partial

import evalpolicy
from evalpolicy.limits import Limits

FIXED = {"positive_class": 1, "threshold": 0.5}
BY_AMOUNT = FIXED | {
    "costs": {"false_negative": {"column": "amount"}, "false_positive": 1},
    "rules": ["cost <= 100"],
}
SMALL_BATCHES = Limits(chunk_bytes=400, batch_rows=5)
check_in_small_batches = partial(evalpolicy.check, limits=SMALL_BATCHES)
RECALL = FIXED | {"rules": ["recall >= 0.1"]}
