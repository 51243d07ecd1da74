"""The CSV files: the same bytes for the same numbers, and users' text that stays text."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import batched
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = r"[=+\-@\t\r]"
_VALUE = r"\s*(?:[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e\s*[+-]?\d+)?|inf|infinity|nan)|true|false)\s*\Z"
# Text that a reader would take for a formula, a number or a truth value is written behind an apostrophe, as in a
# spreadsheet. Such text with apostrophes of its own gets one more, so that removing the first always restores it.
_MISTAKABLE = re.compile(f"'*(?:{_FORMULA}|{_VALUE})", re.IGNORECASE)

type Row = dict[str, Any]


def encode(rows: Iterable[Mapping[str, object]]) -> Iterator[bytes]:
    """Rows with the same keys, as CSV in pieces. Numbers keep every digit; NaN and None are empty."""
    for number, batch in enumerate(batched(rows, 1024)):
        text = io.StringIO()
        lines: Sequence[Iterable[object]] = [*([batch[0]] if number == 0 else []), *(row.values() for row in batch)]
        csv.writer(text, lineterminator="\n").writerows(map(_field, line) for line in lines)
        yield text.getvalue().encode()


def whole(rows: Iterable[Mapping[str, object]]) -> bytes:
    """A small table as CSV in one piece."""
    return b"".join(encode(rows))


def _field(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _MISTAKABLE.match(value) else value
    return value if value == value else None


def decode(source: Path | IO[bytes], text: Collection[str] = ()) -> "pd.DataFrame":
    """The table in a file or a buffer, with the very numbers that were written. Columns in `text` are read as text."""
    import pandas as pd

    table = pd.read_csv(
        source,
        keep_default_na=False,
        na_values=[""],
        dtype=dict.fromkeys(text, "str"),
        low_memory=False,  # or a long column could be numbers in one chunk and text in the next
    )
    for column in table.columns[table.dtypes == "str"]:
        marked = [value for value in table[column].dropna().unique() if value[0] == "'" and _MISTAKABLE.match(value)]
        if marked:
            table[column] = table[column].replace({value: value[1:] for value in marked})
    return table
