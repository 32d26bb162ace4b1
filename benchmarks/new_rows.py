"""Whether a pass holds on new rows: the simulations of the certified search and of the outlook.

`simulate.py` runs them. Scores are normal in each class and group, so the true value of a metric at
any threshold is known exactly.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr

import evalpolicy

SAMPLES = 1000


@dataclass(frozen=True)
class World:
    """Negatives' scores are standard normal, and positives' lie `separation` above them."""

    rows: int
    prevalence: float = 0.3
    separation: float = 2.5
    hard: float = 0
    """The share of positives that look just like negatives."""
    flat: float = 0
    """The share of negatives that look just like positives, which flattens the precision curve."""
    groups: int = 1
    step: float = 0
    """Scores are rounded to multiples of this."""
    weights: float = 0
    """The spread of the logarithm of the weights."""

    def draw(self, rng):
        label = rng.random(self.rows) < self.prevalence
        swapped = rng.random(self.rows) < np.where(label, self.hard, self.flat)
        score = rng.normal(size=self.rows) + self.separation * (label != swapped)
        if self.step:
            score = np.round(score / self.step) * self.step
        return {
            "label": label.astype(int),
            "score": score,
            "g": rng.integers(self.groups, size=self.rows),
            "w": np.exp(self.weights * rng.normal(size=self.rows) - self.weights**2 / 2),
            "amount": rng.exponential(size=self.rows),
        }

    def truth(self, threshold, prevalence=None):
        """Each metric's value at a threshold in the population, and so in every group."""
        prevalence = prevalence or self.prevalence
        if threshold is None:
            threshold = np.inf
        elif self.step:
            threshold = (np.ceil(threshold / self.step - 1e-9) - 0.5) * self.step
        low = ndtr(-threshold)
        high = ndtr(self.separation - threshold)
        recall = self.hard * low + (1 - self.hard) * high
        fpr = self.flat * high + (1 - self.flat) * low
        flag_rate = prevalence * recall + (1 - prevalence) * fpr
        return {
            "recall": recall,
            "fpr": fpr,
            "flag_rate": flag_rate,
            "precision": prevalence * recall / flag_rate if flag_rate else 0,
            "misses": self.rows * prevalence * (1 - recall),
            "false_alarms": self.rows * (1 - prevalence) * fpr,
        }


@dataclass(frozen=True)
class Setting:
    """A world, and a policy for it."""

    world: World
    rules: tuple[str, ...]
    miss: float = 1
    """What a miss costs. A false alarm costs 1."""
    keys: dict = field(default_factory=dict)
    """Any other keys of the policy."""

    def policy(self, **rule_options):
        if self.world.groups > 1:
            rule_options["per"] = "g"
        policy = {
            "positive_class": 1,
            "costs": {"false_negative": self.miss, "false_positive": 1},
            "threshold": "cheapest_passing",
            "columns": {"weight": "w"} if self.world.weights else {},
            "rules": [{"require": rule} | rule_options for rule in self.rules],
        }
        return evalpolicy.load_policy(policy | self.keys)

    def truth(self, threshold):
        values = self.world.truth(threshold, self.keys.get("prevalence"))
        return values | {"cost": self.miss * values["misses"] + values["false_alarms"]}

    def breaks(self, threshold):
        """Whether some rule is truly broken at a threshold."""
        truth = self.truth(threshold)
        for metric, operator, limit in map(str.split, self.rules):
            margin = truth[metric] - float(limit)
            if (margin if operator == ">=" else -margin) < 0:
                return True
        return False

    def results(self, policy, samples, seed):
        """The gate's result on each of some test sets that have both classes."""
        rng = np.random.default_rng(seed)
        while samples:
            data = self.world.draw(rng)
            if 0 < data["label"].sum() < self.world.rows:
                samples -= 1
                yield evalpolicy.check(policy, data)


