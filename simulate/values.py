"""The kinds of value that users type, their limits, and how tables show them."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

type Array = NDArray[Any]

MAX_DIM = 1_000
MAX_DISTANCE = 10_000
MAX_N = 10**7
MAX_ENTRIES = 10**8
MAX_CELLS = 100_000


def plain(value: Any) -> Any:
    """Turn NumPy values, tuples and ranges into the numbers and lists that TOML would give."""
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def listed(value: Any) -> list[Any]:
    """One value stands for a list of one."""
    return value if isinstance(value, list) else [value]


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


# Strict, so that true is not 1; `Whole` still takes 1e4.
Whole = Annotated[int, Field(strict=True), BeforeValidator(_whole)]
Real = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Dim = Annotated[Whole, Field(ge=1, le=MAX_DIM, description="a whole number from 1 to 1,000")]
Distance = Annotated[Real, Field(ge=0, le=MAX_DISTANCE, description="a number from 0 to 10,000")]
Amplitude = Annotated[Real, Field(ge=-MAX_DISTANCE, le=MAX_DISTANCE, description="a number from -10,000 to 10,000")]
Listed = BeforeValidator(lambda value: listed(plain(value)))


def padded(start: float, size: int) -> Array:
    """The vector (start, 0, …, 0)."""
    return start * np.eye(1, size).ravel()


def as_text(value: Any) -> str:
    """A parameter's value as the tables show it: a list is its items with spaces between."""
    if isinstance(value, list | tuple):
        return " ".join(map(as_text, value))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_field(value: Any) -> Any:
    """A parameter's value as a field of a table: a number stays one."""
    return value if value is None or isinstance(value, int | float) else as_text(value)
