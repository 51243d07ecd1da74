"""The kinds of value that users type, their limits, and messages for those that do not fit."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from simulate.errors import InputError, choices

type Array = NDArray[Any]

MAX_DIM = 1_000
MAX_DISTANCE = 10_000
MAX_N = 10**7
MAX_ENTRIES = 10**8
MAX_CELLS = 100_000
MAX_FILE_BYTES = 10**6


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


def read_text(path: Path) -> str:
    """A small UTF-8 file, with or without a byte order mark."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(text.encode()) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of 1 MB")
    return text


def validated[T: BaseModel](schema: type[T], values: Mapping[str, Any], where: str = "") -> T:
    """Check `values` against `schema`. The error names the key, the value and what is allowed."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise InputError(where + _explain(schema, problem)) from None


def _explain(schema: type[BaseModel], problem: Mapping[str, Any]) -> str:
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if not problem["loc"]:
        return str(problem["msg"])
    key, value = str(problem["loc"][0]), problem["input"]
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key} = {reprlib.repr(value)}; {choices(key, schema.model_fields)}"
    field = schema.model_fields[key]
    allowed = f"allowed: {field.description}" if field.description else problem["msg"].lower()
    if get_origin(field.annotation) is Literal:
        allowed = choices(value, map(str, get_args(field.annotation)))
    if problem["type"] == "missing":
        return f"{key} is missing; {allowed}"
    return f"{key} = {reprlib.repr(value)} is not valid; {allowed}"
