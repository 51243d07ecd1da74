"""Splitting cells into the series of a figure, and naming each by what sets it apart."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simulate.report.columns import identities, numbers, settings

MAX_POINTS = 120  # in one series


class Series(NamedTuple):
    label: str
    rows: pd.DataFrame


class Selection(NamedTuple):
    """The series that fit in a figure, and the sentences for its caption: what they share and what was left out."""

    series: list[Series]
    remarks: str


def spread(count: int, cap: int) -> NDArray[np.intp]:
    """At most `cap` positions out of `count`, evenly spaced, with both ends."""
    return np.linspace(0, count - 1, min(count, cap)).round().astype(np.intp)


def select(rows: pd.DataFrame, along: str, cap: int, urgent: Collection[str] = ()) -> Selection:
    """Split the rows into at most `cap` series that run along one column. Identities in `urgent` are kept first."""
    # Where a model has both, a0 moves with the distance.
    moving = ("distance", "a0") if along == "distance" else (along,)
    keys = identities(rows, without=moving)
    distinct = keys.drop_duplicates()
    pressing, others = distinct[distinct.isin(urgent)].head(cap), distinct[~distinct.isin(urgent)]
    kept = pd.concat([pressing, others.iloc[spread(len(others), cap - len(pressing))]]).sort_index()
    texts = settings(rows.loc[kept.index], without=moving)
    groups = [rows[keys == key] for key in kept]
    series = [Series(label, _thin(group, along)) for label, group in zip(labels(texts), groups, strict=True)]
    remarks = [
        _shared(texts),
        left_out(len(kept), len(distinct), "series"),
        f"Each series shows at most {MAX_POINTS} of its cells." if max(map(len, groups)) > MAX_POINTS else "",
    ]
    return Selection(series, " ".join(filter(None, remarks)))


def swept_column(rows: pd.DataFrame) -> str | None:
    """What the rows of one model sweep: the distance, or a0 where there is no distance, or neither."""
    for column in ("distance", "a0"):
        values = numbers(rows, column)
        if np.isfinite(values).all():
            return column if np.ptp(values) > 0 else None
    return None


def labels(texts: pd.DataFrame) -> list[str]:
    """Name each row of settings by what differs between the rows."""
    texts = _without_implied_a0(texts)
    differing = [column for column in texts if _differs(texts, str(column))]
    return [describe(row) for _, row in texts[differing].iterrows()]


def describe(setting: pd.Series) -> str:
    return ", ".join(value if name == "model" else f"{name} = {value}" for name, value in setting.items() if value)


def left_out(shown: int, total: int, things: str) -> str:
    return f"Only {shown:,} of {total:,} {things} are shown; the CSV files hold them all." if shown < total else ""


def _thin(rows: pd.DataFrame, along: str) -> pd.DataFrame:
    order = np.argsort(numbers(rows, along), kind="stable")
    return rows.iloc[order[spread(len(rows), MAX_POINTS)]]


def _differs(texts: pd.DataFrame, column: str) -> bool:
    """A parameter that changes only from one model to the next is left to the models' names, and to the caption."""
    if column == "model":
        return texts["model"].nunique() > 1
    return bool(texts.groupby("model")[column].nunique().max() > 1)


def _without_implied_a0(texts: pd.DataFrame) -> pd.DataFrame:
    if not {"a0", "distance"} <= set(texts.columns):
        return texts
    brief = texts.assign(a0=texts["a0"].where(texts["distance"] == "", ""))
    return texts if brief.duplicated().any() else brief


def _shared(texts: pd.DataFrame) -> str:
    common = [describe(rows.iloc[0][rows.nunique() == 1]) for _, rows in texts.groupby("model", sort=False)]
    return f"Fixed: {'; '.join(common)}."
