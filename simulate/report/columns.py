"""Reading the summary and the limits: their parameters, their measures, and what models they hold."""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

type Floats = NDArray[np.float64]

SYMBOLS = {
    "two_n_G": "2nG",
    "two_n_T": "2nT",
    "two_n_WAIC": "WAIC",
    "two_n_LOO": "LOO",
    "rlct": "rlct",
}


def finite(table: pd.DataFrame) -> pd.DataFrame:
    """A copy with rows numbered from 0, in which an infinite result is missing. Parameters stay as they are."""
    table = table.reset_index(drop=True)
    for column in table.select_dtypes("float").columns.difference(parameters(table)):
        table[column] = table[column].where(np.isfinite(table[column]))
    return table


def parameters(table: pd.DataFrame) -> list[str]:
    """The columns between `model` and, in the summary, `n` or, in the limits, `measure`."""
    columns = list(table.columns)
    end = "n" if "cell" in columns and "n" in columns else "measure"
    return columns[columns.index("model") + 1 : columns.index(end)]


def measures(summary: pd.DataFrame) -> list[str]:
    results = summary.columns.drop(parameters(summary))
    return [column for column in results if f"{column}_se" in results]


def numbers(table: pd.DataFrame, column: str) -> Floats:
    """A column as floats: NaN where it is absent, or holds text, as a parameter of a user's model may."""
    if column not in table:
        return np.full(len(table), np.nan)
    return pd.to_numeric(table[column], errors="coerce").to_numpy(dtype=float, na_value=np.nan)


def dims(rows: pd.DataFrame) -> Floats:
    """The paper's N, or NaN for a model that has none."""
    dim = numbers(rows, "dim")
    return np.where((dim >= 1) & np.isfinite(dim), dim, np.nan)


def settings(table: pd.DataFrame, without: Collection[str] = ()) -> pd.DataFrame:
    """The model and its parameters as text, empty where a model lacks one."""
    columns = [column for column in ["model", *parameters(table)] if column not in without]
    return pd.DataFrame({column: _texts(table[column]) for column in columns}, index=table.index)


def identities(table: pd.DataFrame, without: Collection[str] = ()) -> pd.Series:
    """One text per row, equal in either table for rows of the same model and parameters."""
    named = [(f"\x1f{name}=" + values).where(values != "", "") for name, values in settings(table, without).items()]
    return sum(named[1:], start=named[0])


def at_largest_n(summary: pd.DataFrame) -> pd.DataFrame:
    return summary[summary["n"].eq(summary["n"].max())]


def with_main_rlct(summary: pd.DataFrame) -> pd.DataFrame:
    """In the paper's models `rlct` is only λ/2 again; in every other model it is the main measure."""
    return summary[~summary["model"].astype(str).str.fullmatch(r"(scaled|regular)-[a-z-]+")]


def measured(rows: pd.DataFrame, measure: str) -> pd.DataFrame:
    return rows[np.isfinite(numbers(rows, measure))]


def decimals(error: float) -> int:
    """The decimal places that show two digits of an error."""
    return min(max(1 - math.floor(math.log10(error)), 0), 8) if error > 0 else 4


def _texts(values: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(values)
    # A column with gaps holds its integers as floats. The code of a gap, −1, picks the last entry.
    texts = [f"{value:.12g}" if isinstance(value, float) else str(value) for value in distinct]
    return pd.Series(np.array([*texts, ""], dtype=object)[codes], index=values.index, dtype="str")
