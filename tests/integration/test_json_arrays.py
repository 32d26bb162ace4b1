"""A JSON array gives one result, or one error, wherever its batches end."""

import json
import random

import pytest
from support.formats import POLICY, counts, same_as_frame, table

import evalpolicy
from evalpolicy import DataError
from evalpolicy.limits import Limits


@pytest.mark.parametrize("seed", range(12))
def test_a_json_array_gives_one_result_wherever_a_batch_ends(write, seed):
    rng = random.Random(seed)
    records = table(seed).to_dicts()
    for record in records:
        text = "".join(rng.choices('\\\\"",[]{} é日', k=rng.randrange(12)))
        record[text] = rng.choice([text, [text, {text: [1, 2]}]])
    text = json.dumps(records, indent=rng.choice([None, 9]), ensure_ascii=rng.random() < 0.5)
    limits = Limits(json_array_bytes=rng.choice([1, 2, 3, 7, 300]))
    same_as_frame(write("t.json", "\ufeff" + text), seed, limits=limits)


@pytest.mark.parametrize("batch_bytes", [1, 30, 1000])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[@,@,]", "not valid JSON at item 3"),
        ("[@,,@]", "not valid JSON at item 2"),
        ("[,@]", "not valid JSON at item 1"),
        ("[@,@ @]", "not valid JSON at item 2"),
        ("[@,@,", "not valid JSON at item 3"),
        ("[@,@", "not valid JSON at item 2"),
        ("[@,@][@,@]", "Extra data"),
        ("[@],[@]", "Extra data"),
        ("[@,@,@,3]", "no valid JSON object: item 4"),
        ("[ ]", "no rows"),
    ],
)
def test_json_arrays_that_are_refused_wherever_a_batch_ends(write, batch_bytes, text, words):
    with pytest.raises(DataError, match=words):
        counts(
            write("t.json", text.replace("@", '{"label": 1, "score": 0.9}')),
            limits=Limits(json_array_bytes=batch_bytes),
        )


def test_a_json_array_in_another_encoding(write):
    name = write("t.json", json.dumps(table().to_dicts(), ensure_ascii=False).encode("utf-16"))
    result = evalpolicy.check(POLICY, name, encoding="utf-16", limits=Limits(json_array_bytes=100))
    assert result.metrics == evalpolicy.check(POLICY, table()).metrics
