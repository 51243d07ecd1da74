"""What theory says about each model. Only the comparison imports this; nothing that measures may."""

import math
from collections.abc import Mapping
from functools import singledispatch
from pathlib import Path
from typing import Any

from simulate import theory
from simulate.errors import InputError
from simulate.experiment.sweeps import DEFAULT_MODEL, Catalogue
from simulate.models.builtin.linear_network import LinearNetwork
from simulate.models.builtin.normal_mixture import NormalMixture
from simulate.models.builtin.regular_linear import RegularLinear
from simulate.models.builtin.scaled_linear import ScaledLinear
from simulate.models.builtin.scaled_polynomial import ScaledPolynomial
from simulate.models.builtin.scaled_tanh import ScaledTanh
from simulate.models.builtin.tanh_network import TanhNetwork
from simulate.models.model import Model
from simulate.values import as_field

type Known = Mapping[str, float]


@singledispatch
def known(model: Model) -> Known:
    """`lambda` and `mu`, with their numerical `error` where it matters; or `rlct` and `multiplicity`; or nothing."""
    return model.theory()


def _coefficients(values: tuple[float, ...]) -> Known:
    return dict(zip(("lambda", "mu", "error"), values, strict=False))


@known.register
def _(model: ScaledLinear) -> Known:
    if model.radial:
        return _coefficients(theory.theorem2(model.dim, float(model.parameters()["distance"])))
    return _coefficients(theory.linear_theorem1(model.prior, model.scales, 1.0, model.true_w(1)))


@known.register
def _(model: RegularLinear) -> Known:
    return _coefficients((float(model.dim), -float(model.dim)))


@known.register
def _(model: ScaledPolynomial) -> Known:
    return _coefficients(theory.polynomial_theorem1(model.degree, model.a0, model.b0))


@known.register
def _(model: ScaledTanh) -> Known:
    return _coefficients(theory.tanh_theorem1(model.a0, model.b0))


@known.register
def _(model: LinearNetwork) -> Known:
    return theory.linear_network(model.widths, model.true_rank)._asdict()


@known.register
def _(model: TanhNetwork) -> Known:
    return theory.tanh_network(model.hidden)._asdict()


@known.register
def _(model: NormalMixture) -> Known:
    return theory.normal_mixture(model.free_means)._asdict()


def limits_of(values: Known) -> dict[str, float]:
    """The limit of each measure, or NaN. Where the truth is fixed and the model can express it, λ = 2·rlct."""
    if math.isinf(values.get("error", 0)):
        values = {}
    lam, mu = values.get("lambda", 2 * values.get("rlct", math.nan)), values.get("mu", math.nan)
    return {
        "two_n_G": lam,
        "two_n_T": mu,
        "two_n_WAIC": lam,
        "two_n_LOO": lam,
        "rlct": values.get("rlct", lam / 2),
        "nu": (lam - mu) / 4,
    }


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
