"""After `same` or `stricter`, nothing passes the new policy and not the old: for families of
policies that rename columns, cap waivers, retire, and let children set keys.
"""

import itertools
import json
from collections import Counter

import polars as pl
import pytest

from evalpolicy import EvalPolicyError, PolicyError, check
from evalpolicy.policy import read_policy
from evalpolicy.review.changes import overall
from evalpolicy.review.diff import compare

FIXED = {"positive_class": 1, "threshold": 0.5}
LABELS = [1, 1, 1, 1, 0, 0]
GROUPINGS = {"even": list("fmfmfm"), "uneven": list("fffmfm"), "constant": list("ffffff")}
DATA = [
    pl.DataFrame({"label": LABELS, "score": [1, 1, 1, 0, 0, 0], "sex": sex, "gender": gender})
    for sex, gender in itertools.product(GROUPINGS.values(), repeat=2)
]


def rule(per, limit=0.5):
    return {"id": "fair", "require": f"recall >= {limit}", "per": per}


def family(*files):
    """The policy of the last of some files, each of which extends the one before."""
    texts = {"0.yaml": files[0]}
    for number, file in enumerate(files[1:], 1):
        texts[f"{number}.yaml"] = file | {"extends": f"{number - 1}.yaml"}
    return read_policy(list(texts)[-1], lambda path: json.dumps(texts[path]).encode())


def passes(files, data, **options):
    try:
        return check(family(*files), data, **options).passed
    except EvalPolicyError:
        return False


def assert_sound(families, cases_passed):
    """`cases_passed` gives the set of cases that a family passes."""
    judged = [(files, family(*files), cases_passed(files)) for files in families]
    seen = Counter()
    for (before, old, old_cases), (after, new, new_cases) in itertools.permutations(judged, 2):
        effect = overall(compare(old, new))
        seen[effect] += 1
        if new_cases - old_cases:
            seen["newly passing"] += 1
            assert effect in ("changed", "looser"), (before, after)
    assert seen["newly passing"]
    assert seen["stricter"]


def test_diff_is_sound_for_renames():
    # This keeps a rename in use wherever the other rule is stated.
    anchor = {"show": "rows", "per": "sex"}
    families = []
    for per, limit, rename, is_inherited in itertools.product(
        ["sex", "gender"], [0.5, 0.7], [{}, {"sex": "gender"}], [True, False]
    ):
        inherited = [anchor, rule(per, limit)] if is_inherited else [anchor]
        own = [] if is_inherited else [rule(per, limit)]
        files = [FIXED | {"rules": inherited}, {"rename": rename, "rules": own}]
        if is_inherited and rename and per == "gender":
            with pytest.raises(PolicyError, match="two columns"):
                family(*files)
        else:
            families.append(files)
    assert_sound(families, lambda files: {n for n, data in enumerate(DATA) if passes(files, data)})


def test_diff_is_sound_for_caps_retirement_and_what_children_may_set():
    waiver = {"rule": "fair", "until": "2027-06-01", "owner": "o", "reason": "r"}
    base = FIXED | {"rules": [rule("sex", 0.7)], "waivers": [waiver]}
    families = [
        [base | {"max_waiver_days": most, "retired": retired, "children_may_set": grants}]
        for most, retired, grants in itertools.product(
            [None, 30, 90], [None, "Gone."], [[], ["where"], ["where", "prevalence"]]
        )
    ]
    children = [{}, {"where": {"sex": "f"}}, {"prevalence": "10%"}]
    cases = list(itertools.product(children, ["2027-01-01", "2027-04-01", "2027-05-20"]))

    def cases_passed(files):
        return {
            number
            for number, (child, day) in enumerate(cases)
            if passes([*files, child], DATA[0], as_of=day)
        }

    assert_sound(families, cases_passed)
