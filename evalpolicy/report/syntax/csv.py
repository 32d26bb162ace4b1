"""CSV as every command prints it."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from evalpolicy.words import inert, printable


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    """A header and some rows, with text that neither a spreadsheet nor a terminal acts on."""

    # Most cells repeat from row to row.
    @cache
    def harmless(text: str) -> str:
        return inert(printable(text))

    output = io.StringIO()
    writer = csv.DictWriter(output, columns, lineterminator="\n")
    writer.writeheader()
    for row in rows:
        texts = {name: harmless(cell) for name, cell in row.items() if isinstance(cell, str)}
        writer.writerow({**row, **texts})
    return output.getvalue()
