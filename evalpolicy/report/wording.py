"""Lines that every format words the same way. The callers escape them."""

from evalpolicy.result import Outcome
from evalpolicy.words import exact

WORST_FIRST = ("fail", "inconclusive", "waived", "pass", "shown", "skipped")


def threshold_line(outcome: Outcome) -> str:
    threshold = outcome.threshold
    if threshold.operator is None:
        return f"none: {threshold.how}"
    if threshold.value is None:
        return f"flag nothing: {threshold.how}"
    return f"{outcome.policy.columns.score} {threshold.operator} {exact(threshold.value)}: {threshold.how}"


def options_line(outcome: Outcome) -> str:
    """The options that bear on the verdict."""
    options = outcome.options
    numbers = {"--threshold": options.threshold, "--baseline-threshold": options.baseline_threshold}
    given = [f"{name} {exact(value)}" for name, value in numbers.items() if value is not None]
    return " ".join(given + [f"--as-of {options.as_of}"] * options.as_of_given)