# With half of the negatives like positives, precision is under 0.4616 everywhere, and nearly that
# over most of the curve.
_FLAT = {"flat": 0.5, "separation": 4}
CERTIFIED = {
    "recall, 100 rows": Setting(World(100, 0.5), ("recall >= 0.8",)),
    "recall, 20,000 rows": Setting(World(20_000), ("recall >= 0.95",)),
    "recall in 10 groups": Setting(World(3000, groups=10), ("recall >= 0.85",)),
    "fpr, 2,000 rows": Setting(World(2000), ("fpr <= 0.05",), miss=50),
    "flag rate, 500 rows": Setting(World(500), ("flag_rate <= 0.3",), miss=50),
    "recall, tied scores": Setting(World(2000, step=0.25), ("recall >= 0.917",)),
    "recall and fpr, infeasible": Setting(World(2000), ("recall >= 0.9", "fpr <= 0.111")),
    "precision, 300 rows": Setting(World(300), ("precision >= 0.75",), miss=50),
    "precision, 5,000 rows": Setting(World(5000), ("precision >= 0.8",), miss=50),
    "precision in 4 groups": Setting(World(3000, groups=4), ("precision >= 0.75",), miss=50),
    "precision, flat, infeasible": Setting(World(3000, **_FLAT), ("precision >= 0.462",), miss=50),
    "precision, flat and tied": Setting(
        World(3000, step=0.5, **_FLAT), ("precision >= 0.462",), miss=50
    ),
    "recall and precision": Setting(World(1500), ("recall >= 0.85", "precision >= 0.7")),
}
GOOD_MODELS = [
    Setting(
        World(1500, prevalence, separation),
        (f"recall >= {recall}", f"precision >= {precision}"),
        miss=5,
    )
    for prevalence, separation, recall, precision in [
        (0.3, 2.5, 0.85, 0.72),
        (0.1, 3.2, 0.8, 0.7),
        (0.5, 2, 0.85, 0.74),
    ]
]

_CHEAPEST = {"threshold": "cheapest"}
_BY_AMOUNT = {"costs": {"false_negative": {"column": "amount", "times": 10}, "false_positive": 1}}
_LOOSE = ("recall >= 0.5",)
_KINDS = {
    "cheapest": Setting(World(0), ("recall >= 0.93",), 10, _CHEAPEST),
    "a near-perfect model": Setting(World(0, 0.37, 4), ("recall >= 0.98",), 100, _CHEAPEST),
    "hard cases": Setting(World(0, hard=0.05, separation=4), ("recall >= 0.95",), 5, _CHEAPEST),
    "a binding rule": Setting(World(0), ("recall >= 0.9",)),
    "two rules": Setting(World(0), ("recall >= 0.88", "precision >= 0.7"), 3),
    "3 groups": Setting(World(0, groups=3), ("recall >= 0.85",), 2),
    "weights": Setting(World(0, weights=0.7), ("recall >= 0.93",), 10, _CHEAPEST),
    "prevalence": Setting(World(0), ("recall >= 0.7",), 10, {"prevalence": 0.05}),
    "costs by row": Setting(World(0), ("recall >= 0.92",), 10, _CHEAPEST | _BY_AMOUNT),
}
OUTLOOK_SIZES = (100, 1000)


def _rate(events):
    return float(np.mean(list(events)))


def passes_wrongly(setting, samples, seed=0):
    """How often the certified search passes a threshold that breaks a rule, and how often it passes."""
    results = list(setting.results(setting.policy(confidence="95%"), samples, seed))
    wrong = _rate(result.passed and setting.breaks(result.threshold.value) for result in results)
    return wrong, _rate(result.passed for result in results)


def certified(samples):
    """Settings that come near the promise are run again, on four times as many fresh samples."""
    print("\n| certified search | test sets | passes | passes wrongly |\n|" + " --- |" * 4)
    for name, setting in CERTIFIED.items():
        used = samples
        wrong, passes = passes_wrongly(setting, used)
        if wrong > 0.03:
            used = 4 * samples
            wrong, passes = passes_wrongly(setting, used, seed=1)
        print(f"| {name} | {used:,} | {passes:.0%} | {wrong:.1%} |", flush=True)


