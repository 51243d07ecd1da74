"""An experiment's values from a file or a dict, under those from flags or keywords."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simulate.errors import InputError
from simulate.experiment.settings import Settings
from simulate.experiment.sweeps import DEFAULT_MODEL, model_name
from simulate.models import MODELS
from simulate.models.own.model import OwnModel
from simulate.storage.files import read_text
from simulate.values import listed, word


def read_file(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        values = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # Quoted in ASCII, so that a no-break space or a curly quote shows.
        lines = [text.split("\n")[int(number) - 1][:80] for number in re.findall(r"at line (\d+),", str(error))[-1:]]
        raise InputError(": ".join([f"{path} is not valid TOML", str(error), *map(ascii, lines)])) from None
    if not values:
        raise InputError(f"{path} is empty; give it at least n or a [model]")
    return values


def overridden(values: Mapping[str, Any], model: Any, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A file's values under those from flags or keywords. What is not a setting is a parameter of the models."""
    tables = listed(values.get("model", {}))
    if not all(isinstance(table, dict) for table in tables):
        raise InputError(f"model = {values['model']!r} is not valid; write [model], and name = … under it")
    if model is not None:
        tables = [table for choice in listed(model) for table in _chosen(choice, tables)]
    parameters = {key: value for key, value in overrides.items() if key not in Settings.model_fields}
    for key, value in parameters.items():
        # With several models, a parameter goes to those that have it.
        having = [key in table or key in getattr(MODELS.get(model_name(table)), "model_fields", ()) for table in tables]
        tables = [t | {key: value} if has or not any(having) else t for t, has in zip(tables, having, strict=True)]
    return {**values, **{key: value for key, value in overrides.items() if key not in parameters}, "model": tables}


def _chosen(choice: Any, tables: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The file's tables for a model, or a fresh one where it has none."""
    if isinstance(choice, Mapping):
        return [dict(choice)]
    if isinstance(choice, OwnModel):
        needed = {key for key, field in type(choice).model_fields.items() if field.default is not None}
        return [{"name": type(choice)} | {key: value for key, value in choice if value is not None or key in needed}]
    return [table for table in tables if table.get("name", DEFAULT_MODEL) in (choice, word(choice))] or [
        {"name": choice}
    ]
