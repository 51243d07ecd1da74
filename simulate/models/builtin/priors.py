"""Priors of b in `scaled-linear`, and the changes of variables that take their boundaries out of NUTS's way.

`Funnel` proposes v, Gaussian given a as if the prior were N(0, I/precision). A prior then carries v into its
support. Vectors here are in the eigenbasis of EᵀE: v stands for Uᵀv and b for Uᵀb.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simulate.models.model import Tensor


class Prior(NamedTuple):
    literal: Callable[[int], Tensor]
    """Declares b in `dim` dimensions, at unit scale."""
    precision: Callable[[int], float]
    carry: Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]
    """From v, its precisions p and U: b, and the log of its density times the Jacobian, up to a constant."""


def _normal(dim: int) -> Tensor:
    import pymc as pm

    return pm.Normal("unit_b", shape=dim)


def _box(dim: int) -> Tensor:
    import pymc as pm

    return pm.Uniform("unit_b", -1, 1, shape=dim)


def _ball(dim: int) -> Tensor:
    """v/√(1 + ‖v‖²) is uniform on the ball where v has the density (1 + ‖v‖²)^(-dim/2 - 1): a Student's t."""
    import pymc as pm

    v = pm.MvStudentT("unbounded_b", nu=2, mu=np.zeros(dim), scale=np.eye(dim) / 2)
    return v / pm.math.sqrt(1 + (v**2).sum())


def _soft_clip(v: Tensor, softness: Tensor) -> tuple[Tensor, Tensor]:
    """Map the line onto (-1, 1), and give the log slope.

    The map is the identity until `softness` from either end. With the posterior's own width as the softness, a
    boundary looks to NUTS like an exponential tail of unit scale.
    """
    import pytensor.tensor as pt

    above, below = (v + 1) / softness, (v - 1) / softness
    clipped = softness * (pt.softplus(above) - pt.softplus(below)) - 1
    return clipped, pt.log1mexp(-2 / softness) - pt.softplus(-above) - pt.softplus(below)


def _carry_normal(v: Tensor, p: Tensor, rotation: Tensor) -> tuple[Tensor, Tensor]:
    return v, -(v**2).sum() / 2


def _carry_box(v: Tensor, p: Tensor, rotation: Tensor) -> tuple[Tensor, Tensor]:
    b, log_slope = _soft_clip(rotation @ v, (rotation**2 @ (1 / p)) ** 0.5)
    return b @ rotation, log_slope.sum()


def _carry_ball(v: Tensor, p: Tensor, rotation: Tensor) -> tuple[Tensor, Tensor]:
    import pytensor.tensor as pt

    length = pt.sqrt((v**2).sum() + 1e-12)  # the offset keeps the gradient finite at v = 0
    radius, log_slope = _soft_clip(length, (1 / p).mean() ** 0.5)
    return v * radius / length, log_slope + (v.shape[0] - 1) * pt.log(radius / length)


PRIORS = {
    "normal": Prior(_normal, lambda dim: 1, _carry_normal),
    "ball": Prior(_ball, lambda dim: dim + 2, _carry_ball),
    "box": Prior(_box, lambda dim: 3, _carry_box),
}
