"""What a page is made of. `blocks.html` has a macro for each kind of block, under the name of its class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

MAX_ROWS = 600  # of a table on the page


class Paragraph(NamedTuple):
    text: str


class Alert(NamedTuple):
    """A paragraph that the reader must not miss."""

    text: str


class Definitions(NamedTuple):
    terms: dict[str, str]


class Code(NamedTuple):
    text: str


class Column(NamedTuple):
    heading: str
    texts: Sequence[str]
    is_number: bool = True


class Table(NamedTuple):
    caption: str
    labels: Column
    """Names each row, and stays in sight when the table scrolls."""
    columns: Sequence[Column]
    """Those with no text in any row are left out."""
    files: Sequence[str]
    """Where its numbers can be had."""
    flagged: Sequence[bool] = ()


class Image(NamedTuple):
    name: str
    caption: str
    png: bytes
    pdf: bytes
    inches: float


type Block = Paragraph | Alert | Definitions | Code | Table | Image


class Section(NamedTuple):
    name: str
    heading: str
    blocks: Sequence[Block]
    """A section with none is left out."""


def most_pressing(table: pd.DataFrame, rank: ArrayLike, cap: int = MAX_ROWS) -> pd.DataFrame:
    """At most `cap` rows, the lowest ranks first, and otherwise in the table's order."""
    return table.iloc[np.argsort(np.asarray(rank), kind="stable")[:cap]]
