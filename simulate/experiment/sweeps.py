"""From `[model]` tables to models: finding each class, and sweeping its parameters."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from simulate.bounds import MAX_CELLS
from simulate.errors import InputError, choices
from simulate.experiment.validation import validated
from simulate.models import MODELS
from simulate.models.model import Declaration, Model
from simulate.models.own.checks import adopted
from simulate.models.own.file import ModelFile
from simulate.models.own.model import OwnModel, is_own_class
from simulate.values import listed, plain, word

DEFAULT_MODEL = "scaled-linear"


class Catalogue:
    """Finds the class for a model's name, and remembers the files that it read."""

    def __init__(self, locate: Callable[[str], ModelFile]) -> None:
        self._locate = locate
        self._loaded: dict[str, type[OwnModel]] = {}
        self.files: dict[str, ModelFile] = {}

    @classmethod
    def beside(cls, folder: Path) -> "Catalogue":
        return cls(lambda path: ModelFile.read(folder / Path(path).expanduser()))

    def find(self, name: Any) -> type[Model] | type[OwnModel]:
        if is_own_class(name):
            return name
        path, _, member = str(name).rpartition(":")
        if path.endswith(".py"):
            if name not in self._loaded:
                self.files[path] = self._locate(path)
                self._loaded[name] = self.files[path].load(member)
            return self._loaded[name]
        if not isinstance(name, str) or word(name) not in MODELS:
            raise InputError(f"model name = {name!r} is not valid; {choices(name, [*MODELS, 'file.py:Name'])}")
        return MODELS[word(name)]

    def schemas(self, tables: Sequence[Mapping[str, Any]]) -> list[type[Model] | type[OwnModel]]:
        return [self.find(table.get("name", DEFAULT_MODEL)) for table in tables]

    def variants(
        self, tables: Sequence[Mapping[str, Any]], sizes: Sequence[int], learners: int = 1
    ) -> Iterator[tuple[str, Model]]:
        """Each model's name, with the model at each choice of its parameters."""
        schemas = self.schemas(tables)
        sweeps = [sweeps_of(schema, table) for schema, table in zip(schemas, tables, strict=True)]
        count = learners * len(sizes) * sum(math.prod(map(len, sweep.values())) for sweep in sweeps)
        if count > MAX_CELLS:
            raise InputError(f"the sweep has {count:,} cells or rows; allowed: at most {MAX_CELLS:,}")
        for schema, table, sweep in zip(schemas, tables, sweeps, strict=True):
            name = model_name(table)
            check_schema(schema, name)
            for values in itertools.product(*sweep.values()):
                model = validated(schema, dict(zip(sweep, values, strict=True)), f"{name}: ")
                yield name, adopted(model, sizes) if isinstance(model, OwnModel) else model


def check_schema(schema: type[Declaration], name: str) -> None:
    for key in schema.model_fields.keys() & {"name", *dir(OwnModel)}:
        raise InputError(f"{name}: a parameter cannot be named {key}, which models use; rename it")
    if missing := sorted(schema.__abstractmethods__):
        raise InputError(f"{name} needs a method named {missing[0]}")


def model_name(table: Mapping[str, Any]) -> str:
    name = table.get("name", DEFAULT_MODEL)
    return str(word(name) if isinstance(name, str) and word(name) in MODELS else getattr(name, "__name__", name))


def sweeps_of(schema: type[Declaration], table: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The values of each parameter. A list is swept, unless the parameter itself is one."""
    sweeps = {}
    for key, value in table.items():
        if key == "name":
            continue
        values, field = listed(plain(value)), schema.model_fields.get(key)
        if field and _is_sequence(field.annotation) and not any(isinstance(item, list) for item in values):
            values = [values]
        if None in values:
            raise InputError(f"{key} = None is not valid; allowed: what an experiment file can hold")
        check_sweep(key, values)
        sweeps[key] = values
    return sweeps


def _is_sequence(annotation: Any) -> bool:
    origin = get_origin(annotation) or annotation
    if origin in (Annotated, Union, UnionType):
        return any(map(_is_sequence, get_args(annotation)))
    return origin in (tuple, list, Sequence)


def check_sweep(key: str, values: list[Any]) -> None:
    if not values:
        raise InputError(f"{key} = [] is empty; give at least one value")
    counts = Counter(value if isinstance(value, int | float | str) else repr(value) for value in values)
    for value, count in counts.items():
        if count > 1:
            raise InputError(f"{key} has the value {value} more than once; a sweep takes each value once")
