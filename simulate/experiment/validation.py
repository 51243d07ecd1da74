"""pydantic's findings as one line that names the key, the value and what is allowed."""

import reprlib
from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ValidationError

from simulate.errors import InputError, choices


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
