"""How often each kind of bound is wrong, and how often a clearly good model passes.

    python benchmarks/simulate.py [SAMPLES [KIND ...]]

Every simulated test set is one group of a `per` rule, so one call of the gate judges them all. A
bound is wrong when the population's value lies beyond it. A model is clearly good when the limit
lies four standard errors on the safe side of its true value, and at least 5 / n away for the n rows
of the smaller class.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

import evalpolicy

POPULATION = 2_000_000
COSTS = {"false_negative": 10, "false_positive": 1}


@dataclass(frozen=True)
class World:
    rows: int
    prevalence: float
    separation: float
    spread: float = 1
    """Of the positives' scores."""
    hard: float = 0
    """The share of positives that look just like negatives."""
    drift: float = 0.3
    """How far the baseline's scores lie from the model's."""
    dropped: float = 0
    """The share of positives that only the baseline sees."""
    cluster: int = 1
    correlation: float = 0
    weights: float = 0
    """The spread of the logarithm of the weights."""

    def draw(self, rng, samples, rows):
        clusters, size = samples * rows // self.cluster, samples * rows
        label = np.repeat(rng.random(clusters) < self.prevalence, self.cluster)
        shared = np.repeat(rng.normal(size=clusters), self.cluster)
        noise = np.sqrt(self.correlation) * shared + np.sqrt(1 - self.correlation) * rng.normal(
            size=size
        )
        easy = label & np.repeat(rng.random(clusters) >= self.hard, self.cluster)
        weight = np.exp(self.weights * rng.normal(size=size))
        # Heavy rows are harder, which is when weights matter.
        score = (
            np.where(easy, self.separation + self.spread * noise - 0.3 * np.log(weight), noise)
            - self.separation / 2
        )
        old = score + self.drift * rng.normal(size=size)
        score = np.where(
            label & (rng.random(size) < self.dropped), noise - self.separation / 2, score
        )
        index = np.arange(size)
        return {
            "label": label,
            "score": score,
            "old": old,
            "w": weight,
            "c": index // self.cluster,
            "sample": index // rows,
        }


PLAIN = [
    World(rows, prevalence, separation, **extra)
    for rows, prevalence in [
        (20, 0.5),
        (100, 0.5),
        (300, 0.1),
        (1000, 0.03),
        (5000, 0.5),
        (5000, 0.01),
    ]
    for separation, extra in [(1.5, {}), (4.5, {}), (3, {"spread": 2}), (6, {"hard": 0.05})]
]
PAIRED = [
    World(rows, prevalence, separation, **extra)
    for rows, prevalence in [(20, 0.5), (114, 0.37), (1000, 0.05), (5000, 0.5)]
    for separation, extra in [(1.5, {"drift": 1}), (4, {}), (4, {"drift": 0, "dropped": 0.04})]
]
DESIGNED = [
    World(rows, 0.5, separation, **extra)
    for rows in (40, 200, 1000, 5000)
    for separation in (2, 4.5)
    for extra in [
        {"cluster": 5, "correlation": 0.3},
        {"cluster": 10, "correlation": 0.9},
        {"cluster": 20, "hard": 0.1},
        {"weights": 1},
    ]
]
KINDS = {
    "proportions": (PLAIN, ["recall", "fpr", "precision", "accuracy"]),
    "proportions, weighted or clustered": (DESIGNED, ["recall", "fpr", "precision"]),
    "other threshold metrics": (PLAIN, ["f1", "mcc", "kappa", "balanced_accuracy", "lift"]),
    "money": (PLAIN, ["cost_per_row", "savings"]),
    "gap and ratio": (PLAIN[::3], ["gap(recall)", "ratio(flag_rate)"]),
    "paired proportions": (PAIRED, ["recall - baseline", "fpr - baseline", "accuracy - baseline"]),
    "roc_auc": (PLAIN, ["roc_auc"]),
    "paired roc_auc": (PAIRED, ["roc_auc - baseline"]),
    "average_precision": (PLAIN, ["average_precision"]),
}
SLOW = {"gap and ratio", "average_precision"}
APPROXIMATE = {"roc_auc", "paired roc_auc", "average_precision"}


