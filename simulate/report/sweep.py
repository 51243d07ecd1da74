"""The series of an experiment. A series is one model, choice of parameters and learner, at every n."""

from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simulate.comparison.facts import Facts, KnownFacts

type Floats = NDArray[np.float64]

_NAMES = ("model", "learner")  # their values need no "key =" in front
_IN_A_LEARNERS_NAME = ("method", "beta")
OF_A_LEARNER = ("learner", *_IN_A_LEARNERS_NAME)


def numbers(table: pd.DataFrame, column: str) -> Floats:
    """A column as floats: NaN where it is absent, infinite or text."""
    if column not in table or table[column].dtype == bool:
        return np.full(len(table), np.nan)
    values = pd.to_numeric(table[column], errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


class Sweep:
    """Numbers the series of a table from 0, and names them."""

    def __init__(self, table: pd.DataFrame, keys: Iterable[str], known: KnownFacts) -> None:
        self.keys = list(keys)
        self.settings = _texts(table[self.keys]).drop_duplicates().reset_index(drop=True)
        """A row of text for each series, empty where its model lacks a parameter."""
        self._known = known

    @cached_property
    def facts(self) -> list[Facts]:
        return [self._known.of(dict(zip(self.keys, row, strict=True))) for row in self.settings.to_numpy(dtype=object)]

    def indexed(self, table: pd.DataFrame) -> pd.DataFrame:
        """Any table with the key columns, indexed by the number of each row's series."""
        series = pd.MultiIndex.from_frame(self.settings).get_indexer(pd.MultiIndex.from_frame(_texts(table[self.keys])))
        return table.set_axis(series)[series >= 0]

    def moving_with(self, along: str, series: int) -> Collection[str]:
        """The keys that change from one point of a curve over `along` to the next."""
        distance = self.facts[series].distance
        return distance if along in distance else (along, "learner") if along == "beta" else (along,)

    def varying(self, series: Iterable[int], without: Collection[str] = ()) -> pd.DataFrame:
        """A row for each of `series`, of the settings that tell them apart."""
        chosen = list(series)
        texts = self.settings.loc[chosen].drop(columns=list(without), errors="ignore")
        brief = texts.drop(columns=list(_IN_A_LEARNERS_NAME) if "learner" in texts else [], errors="ignore")
        implied = [self.facts[one].distance[1:] for one in chosen]
        for key in brief.columns.intersection(list(set().union(*implied))):
            brief[key] = np.where([key in keys for keys in implied], "", brief[key])
        if len(brief.drop_duplicates()) == len(texts.drop_duplicates()):
            texts = brief
        # A parameter that changes only from one model to the next is left to the models' names.
        differs = texts.groupby("model").nunique().max() > 1
        return texts[[key for key in texts if (texts[key].nunique() > 1 if key == "model" else differs[str(key)])]]

    def labels(self, series: Iterable[int], without: Collection[str] = ()) -> list[str]:
        texts = self.varying(series, without)
        return [describe(zip(texts.columns, row, strict=True)) for row in texts.to_numpy(dtype=object)]

    def fixed(self, series: Iterable[int], without: Collection[str] = ()) -> str:
        """Each model among `series`, with the settings that it has in all of them."""
        texts = self.settings.loc[list(set(series))].drop(columns=list(without), errors="ignore").sort_index()
        models = [rows.iloc[0][rows.nunique() == 1] for _, rows in texts.groupby("model", sort=False)]
        return "; ".join(describe(zip(one.index, one, strict=True)) for one in models)


def describe(setting: Iterable[tuple[str, str]]) -> str:
    return ", ".join(value if key in _NAMES else f"{key} = {value}" for key, value in setting if value)


def _texts(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({key: _column_texts(table[key]) for key in table}, dtype=object)


def _column_texts(values: pd.Series) -> NDArray[np.object_]:
    codes, distinct = pd.factorize(values)
    # A column with gaps holds its integers as floats, and a computed distance has noise in its last digits.
    texts = [f"{value:.12g}" if isinstance(value, float) else str(value) for value in distinct]
    if len(set(texts)) < len(texts):
        texts = [str(value) for value in distinct]
    return np.array([*texts, ""], dtype=object)[codes]  # the code of a gap, −1, picks the last
