"""Files or frames to checked rows with fixed column names."""

from evalpolicy.data.files import Source
from evalpolicy.data.fingerprint import check_fingerprint, fingerprint
from evalpolicy.data.identity import check_disjoint
from evalpolicy.data.loading import Inputs, load_rows
from evalpolicy.data.numbers import as_score, widen
from evalpolicy.data.rows import Rows
from evalpolicy.data.runner import Progress, Runner

__all__ = [
    "Inputs",
    "Progress",
    "Rows",
    "Runner",
    "Source",
    "as_score",
    "check_disjoint",
    "check_fingerprint",
    "fingerprint",
    "load_rows",
    "widen",
]
