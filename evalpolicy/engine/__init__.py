"""Rows and a policy to a result."""

from evalpolicy.engine.bench import Bench
from evalpolicy.engine.judge import judge
from evalpolicy.engine.sweep import curves, sweep

__all__ = ["Bench", "curves", "judge", "sweep"]
