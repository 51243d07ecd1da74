"""What theory says about each model. Only the comparison imports this; nothing that measures may."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simulate import theory
from simulate.errors import InputError
from simulate.experiment.sweeps import DEFAULT_MODEL, Catalogue
from simulate.measures.catalogue import MEASURES
from simulate.models.model import Model
from simulate.values import as_field

type Known = Mapping[str, float]


def known(model: Model) -> Known:
    """`lambda` and `mu`, with their numerical `error` where it matters; or `rlct` and `multiplicity`; or nothing."""
    claim = model.claim()
    if claim.function is None:
        return claim.stated
    values = getattr(theory, claim.function)(*claim.arguments)._asdict()
    return {"lambda" if key == "lam" else key: value for key, value in values.items()}


def limits_of(values: Known) -> dict[str, float]:
    """The limit of each measure, or NaN. Where the truth is fixed and the model can express it, λ = 2·rlct."""
    if math.isinf(values.get("error", 0)):
        values = {}
    lam, mu = values.get("lambda", 2 * values.get("rlct", math.nan)), values.get("mu", math.nan)
    limits = {
        name: sum(weight * value for weight, value in zip(measure.limit, (lam, mu), strict=True) if weight)
        for name, measure in MEASURES.items()
        if measure.limit is not None
    }
    return limits | {name: values[name] for name in limits.keys() & values.keys()}


def theory_rows(name: str | None, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A row for each choice of `parameters`: their values, and then what theory knows."""
    table = {"name": name or DEFAULT_MODEL, **parameters}
    models = [model for _, model in Catalogue.beside(Path()).variants([table], [1])]
    # `basis` and `prior` are shown only when asked for, so that Theorem 2's table is dim,distance,lambda,mu.
    keys = [key for key in models[0].parameters() if key in parameters or key not in ("basis", "prior")]
    rows = []
    for model in models:
        if not (values := known(model)):
            raise InputError(f"{name} declares no theory; give it a method theory()")
        rows.append({key: as_field(model.parameters()[key]) for key in keys} | dict(values))
    columns = dict.fromkeys(key for row in rows for key in row)
    return [columns | row for row in rows]
