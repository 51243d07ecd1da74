"""Inputs with named columns. They travel as one matrix, and a learner reads them by name, each in its own type."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from simulate.errors import InputError, choices
from simulate.models.model import Inputs, Tensor
from simulate.values import Array

MOST_INPUTS = 2048
"""The rows that `inputs` is asked for at a time, beside a dataset's n."""


class Column(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]
    """Of one row."""


def _named(inputs: Inputs) -> dict[str, Array]:
    """The columns of a dict or a DataFrame; none for an array or a Series."""
    if isinstance(inputs, Mapping) or hasattr(inputs, "columns"):
        return {str(name): _numbers(f"the column {name}", values) for name, values in dict(inputs).items()}
    return {}


def _numbers(what: str, given: object) -> Array:
    values = np.asarray(given)
    if values.dtype.kind not in "biuf" or not values.ndim:
        raise InputError(f"inputs(n, rng) must give n rows of numbers, but {what} is not; write categories as 0, 1, 2")
    return values


def layout_of(inputs: Inputs) -> tuple[Column, ...]:
    return tuple(Column(name, values.dtype.name, values.shape[1:]) for name, values in _named(inputs).items())


def packed(inputs: Inputs) -> Array:
    """What `inputs(n, rng)` gave, as an array with a row for each point."""
    if not (columns := _named(inputs)):
        return _numbers("what it gave", inputs)
    if len(lengths := {len(values) for values in columns.values()}) > 1:
        raise InputError(f"inputs(n, rng) must give n rows in each column, but gave {sorted(lengths)}")
    return np.column_stack([values.reshape(len(values), -1) for values in columns.values()]).astype(float)


def named_columns(name: str, values: Array, layout: tuple[Column, ...] = ()) -> dict[str, Array]:
    """An array as the columns of a table: under the names that `inputs` gave them, or as name1, name2, …"""
    if layout:
        parts = ((column.name, part.astype(column.dtype)) for column, part in _unpacked(values, layout))
        return {key: column for name, part in parts for key, column in named_columns(name, part).items()}
    if values.ndim == 1:
        return {name: values}
    return {f"{name}{j + 1}": column for j, column in enumerate(values.reshape(len(values), -1).T)}


def _unpacked(matrix: Tensor, layout: tuple[Column, ...]) -> Iterator[tuple[Column, Tensor]]:
    start = 0
    for column in layout:
        stop = start + math.prod(column.shape)
        yield column, matrix[:, start:stop].reshape((-1, *column.shape)) if column.shape else matrix[:, start]
        start = stop


class Columns(Mapping[str, Tensor]):
    """The x of such a learner: `x["dose"]` is a column, and `x[["dose", "age"]]` and `x[:, :2]` are matrices."""

    def __init__(self, matrix: Tensor, layout: tuple[Column, ...]) -> None:
        self._matrix = matrix
        self._columns = {column.name: part.astype(column.dtype) for column, part in _unpacked(matrix, layout)}

    def __getitem__(self, key: Any) -> Tensor:
        import pytensor.tensor as pt

        if isinstance(key, list):
            return pt.stack([self[name] for name in key], axis=1)
        if not isinstance(key, str):
            return self._matrix[key]
        if key not in self._columns:
            raise InputError(f"inputs(n, rng) gives no column {key}; {choices(key, self._columns)}")
        return self._columns[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)
