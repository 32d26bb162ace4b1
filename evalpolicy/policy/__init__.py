"""Policy files: YAML with positions, the rule grammar, the models, and inheritance."""

from evalpolicy.policy.grammar import Limit, Requirement
from evalpolicy.policy.keys.cases import PolicyTest
from evalpolicy.policy.keys.costs import Cost, Costs, MatrixCosts
from evalpolicy.policy.keys.filters import WHOLE, Condition, Filter, Slice, describe
from evalpolicy.policy.keys.grouping import Grouping
from evalpolicy.policy.keys.rule_options import Skip
from evalpolicy.policy.keys.thresholds import FixedThreshold, GroupThresholds, Search
from evalpolicy.policy.keys.waivers import Waiver
from evalpolicy.policy.loading import Reader, load_policy, read_policy, read_text
from evalpolicy.policy.measure import Measure
from evalpolicy.policy.model import Policy
from evalpolicy.policy.origin import PolicyFile
from evalpolicy.policy.rules import BEATS_CHANCE, Rule

__all__ = [
    "BEATS_CHANCE",
    "WHOLE",
    "Condition",
    "Cost",
    "Costs",
    "Filter",
    "FixedThreshold",
    "GroupThresholds",
    "Grouping",
    "Limit",
    "MatrixCosts",
    "Measure",
    "Policy",
    "PolicyFile",
    "PolicyTest",
    "Reader",
    "Requirement",
    "Rule",
    "Search",
    "Skip",
    "Slice",
    "Waiver",
    "describe",
    "load_policy",
    "read_policy",
    "read_text",
]
