"""Advice names the keys and the files to edit."""

import pytest

import evalpolicy

MOVES_THE_BASELINE = "label,score,old\n1,0.9,0.9\n1,0.45,0.45\n1,0.1,0.1\n0,0.2,0.2\n0,0.15,0.15\n"
PARENT = (
    "positive_class: 1\ncolumns: {baseline_score: old}\nthreshold: 0.5\nrules: "
    "[recall > baseline]\n"
)


@pytest.mark.parametrize(
    ("policy", "options", "edit"),
    [
        (PARENT, {}, "threshold: 0.3 and baseline_threshold: 0.5"),
        (PARENT, {"baseline_threshold": 0.5}, "threshold: 0.3"),
        (PARENT + "baseline_threshold: 0.5", {}, "threshold: 0.3"),
        ("extends: org.yaml", {}, "threshold: 0.3 and baseline_threshold: 0.5 in org.yaml"),
        (
            "extends: team.yaml\nthreshold: 0.5",
            {"baseline_threshold": 0.5},
            "threshold: 0.3 in p.yaml and org.yaml",
        ),
    ],
)
def test_the_advice_names_every_key_and_file_to_edit(write, policy, options, edit):
    write("org.yaml", PARENT)
    write("team.yaml", "extends: org.yaml")
    result = evalpolicy.check(
        write("p.yaml", policy), write("d.csv", MOVES_THE_BASELINE), **options
    )
    assert result.advice == f"The rules hold at threshold 0.3. To use it, write {edit}"
