"""The reader of delimited text against Python's csv module."""

import csv
import io
import random

import pytest
from support.delimited import rows

from evalpolicy import DataError


def random_table(rng, separator):
    names, text = rng.sample(["label", "score", "x", "y"], 4), io.StringIO()
    writer = csv.writer(
        text, delimiter=separator, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    )
    writer.writerow(names)
    for _ in range(rng.randint(1, 6)):
        cells = {
            name: "".join(rng.choices(f'xé "\n{separator}', k=rng.randrange(5))) for name in "xy"
        }
        writer.writerow(
            map(
                (cells | {"label": rng.choice("ab"), "score": rng.randrange(1, 99) / 100}).get,
                names,
            )
        )
    return names, text.getvalue()


@pytest.mark.parametrize("seed", range(6))
def test_an_accepted_table_has_the_rows_that_the_csv_module_finds(seed):
    rng = random.Random(seed)
    accepted = 0
    for _ in range(100):
        separator, damaged = rng.choice(",;\t|"), rng.random() < 0.7
        names, text = random_table(rng, separator)
        if damaged:
            at = rng.randrange(text.index("\n") + 1, len(text))
            text = (
                text[:at]
                + rng.choice(['"', '""', separator, "\n", " ", ""])
                + text[at + rng.randrange(2) :]
            )
        try:
            found = rows(text)
        except DataError:
            found = None
        if found is None or any(row[2] is None for row in found):
            assert damaged, text
            continue
        parsed = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        body = [
            dict(zip(names, row, strict=False))
            for row in parsed
            if "".join(row).strip(f' "\n{separator}')
        ][1:]
        assert [row[1:] for row in found] == [
            (row["label"].strip(), float(row["score"].replace(",", "."))) for row in body
        ], text
        accepted += damaged
    assert accepted > 8
