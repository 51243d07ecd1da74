"""An experiment's values from a file or a dict, under those from flags or keywords."""

import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal

from simulate.errors import InputError
from simulate.experiment.settings import Settings
from simulate.experiment.sweeps import DEFAULT_MODEL, model_name
from simulate.inference.methods import Method
from simulate.models import MODELS
from simulate.models.own.model import OwnModel
from simulate.storage.files import read_text
from simulate.values import listed, plain, word

WAYS = ("method", "beta")
"""The keys of `[[learner]]` that may also be given once for all learners."""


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


def overridden(
    values: Mapping[str, Any], model: Any, overrides: Mapping[str, Any], claimed: Collection[str] = ()
) -> dict[str, Any]:
    """A file's values under those from flags or keywords. What is not a setting is a parameter of the models.

    So is a keyword that the models have `claimed` for a parameter. A flag, such as "--beta", is always the setting.
    """
    tables = tables_of(values, "model")
    if model is not None:
        tables = [table for choice in listed(model) for table in _chosen(choice, tables)]
    parameters = {key: value for key, value in overrides.items() if key in claimed or not _is_setting(key)}
    for key, value in parameters.items():
        # With several models, a parameter goes to those that have it.
        having = [key in table or key in getattr(MODELS.get(model_name(table)), "model_fields", ()) for table in tables]
        tables = [t | {key: value} if has or not any(having) else t for t, has in zip(tables, having, strict=True)]
    settings = {key.removeprefix("--"): value for key, value in overrides.items() if key not in parameters}
    if "learner" in settings:
        settings["learner"] = [table for choice in listed(plain(settings["learner"])) for table in _chosen(choice, [])]
    return _with_ways({**values, **settings, "model": tables})


def _is_setting(key: str) -> bool:
    return key.removeprefix("--") in (*Settings.model_fields, *WAYS)


def _with_ways(values: dict[str, Any]) -> dict[str, Any]:
    """`method` goes to every learner, and `beta` to those that it can temper, if there are any."""
    if not (ways := {key: values.pop(key) for key in WAYS if key in values}):
        return values
    tables = [table | ways for table in tables_of(values, "learner") or [{}]]
    tempered = [Method.BAYES in map(word, listed(plain(table.get("method", Method.BAYES)))) for table in tables]
    for table, is_tempered in zip(tables, tempered, strict=True):
        if not is_tempered and ("beta" not in ways or any(tempered)):
            table.pop("beta", None)
    return values | {"learner": tables}


def tables_of(values: Mapping[str, Any], key: Literal["model", "learner"]) -> list[dict[str, Any]]:
    tables = listed(values.get(key, {} if key == "model" else []))
    if not all(isinstance(table, dict) for table in tables):
        heading = "[model]" if key == "model" else "[[learner]]"
        raise InputError(f"{key} = {values[key]!r} is not valid; write {heading}, and name = … under it")
    return tables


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
