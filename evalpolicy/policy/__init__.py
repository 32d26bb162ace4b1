"""Policy files: YAML with positions, the rule grammar, the models, and inheritance."""

from evalpolicy.policy.grammar import Limit, Measure, Requirement
from evalpolicy.policy.loading import Reader, load_policy, read_policy, read_text
from evalpolicy.policy.model import Policy, PolicyFile
from evalpolicy.policy.rules import BEATS_CHANCE, WHOLE, Condition, Filter, Rule, Slice, Waiver
from evalpolicy.policy.settings import Cost, Costs, PolicyTest, Search

__all__ = [
    "BEATS_CHANCE",
    "WHOLE",
    "Condition",
    "Cost",
    "Costs",
    "Filter",
    "Limit",
    "Measure",
    "Policy",
    "PolicyFile",
    "PolicyTest",
    "Reader",
    "Requirement",
    "Rule",
    "Search",
    "Slice",
    "Waiver",
    "load_policy",
    "read_policy",
    "read_text",
]
