"""JSON Lines files that are read, and those that are refused."""

import pytest
from support.formats import counts
from support.policies import FIXED, RECALL, check_in_small_batches

import evalpolicy
from evalpolicy import DataError


def test_a_json_key_first_seen_late_is_read(write):
    write("t.jsonl", '{"score": 0.1}\n' * 150 + '{"score": 0.9, "Label": 1}\n')
    assert counts("t.jsonl", unlabelled="negative") == (1, 0, 0, 150)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"label": 0, "score": 0.9, "score": 0.1}', "two columns are named 'score'"),
        ('{"label": 0, "score": 0.', "no valid JSON object: line 2"),
        ('{"label": 0, "score": NaN}', "score: line 2"),
        ('{"label": 0}', "score: line 2"),
        ('{"label": [1], "score": 0.1}', "several values"),
        ('{"label": {"a": 1}, "score": 0.1}', "several values"),
        ("null", "no valid JSON object: line 2"),
    ],
)
def test_json_lines_that_are_refused(write, line, words):
    with pytest.raises(DataError, match=words):
        counts(write("t.jsonl", '{"label": 1, "score": 0.9}\n' + line), other_labels="negative")


def test_json_lines_that_start_with_a_comment_are_not_taken_for_csv(write):
    with pytest.raises(DataError, match="no valid JSON object: line 1"):
        counts(write("t.jsonl", '// scores\n{"label": 1, "score": 0.9}\n'))


def test_a_key_that_no_record_has_is_an_error_at_any_size(write):
    policy = FIXED | {"rules": [{"require": "recall >= 0.5", "per": "contry"}]}
    text = (
        '{"label": 1, "score": 0.9, "country": "DE"}\n{"label": 0, "score": 0.1, "country": "DE"}\n'
        * 50
    )
    with pytest.raises(DataError, match=r"(?s)no column 'contry'.*Did you mean 'country'"):
        check_in_small_batches(policy, write("d.jsonl", text))
    late = check_in_small_batches(
        policy, write("d.jsonl", text + '{"label": 1, "score": 0.9, "contry": "FR"}\n')
    )
    assert [(group.name, group.rows) for group in late.rules[0].groups] == [
        ("FR", 1),
        ("(missing)", 100),
    ]


@pytest.mark.parametrize("end", ["\n", "\n\n"], ids=["read by Polars", "read by record"])
def test_both_ways_to_read_json_lines_agree(write, end):
    policy = FIXED | {"columns": {"score": "o.p"}, "rules": ["recall >= 1"]}
    first = '{"label": 0, "o": {"p": 0.1}}\n'
    literal = write("a.jsonl", first + '{"label": 1, "o": {"p": 0.9}, "o.p": 0.1}' + end)
    assert evalpolicy.check(policy, literal).counts.fn == 1
    with pytest.raises(DataError, match="two columns"):
        evalpolicy.check(
            policy, write("b.jsonl", first + '{"label": 1, "o": {"p": 0.9}, "LABEL": 0}' + end)
        )
    row = '{"id": 1e16, "label": 1, "score": 0.9}'
    with pytest.raises(DataError, match="repeated id"):
        evalpolicy.check(
            RECALL | {"columns": {"id": "id"}}, [write("c.jsonl", row), write("d.jsonl", row + end)]
        )


@pytest.mark.parametrize(
    ("label", "expected"),
    [("1.0", 2), ('"1"', 2), ("true", 2), ("1.5", 1), ("18446744073709551617", 1)],
)
def test_a_label_after_a_whole_one_is_neither_rounded_nor_lost(write, label, expected):
    text = f'{{"label": 1, "score": 0.9}}\n{{"label": {label}, "score": 0.9}}\n'
    data = write("t.jsonl", text + '{"label": 0, "score": 0.1}\n')
    true_positives, *_ = counts(data, other_labels="negative")
    assert true_positives == expected
