"""Coordinates for the paper's learner, w = a·b. NUTS on (a, b) itself diverges in the funnel at a = 0."""

import math
from dataclasses import dataclass, field

import numpy as np

from simulate.models.builtin.priors import PRIORS
from simulate.models.builtin.quadrature import posterior_rule
from simulate.models.coordinates import Coordinates, diagonalised
from simulate.models.model import PyMCModel, Tensor
from simulate.models.targets import Mixture, Quadrature, Terrain
from simulate.values import Array, Arrays


@dataclass(frozen=True)
class Funnel(Coordinates):
    prior: str
    scales: Array = field(repr=False)
    """Those of b. They enter as data, so that a sweep over them compiles once."""

    def statistics(self, gram: Array, cross: Array, n: int) -> Arrays:
        scales = self.scales
        data = diagonalised(gram * scales * scales[:, None], scales * cross)
        return data | {"scales": scales, "root_n": np.array(math.sqrt(n) * scales.max())}

    def declare(self, data: dict[str, Tensor]) -> Tensor:
        """Sample (|a|, z), where Uᵀb = a·h/p + z/√p with p = 1 + a²d: given a, z is N(0, I) for the normal prior.

        (−a, −b) is the same function, so a ≥ 0 loses nothing. The posterior of a spans 1/√n to 1, and then meets the
        prior's Gaussian tail: a = softplus(u − log √n) is logarithmic over the first and linear in the second.
        """
        import pymc as pm
        import pytensor.tensor as pt

        prior, d, h = PRIORS[self.prior], data["d"], data["h"]
        u, z = pm.Flat("u") - pt.log(data["root_n"]), pm.Flat("z", shape=self.shape[0])
        a = pm.Deterministic("a", pt.softplus(u))
        p = prior.precision(self.shape[0]) + a**2 * d
        b, log_prior = prior.carry(a * h / p + z / pt.sqrt(p), p, data["rotation"])
        log_jacobian = u - a - pt.log(p).sum() / 2
        pm.Potential("density", (a * b * (h - a * b * d / 2)).sum() - a**2 / 2 + log_prior + log_jacobian)
        return a * pm.Deterministic("b", data["scales"] * (data["rotation"] @ b))

    def recorded(self, learner: PyMCModel) -> list[str]:
        return ["a", "b", "w"]

    @property
    def terrain(self) -> Terrain:
        return Terrain.ROUND

    def quadrature(self) -> Quadrature | None:
        return _mixture if self.prior == "normal" else None


def _mixture(data: Arrays, nodes: int) -> Mixture:
    """Given a, Uᵀw is N(a²h/p, a²/p), and the marginal of a is N(a)·Π p^(-1/2)·exp(a²h²/2p)."""
    d, h, root_n = data["d"], data["h"], data["root_n"]

    def log_density(t: Array) -> Array:
        a2 = (np.sinh(t) / root_n) ** 2
        p = 1 + np.outer(a2, d)
        log_prior = np.log(np.cosh(t) * math.sqrt(2 / math.pi) / root_n) - a2 / 2
        values: Array = log_prior + (a2 * (1 / p @ h**2) - np.log(p).sum(axis=1)) / 2
        return values

    # Where the data outweigh the prior of a, its mode is at √‖ŵ‖.
    largest_a = 10 + 2 * np.sum((h / np.maximum(d, 1e-9 * d[-1])) ** 2) ** 0.25
    t, log_weights, log_integral = posterior_rule(log_density, 0, math.asinh(largest_a * root_n), nodes)
    a = np.sinh(t)[:, None] / root_n
    variances = a**2 / (1 + a**2 * d)
    basis = data["scales"][:, None] * data["rotation"]
    means = (variances * h) @ basis.T
    return Mixture(log_weights, means, basis, variances, log_integral, lambda k, w: {"a": a[k, 0], "b": w / a[k]})
