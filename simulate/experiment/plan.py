"""A validated experiment, and its cells."""

import hashlib
import json
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from simulate.errors import InputError, choices
from simulate.estimation.design import Seeds, sobol_applies
from simulate.experiment.sweeps import DEFAULT_MODEL, Catalogue, check_sweep, model_name
from simulate.experiment.validation import validated
from simulate.inference import SAMPLERS
from simulate.measures.diagnostics import Diagnostics
from simulate.measures.totals import measure_names
from simulate.models import MODELS
from simulate.models.model import Effort, Model
from simulate.models.own.file import ModelFile
from simulate.models.own.model import OwnModel
from simulate.storage.files import read_text
from simulate.values import MAX_ENTRIES, MAX_N, Listed, Real, Whole, listed, plain

DEFAULT_TARGET_SE = 0.01
DEFAULT_CAP = 1_000_000

_BLOCK_ENTRIES = 2**24


class Settings(BaseModel):
    """The keys of an experiment file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    seed: Whole = Field(0, ge=0, lt=2**63, description="a whole number from 0 up")
    n: Annotated[list[Annotated[Whole, Field(ge=1, le=MAX_N)]], Listed] = Field(
        [100, 1000, 10000], min_length=1, description="one or more whole numbers from 1 to 10,000,000"
    )
    replications: Whole | None = Field(None, ge=1, le=10**9, description="a whole number from 1 to 1,000,000,000")
    target_se: Real | None = Field(None, gt=0, description="a finite number above 0")
    sampler: str = Field("blackjax", description=", ".join(SAMPLERS))
    design: Literal["sobol", "independent"] = "sobol"
    loo: bool = Field(False, strict=True, description="true, false")
    model: Annotated[list[dict[str, Any]], Listed] = Field(
        [{}], min_length=1, description="a [model] table, or several [[model]] tables"
    )

    @field_validator("sampler")
    @classmethod
    def _known_sampler(cls, sampler: str) -> str:
        if sampler not in SAMPLERS:
            raise ValueError(f"sampler = {sampler!r} is not valid; {choices(sampler, SAMPLERS)}")
        return sampler


_RESERVED = {
    *Settings.model_fields,
    *Diagnostics._fields,
    *(name + suffix for name in measure_names(loo=True, mcmc=False) for suffix in ("", "_se", "_raw", "_theory")),
    *("cell", "failed", "target_met", "measure", "limit", "limit_se", "half_width", "verdict", "note"),
}


@dataclass(frozen=True, eq=False)
class Cell:
    """One choice of model parameters and n, with all that its rows depend on."""

    index: int
    name: str
    model: Model
    n: int
    seed: int
    sampler: str
    design: str
    loo: bool

    @cached_property
    def description(self) -> str:
        """Names the cell in any sweep."""
        return f"{Path(self.name).name} {self._values}"

    @property
    def _values(self) -> str:
        values = {**self.model.parameters(), "n": self.n}
        return " ".join(f"{key}={json.dumps(plain(value))}" for key, value in values.items())

    @cached_property
    def seeds(self) -> Seeds:
        text = f"{self.seed} {self.name.rpartition(':')[2]} {self._values}"
        return Seeds(int.from_bytes(hashlib.sha256(text.encode()).digest()[:16]))

    @property
    def effort(self) -> Effort:
        return SAMPLERS[self.sampler].effort(self.model)

    @cached_property
    def block_size(self) -> int:
        """A power of two, smaller where datasets are large."""
        return min(
            self.effort.batch, 1 << max((_BLOCK_ENTRIES // (self.n * self.model.point_size)).bit_length() - 1, 0)
        )


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    cells: list[Cell]
    files: Mapping[str, ModelFile]

    @classmethod
    def of(cls, values: Mapping[str, Any], catalogue: Catalogue) -> "Experiment":
        if "replications" not in values:
            values = {"target_se": DEFAULT_TARGET_SE, **values}
        settings = validated(Settings, values)
        check_sweep("n", settings.n)
        for key in Settings.model_fields.keys() & {key for table in settings.model for key in table}:
            raise InputError(f"{key} stands under [model], but is a setting; move it above the first [model] line")
        cells: list[Cell] = []
        for name, model in catalogue.variants(settings.model, settings.n):
            _check_model(name, model, settings)
            for n in settings.n:
                design = settings.design if sobol_applies(model, n) else "independent"
                cells.append(Cell(len(cells), name, model, n, settings.seed, settings.sampler, design, settings.loo))
        for description, count in Counter(cell.description for cell in cells).items():
            if count > 1:
                raise InputError(f"the cell {description} is in the experiment more than once")
        return cls(settings, cells, catalogue.files)

    @property
    def cap(self) -> int:
        """The most replications of a cell."""
        return self.settings.replications or DEFAULT_CAP

    def record(self) -> dict[str, Any]:
        """The experiment as a file would give it, with the defaults written out."""
        tables = [
            {key: plain(value) for key, value in {"name": None, **table}.items()} | {"name": model_name(table)}
            for table in self.settings.model
        ]
        return dict(self.settings) | {"model": tables}


def _check_model(name: str, model: Model, settings: Settings) -> None:
    if not SAMPLERS[settings.sampler].serves(model):
        offered = ", ".join(key for key, sampler in SAMPLERS.items() if sampler.serves(model))
        raise InputError(f"{name} with {model.parameters()} has no sampler {settings.sampler!r}; allowed: {offered}")
    if (entries := max(settings.n) * model.point_size) > MAX_ENTRIES:
        raise InputError(f"{name}: n·dim = {entries:,} at n = {max(settings.n):,}; allowed: at most {MAX_ENTRIES:,}")
    for key in model.parameters().keys() & _RESERVED:
        raise InputError(f"{name}: the parameter {key} has the name of a setting or a column; rename it")
    try:
        json.dumps(plain(list(model.parameters().values())))
    except TypeError as error:
        raise InputError(f"{name}: parameters must be numbers, text or lists of them ({error})") from None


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
    return [table for table in tables if table.get("name", DEFAULT_MODEL) == choice] or [{"name": choice}]
