"""The kinds of value that users type, and how tables show them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from simulate.bounds import MAX_CELLS, MAX_DIM, MAX_DISTANCE
from simulate.errors import InputError

type Array = NDArray[Any]
type Arrays = Mapping[str, Array]


def plain(value: Any) -> Any:
    """Turn NumPy values, tuples and ranges into the numbers and lists that TOML would give."""
    if (isinstance(value, range) and value[MAX_CELLS:]) or getattr(value, "size", 0) > MAX_CELLS:
        raise InputError(f"a range or an array has too many values; allowed: at most {MAX_CELLS:,} cells or rows")
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def listed(value: Any) -> list[Any]:
    """One value stands for a list of one."""
    return value if isinstance(value, list) else [value]


def _number(value: object) -> object:
    """A number in quotes is that number."""
    for kind in (int, float) if isinstance(value, str) else ():
        with suppress(ValueError):
            return kind(str(value))
    return plain(value)


def _whole(value: object) -> object:
    value = _number(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _truth_value(value: object) -> object:
    return {"true": True, "false": False}.get(value.strip().lower(), value) if isinstance(value, str) else plain(value)


def word(value: Any) -> Any:
    """One of our own names, in any case."""
    return value.strip().lower() if isinstance(value, str) else value


# Strict, so that true is not 1; `Whole` still takes 1e4.
Whole = Annotated[int, Field(strict=True), BeforeValidator(_whole)]
Real = Annotated[float, Field(strict=True, allow_inf_nan=False), BeforeValidator(_number)]
Switch = Annotated[bool, Field(strict=True, description="true, false"), BeforeValidator(_truth_value)]
Word = BeforeValidator(word)
Listed = BeforeValidator(lambda value: listed(plain(value)))

AMPLITUDES = f"a number from -{MAX_DISTANCE:,} to {MAX_DISTANCE:,}"
Dim = Annotated[Whole, Field(ge=1, le=MAX_DIM, description=f"a whole number from 1 to {MAX_DIM:,}")]
Distance = Annotated[Real, Field(ge=0, le=MAX_DISTANCE, description=f"a number from 0 to {MAX_DISTANCE:,}")]
Amplitude = Annotated[Real, Field(ge=-MAX_DISTANCE, le=MAX_DISTANCE, description=AMPLITUDES)]


def padded(start: float, size: int) -> Array:
    """The vector (start, 0, …, 0)."""
    return start * np.eye(1, size).ravel()


def as_text(value: object) -> str:
    """A parameter's value as the tables show it: a list is its items with spaces between."""
    if isinstance(value, list | tuple):
        return " ".join(map(as_text, value))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_field(value: object) -> int | float | str | None:
    """A parameter's value as a field of a table: a number stays one."""
    return value if value is None or isinstance(value, int | float) else as_text(value)