def _passes_on_a_split(policy, data):
    half = len(data["label"]) // 2
    tuning = {name: column[:half] for name, column in data.items()}
    judged = {name: column[half:] for name, column in data.items()}
    return evalpolicy.check(policy, judged, tune_on=tuning).passed


def _mapie_finds_a_threshold(setting, data):
    """MAPIE's controller, with its defaults, on the scores as calibrated probabilities."""
    import warnings

    from mapie.risk_control import BinaryClassificationController

    world = setting.world
    odds = np.exp(world.separation * (data["score"] - world.separation / 2))
    probability = 1 - 1 / (1 + odds * world.prevalence / (1 - world.prevalence))
    controller = BinaryClassificationController(
        predict_function=lambda rows: np.column_stack([1 - rows[:, 0], rows[:, 0]]),
        risk=[rule.split()[0] for rule in setting.rules],
        target_level=[float(rule.split()[2]) for rule in setting.rules],
        confidence_level=0.95,
        best_predict_param_choice="recall",
    )
    with warnings.catch_warnings(action="ignore"):
        controller.calibrate(probability[:, None], data["label"])
    return len(controller.valid_predict_params) > 0


def power(samples):
    """How often each method passes a model that truly meets its rules."""
    print("\n| 1,500 rows | positives | certified search | half for `--tune-on` | MAPIE |")
    print("|" + " --- |" * 5)
    for setting in GOOD_MODELS:
        policy = setting.policy(confidence="95%")
        rng = np.random.default_rng(0)
        test_sets = [setting.world.draw(rng) for _ in range(samples // 4)]
        rates = [
            _rate(evalpolicy.check(policy, data).passed for data in test_sets),
            _rate(_passes_on_a_split(policy, data) for data in test_sets),
            _rate(_mapie_finds_a_threshold(setting, data) for data in test_sets),
        ]
        cells = " | ".join(f"{rate:.0%}" for rate in rates)
        print(
            f"| `{'`, `'.join(setting.rules)}` | {setting.world.prevalence:.0%} | {cells} |",
            flush=True,
        )


def outlook_rates(setting, samples, seed=0):
    """The median bias of the cost as seen and in the outlook, and how often a likely pass breaks."""
    seen, expected, misleads = [], [], []
    for result in setting.results(setting.policy(), samples, seed):
        threshold = result.threshold.value
        true_cost = setting.truth(threshold)["cost"]
        seen.append(result.metrics["cost"] / true_cost - 1)
        expected.append(result.outlook.metrics["cost"] / true_cost - 1)
        misleads.append(result.passed and result.outlook.likely and setting.breaks(threshold))
    return np.median(seen), np.median(expected), _rate(misleads)


def likely_far_from_the_limits(setting, samples):
    """How often the same model is marked likely under a rule that it meets with ease."""
    easy = replace(setting, rules=_LOOSE)
    return _rate(
        result.outlook.likely is True for result in easy.results(easy.policy(), samples, 0)
    )


def outlook(samples):
    """Each kind of policy, on a small and a larger test set."""
    print(
        "\n| outlook | rows | bias seen | bias of the outlook | likely, and breaks | far from the limit: likely |"
    )
    print("|" + " --- |" * 6)
    for rows in OUTLOOK_SIZES:
        for name, kind in _KINDS.items():
            setting = replace(kind, world=replace(kind.world, rows=rows))
            seen, expected, misleads = outlook_rates(setting, samples // 2)
            likely = likely_far_from_the_limits(setting, samples // 10)
            cells = f"{seen:+.0%} | {expected:+.0%} | {misleads:.1%} | {likely:.0%}"
            print(f"| {name} | {rows:,} | {cells} |", flush=True)


SIMULATIONS = {"certified": certified, "power": power, "outlook": outlook}
