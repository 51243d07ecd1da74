"""From `[[learner]]` tables to the learners of one truth."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from simulate.bounds import MAX_BETA
from simulate.errors import InputError
from simulate.experiment.sweeps import Catalogue, check_schema, check_sweep, model_name, sweeps_of
from simulate.experiment.validation import validated
from simulate.inference.methods import Method
from simulate.inference.posing import Learner
from simulate.models.matching import as_learner, has_truth
from simulate.models.model import Model
from simulate.models.own.model import Adopted, OwnModel
from simulate.values import Listed, Real, Word, as_text

type Table = Mapping[str, Any]
type Schema = type[Model] | type[OwnModel]


class Ways(BaseModel):
    """The keys of a `[[learner]]` table that are no part of its model."""

    model_config = ConfigDict(frozen=True)

    label: str = Field("", pattern=r"^[^\r\n]*$", description="one line of text")
    method: Annotated[list[Annotated[Method, Word]], Listed] = Field([Method.BAYES], description=", ".join(Method))
    beta: Annotated[list[Annotated[Real, Field(ge=1 / MAX_BETA, le=MAX_BETA)]], Listed] = Field(
        [1.0], description=f"one or more numbers from {1 / MAX_BETA} to {MAX_BETA:,}"
    )

    @classmethod
    def of(cls, table: Table) -> "Ways":
        ways = validated(cls, table, "learner: ")
        check_sweep("method", ways.method)
        check_sweep("beta", ways.beta)
        if Method.BAYES not in ways.method and ways.beta != [1]:
            raise InputError(f"learner: beta tempers the method bayes only, but method is {as_text(ways.method)}")
        return ways

    def pairs(self) -> list[tuple[Method, float]]:
        return [(way, float(beta)) for way in self.method for beta in (self.beta if way is Method.BAYES else [1])]


def count_learners(tables: Sequence[Table], truth: Schema, catalogue: Catalogue) -> int:
    """Before any is built."""
    schemas = (catalogue.find(table["name"]) if "name" in table else truth for table in tables)
    sweeps = ((Ways.of(table), _sweeps(schema, table)) for schema, table in zip(schemas, tables, strict=True))
    return sum(len(ways.pairs()) * math.prod(map(len, sweep.values())) for ways, sweep in sweeps)


def learners_of(
    tables: Sequence[Table], name: str, truth: Model, catalogue: Catalogue, sizes: list[int]
) -> list[Learner]:
    """Those of the truth `name`, which is its own learner where there is no table."""
    if not tables:
        return [Learner(truth)]
    learners: dict[str, Learner] = {}
    for learner in (found for table in tables for found in _of_table(table, name, truth, catalogue, sizes)):
        if _essence(learners.setdefault(learner.label, learner)) != _essence(learner):
            raise InputError(f"two learners have the label {learner.label}; give each a label of its own")
    # Two labels may name one learner, as where a sweep of the truth passes a learner's size. Each gets its own blocks.
    essences = [_essence(learner) for learner in learners.values()]
    return [learner._replace(copy=essences[:k].count(essences[k])) for k, learner in enumerate(learners.values())]


def _essence(learner: Learner) -> tuple[str, str, Method, float]:
    return learner.name, learner.model.identity(), learner.method, learner.beta


def _of_table(table: Table, truth_name: str, truth: Model, catalogue: Catalogue, sizes: list[int]) -> Iterator[Learner]:
    declared = truth.own if isinstance(truth, Adopted) else truth
    name = model_name(table) if "name" in table else truth_name
    schema = catalogue.find(table["name"]) if "name" in table else type(declared)
    check_schema(schema, name)
    ways, sweep = Ways.of(table), _sweeps(schema, table)
    for values in itertools.product(*sweep.values()):
        own = dict(zip(sweep, values, strict=True))
        model = _inheriting(schema, name, own, declared)
        is_same = type(model) is type(declared) and _of_learner(model) == _of_learner(declared)
        checked = truth if is_same else as_learner(model, name, truth, truth_name, sizes)
        expresses = has_truth(checked, truth)
        # A given label needs only what tells the table's learners apart.
        parts = [ways.label or (name.rpartition(":")[2] if name != truth_name else "")]
        parts += [f"{key}={as_text(value)}" for key, value in own.items() if not ways.label or len(sweep[key]) > 1]
        for method, beta in ways.pairs():
            way = f"beta={as_text(beta)}" if beta != 1 else method.value
            is_shown = len(ways.pairs()) > 1 or not (ways.label or (any(parts) and way == Method.BAYES))
            label = " ".join(filter(None, [*parts, way * is_shown]))
            yield Learner(checked, beta, method, label, "" if is_same else name, has_truth=expresses)


def _sweeps(schema: Schema, table: Table) -> dict[str, list[Any]]:
    for key in table.keys() & Ways.model_fields.keys() & schema.model_fields.keys():
        raise InputError(f"learner: {key} is both a key of [[learner]] and a parameter of its model; rename the second")
    for key in table.keys() & _of_truth(schema) & schema.model_fields.keys():
        raise InputError(f"learner: {key} belongs to the truth, and changes no learner; set it under [model]")
    return sweeps_of(schema, {key: value for key, value in table.items() if key not in Ways.model_fields})


def _of_truth(schema: Schema) -> set[str]:
    return set(schema.of_truth) if issubclass(schema, Model) else set()


def _of_learner(model: Model | OwnModel) -> dict[str, Any]:
    return {key: value for key, value in model if key not in _of_truth(type(model))}


def _inheriting(schema: Schema, name: str, own: Table, truth: Model | OwnModel) -> Model | OwnModel:
    """With the parameters that `[model]` sets, as far as it has them. Those of the truth alone come where they fit."""
    given = {key: value for key, value in truth if key in truth.model_fields_set and key in schema.model_fields} | {
        **own
    }
    bare = {key: value for key, value in given.items() if key not in _of_truth(schema)}
    distance = {
        key: value for key, value in truth.parameters().items() if key == "distance" and key in _of_truth(schema)
    }
    for values in (given if "b0" in given else given | distance, bare | distance):
        with suppress(InputError):
            return validated(schema, values)
    return validated(schema, bare, f"learner {name}: ")
