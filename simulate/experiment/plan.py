"""A validated experiment: its settings, and its cells."""

import itertools
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simulate.errors import InputError
from simulate.estimation.design import design_for
from simulate.experiment.cells import Cell
from simulate.experiment.checks import FREE_FOR_PARAMETERS, check_learner, check_places, check_truth
from simulate.experiment.learners import count_learners, learners_of
from simulate.experiment.reading import overridden, read_file, tables_of
from simulate.experiment.settings import DEFAULT_CAP, DEFAULT_TARGET_SE, Settings
from simulate.experiment.sweeps import DEFAULT_MODEL, Catalogue, check_sweep, model_name
from simulate.experiment.validation import validated
from simulate.models.own.file import ModelFile
from simulate.storage.manifest import FORMAT, Manifest
from simulate.storage.versions import library_versions
from simulate.values import plain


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
        check_places(settings, catalogue)
        cells: list[Cell] = []
        count = max(count_learners(settings.learner, schema, catalogue) for schema in catalogue.schemas(settings.model))
        for name, model in catalogue.variants(settings.model, settings.n, max(count, 1)):
            check_truth(name, model, settings)
            learners = learners_of(settings.learner, name, model, catalogue, settings.n)
            for learner in learners:
                check_learner(learner.name or name, learner, settings)
            for n, learner in itertools.product(settings.n, learners):
                design = design_for(settings.design, model, n, learner.model)
                shared = settings.seed, settings.sampler, design, settings.loo
                cells.append(Cell(len(cells), name, model, n, *shared, learner, settings.criteria, settings.draws))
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
        record = dict(self.settings) | {"model": [_recorded({"name": DEFAULT_MODEL, **t}) for t in self.settings.model]}
        learners = list(map(_recorded, record.pop("learner")))
        return record | ({"learner": learners} if learners else {})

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


def _recorded(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: model_name(table) if key == "name" else plain(value) for key, value in table.items()}


def plan(source: Any, model: Any, overrides: Mapping[str, Any]) -> Experiment:
    """The experiment in a file or a dict, under the overrides that are not None."""
    values = read_file(source) if isinstance(source, Path) else source
    given = {key: value for key, value in overrides.items() if value is not None}
    catalogue = _catalogue(source, values)
    schemas = catalogue.schemas(overridden(values, model, {"name": given["name"]} if "name" in given else {})["model"])
    claimed = FREE_FOR_PARAMETERS & {key for schema in schemas for key in schema.model_fields}
    return Experiment.of(overridden(values, model, given, claimed), catalogue)


def _catalogue(source: Any, values: Mapping[str, Any]) -> Catalogue:
    """A path is relative to where it was written: the file, or the working folder."""
    tables = [*tables_of(values, "model"), *tables_of(values, "learner")] if isinstance(source, Path) else []
    folders = {str(table.get("name")).rpartition(":")[0]: source.parent for table in tables}
    return Catalogue(lambda path: ModelFile.read(folders.get(path, Path()) / Path(path).expanduser()))
