"""A validated experiment: its settings, and its cells."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simulate.bounds import MAX_ENTRIES
from simulate.errors import InputError
from simulate.estimation.design import sobol_applies
from simulate.experiment.cells import Cell
from simulate.experiment.reading import overridden, read_file
from simulate.experiment.settings import DEFAULT_CAP, DEFAULT_TARGET_SE, Settings
from simulate.experiment.sweeps import Catalogue, check_sweep, model_name
from simulate.experiment.validation import validated
from simulate.inference import SAMPLERS
from simulate.inference.posing import Learner, target_of
from simulate.measures.catalogue import MEASURES
from simulate.measures.diagnostics import Diagnostics
from simulate.models.model import Model
from simulate.models.own.file import ModelFile
from simulate.storage.manifest import FORMAT, Manifest
from simulate.storage.versions import library_versions
from simulate.values import plain

_RESERVED = {
    *Settings.model_fields,
    *Diagnostics._fields,
    *(name + suffix for name in MEASURES for suffix in ("", "_se", "_sd", "_raw", "_theory")),
    *("cell", "failed", "target_met", "measure", "limit", "limit_se", "half_width", "verdict", "note"),
}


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
                shared = settings.seed, settings.sampler, design, settings.loo
                cells.append(
                    Cell(len(cells), name, model, n, *shared, Learner(model), settings.criteria, settings.draws)
                )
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

    def manifest(self, folder: Path) -> Manifest:
        paths = {name: os.path.relpath(file.path.resolve(), folder.resolve()) for name, file in self.files.items()}
        files = {
            name: {"path": Path(paths[name]).as_posix(), "digest": file.digest} for name, file in self.files.items()
        }
        return {
            "format": FORMAT,
            "experiment": self.record(),
            "versions": library_versions(),
            "model_files": files,
            "cells": {cell.description: cell.fingerprint for cell in self.cells},
        }


def _serves(sampler: str, model: Model) -> bool:
    engine = SAMPLERS[sampler]
    return not engine.closed_form or target_of(Learner(model), engine, 1).quadrature() is not None


def _check_model(name: str, model: Model, settings: Settings) -> None:
    if not _serves(settings.sampler, model):
        offered = ", ".join(sampler for sampler in SAMPLERS if _serves(sampler, model))
        raise InputError(f"{name} with {model.parameters()} has no sampler {settings.sampler!r}; allowed: {offered}")
    if (entries := max(settings.n) * model.point_size) > MAX_ENTRIES:
        raise InputError(f"{name}: n·dim = {entries:,} at n = {max(settings.n):,}; allowed: at most {MAX_ENTRIES:,}")
    for key in model.parameters().keys() & _RESERVED:
        raise InputError(f"{name}: the parameter {key} has the name of a setting or a column; rename it")
    try:
        json.dumps(plain(list(model.parameters().values())))
    except TypeError as error:
        raise InputError(f"{name}: parameters must be numbers, text or lists of them ({error})") from None


def plan(source: Any, model: Any, overrides: Mapping[str, Any]) -> Experiment:
    """The experiment in a file or a dict, under the overrides that are not None."""
    values = read_file(source) if isinstance(source, Path) else source
    merged = overridden(values, model, {key: value for key, value in overrides.items() if value is not None})
    # A path is relative to where it was written: the file, or the working folder.
    in_file = [table.get("name") for table in overridden(values, None, {})["model"]]
    from_file = isinstance(source, Path) and all(table.get("name") in in_file for table in merged["model"])
    return Experiment.of(merged, Catalogue.beside(source.parent if from_file else Path()))
