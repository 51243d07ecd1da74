"""Whether a truth and a learner suit an experiment's settings, and its tables."""

import json

from simulate.bounds import MAX_ENTRIES
from simulate.errors import InputError
from simulate.experiment.reading import WAYS
from simulate.experiment.settings import Settings
from simulate.experiment.sweeps import Catalogue
from simulate.inference import SAMPLERS
from simulate.inference.methods import Method
from simulate.inference.posing import Learner, target_of
from simulate.measures.catalogue import MEASURES, Needs
from simulate.measures.diagnostics import Diagnostics
from simulate.models.model import Model
from simulate.values import plain

FREE_FOR_PARAMETERS = {"criteria", "draws", *WAYS}
"""Settings whose names a model's own parameter may have. The keyword, and --set, then mean the parameter."""

_ALWAYS = {
    *(Settings.model_fields.keys() - FREE_FOR_PARAMETERS),
    *Diagnostics._fields,
    *("cell", "failed", "target_met", "measure", "limit", "limit_se", "half_width", "verdict", "note", "limit_from"),
}
_WITH_LEARNERS = {*WAYS, "against", "difference", "difference_se", "criterion", "share", "share_se"}


def check_places(settings: Settings, catalogue: Catalogue) -> None:
    """In TOML, a key at the end of the file falls into the last table."""
    for table, schema in zip(settings.model, catalogue.schemas(settings.model), strict=True):
        for key in table.keys() & {*Settings.model_fields, *WAYS} - schema.model_fields.keys():
            raise InputError(f"{key} stands under [model], but is a setting; move it above the first [model] line")
    for key in {key for table in settings.learner for key in table} & Settings.model_fields.keys():
        named = [table for table in settings.learner if "name" in table]
        if not any(key in schema.model_fields for schema in catalogue.schemas([*settings.model, *named])):
            raise InputError(f"{key} stands under [[learner]], but is a setting; move it above the first table")


def check_truth(name: str, model: Model, settings: Settings) -> None:
    """Its parameters become columns."""
    measures = (name for name, measure in MEASURES.items() if settings.criteria or measure.needs is not Needs.CRITERIA)
    columns = {name + suffix for name in measures for suffix in ("", "_se", "_sd", "_raw", "_theory")}
    for key in model.parameters().keys() & _ALWAYS.union(columns, _WITH_LEARNERS if settings.learner else ()):
        raise InputError(f"{name}: the parameter {key} has the name of a setting or a column; rename it")
    _check_model(name, model, settings)


def check_learner(name: str, learner: Learner, settings: Settings) -> None:
    model = learner.model
    if learner.method is Method.BAYES and not _serves(settings.sampler, model):
        offered = ", ".join(sampler for sampler in SAMPLERS if _serves(sampler, model))
        raise InputError(f"{name} with {model.parameters()} has no sampler {settings.sampler!r}; allowed: {offered}")
    _check_model(name, model, settings)


def _serves(sampler: str, model: Model) -> bool:
    engine = SAMPLERS[sampler]
    return not engine.closed_form or target_of(Learner(model), engine, 1).quadrature() is not None


def _check_model(name: str, model: Model, settings: Settings) -> None:
    if (entries := max(settings.n) * model.point_size) > MAX_ENTRIES:
        raise InputError(f"{name}: n·dim = {entries:,} at n = {max(settings.n):,}; allowed: at most {MAX_ENTRIES:,}")
    try:
        json.dumps(plain(list(model.parameters().values())))
    except TypeError as error:
        raise InputError(f"{name}: parameters must be numbers, text or lists of them ({error})") from None
