"""The CSV files: the same bytes for the same numbers, and users' text that a spreadsheet leaves as text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = r"'*[=+\-@\t\r]"

type Row = dict[str, Any]


def encode(rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """Rows with the same keys, as CSV in pieces. Numbers keep every digit; NaN and None are empty."""
    for number, batch in enumerate(batched(rows, 1024)):
        text = io.StringIO()
        lines: Sequence[Iterable[Any]] = [*([batch[0]] if number == 0 else []), *(row.values() for row in batch)]
        csv.writer(text, lineterminator="\n").writerows(map(_field, line) for line in lines)
        yield text.getvalue().encode()


def _field(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if re.match(_FORMULA, value) else value
    return value if value == value else None


def decode(source: Any) -> "pd.DataFrame":
    """The table in a file or a buffer."""
    import pandas as pd

    table: pd.DataFrame = pd.read_csv(source, keep_default_na=False, na_values=[""])
    for column in table.columns[table.dtypes == "str"]:
        table[column] = table[column].str.replace(f"^'({_FORMULA})", r"\1", regex=True)
    return table
