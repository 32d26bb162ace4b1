"""Which row of a text file or a sheet is the header."""

from collections.abc import Iterator, Sequence

from evalpolicy.io.numbers import looks_numeric
from evalpolicy.io.reading import FileReading
from evalpolicy.labels import label_key

HEAD_LINES = 200


def find_header(reading: FileReading, rows: Iterator[Sequence[str]]) -> int:
    """The index of the first row that holds the policy's columns, or else of the one that comes nearest."""
    required, best = reading.required, (-1, 0, 0)
    for index, row in enumerate(rows):
        keys = set(map(label_key, row))
        if required <= keys and keys & reading.specs.keys():
            return index
        # R leaves one name blank, so a header can have one cell fewer than its rows.
        filled = sum(bool(cell.strip()) for cell in row) + (len(row) > 2 and not row[0].strip() and all(row[1:]))
        best = max(best, (len(required & keys), filled, -index))
    return -best[2]


def refuse_rows_above(
    reading: FileReading,
    positions: dict[str, int],
    above: Sequence[Sequence[str]],
    below: Sequence[Sequence[str]],
    unit: str,
) -> None:
    """Sorting a table can move its header down, and the rows above it would be skipped as titles."""
    if not above or not reading.class_keys & positions.keys():
        return
    needed = max(positions.values()) + 1
    classes = {
        positions[key]: {label_key(row[positions[key]]) for row in below if len(row) >= needed}
        for key in reading.class_keys & positions.keys()
    }
    numeric = [positions[key] for key in reading.number_keys & positions.keys()]
    for number, row in enumerate(above, 1):
        if len(row) < needed or not all(looks_numeric(row[at]) for at in numeric):
            continue
        # Sorted by label, the rows above have a class of their own, but unlike titles they repeat it.
        if all(
            (key := label_key(row[at])) and (key in seen or sum(r[at : at + 1] == row[at : at + 1] for r in above) > 1)
            for at, seen in classes.items()
        ):
            message = (
                f"{unit} {number} looks like a prediction, but the header comes after it, in {unit} {len(above) + 1}"
            )
            raise reading.error(message, "Was the header sorted with the rows? Move it to the top.")