def _policy(world, rules):
    columns = {"baseline_score": "old"} | ({"cluster": "c"} if world.cluster > 1 else {})
    columns |= {"weight": "w"} if world.weights else {}
    classes = {"positive_class": 1, "negative_class": 0}
    return classes | {
        "columns": columns,
        "threshold": 0,
        "costs": COSTS,
        "rules": ["rows > 0", *rules],
    }


def _rule(measure, **options):
    metric, paired, _ = measure.partition(" - ")
    return {"require": f"{metric} >= baseline"} | options if paired else {"show": metric} | options


def _figures(found, measure):
    """Value, lower end and upper end; a paired measure's are differences from the baseline."""
    if found.value is None or found.interval is None:
        return [np.nan] * 3
    return np.array([found.value, *found.interval]) - (found.limit if " - " in measure else 0)


def _simulate(world, measures, samples, rng):
    """For each measure: its true value, and each sample's figures."""
    # Each end of a two-sided 90% interval is a one-sided 95% bound.
    sure = {"confidence": "90% two-sided"}
    population, data = world.draw(rng, 1, POPULATION), world.draw(rng, samples, world.rows)
    if "(" in measures[0]:
        for rows in (population, data):
            rows["g"] = np.arange(len(rows["score"])) % 3
            rows["score"] = rows["score"] - 0.4 * (rows["g"] == 0)
        truth = evalpolicy.check(
            _policy(world, [_rule(m, per="g") for m in measures]), population
        ).rules[1:]
        policy = evalpolicy.load_policy(
            _policy(world, [_rule(m, per="g", **sure) for m in measures])
        )
        sets = [{k: v[data["sample"] == n] for k, v in data.items()} for n in range(samples)]
        found = list(zip(*(evalpolicy.check(policy, rows).rules[1:] for rows in sets), strict=True))
    else:
        truth = evalpolicy.check(_policy(world, [_rule(m) for m in measures]), population).rules[1:]
        rules = evalpolicy.check(
            _policy(world, [_rule(m, per="sample", **sure) for m in measures]), data
        ).rules[1:]
        found = [rule.groups for rule in rules]
    for measure, true, results in zip(measures, truth, found, strict=True):
        value = true.value - (true.limit if " - " in measure else 0)
        yield measure, value, np.array([_figures(result, measure) for result in results])


def rates(kind, samples):
    """For each world and measure: how often the lower end is wrong, the upper end is, and a good
    model passes.
    """
    worlds, measures = KINDS[kind]
    samples = min(samples, 200) if kind in SLOW else samples
    for seed, world in enumerate(worlds):
        for measure, true, figures in _simulate(
            world, measures, samples, np.random.default_rng(seed)
        ):
            value, low, high = figures.T
            units = world.rows * min(world.prevalence, 1 - world.prevalence) / world.cluster
            room = max(
                4 * np.nanstd(value),
                5 / units * (10 * world.prevalence if measure == "cost_per_row" else 1),
            )
            lower_is_better = measure.startswith(("fpr", "cost", "gap"))
            passes = high <= true + room if lower_is_better else low >= true - room
            yield (
                world,
                measure,
                np.mean(low > true + 1e-9),
                np.mean(high < true - 1e-9),
                np.mean(passes),
            )


def main(samples=500, *kinds):
    print(
        "| bound | settings | wrong, mean | wrong, worst | good model passes, median | worst |\n|"
        + " --- |" * 6
    )
    for kind in kinds or KINDS:
        found = defaultdict(list)
        for world, measure, low, high, passes in rates(kind, samples):
            found["wrong"] += [low, high]
            found["passes"].append(passes)
            if max(low, high) > (0.08 if kind in APPROXIMATE else 0.05) + 0.015:
                print(f"over the limit: {measure} {low:.1%} {high:.1%} {world}", file=sys.stderr)
        wrong, passes = found["wrong"], found["passes"]
        cells = (
            f"{np.mean(wrong):.1%} | {max(wrong):.1%} | {np.median(passes):.0%} | {min(passes):.0%}"
        )
        print(f"| {kind} | {len(passes)} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *sys.argv[2:])
