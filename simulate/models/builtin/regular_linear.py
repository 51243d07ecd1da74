"""The regular learner that the paper compares with: y = Σ w_j e_j(x), w ~ N(0, I)."""

import math

import numpy as np

from simulate.models.builtin.linear import Linear
from simulate.models.coordinates import Coordinates, diagonalised
from simulate.models.model import Claim, PyMCModel, Tensor
from simulate.models.targets import Mixture, Quadrature, Terrain
from simulate.values import Array, Arrays, padded


class RegularLinear(Linear):
    name = "regular-linear"

    @property
    def radial(self) -> bool:
        return True

    def true_w(self, n: int) -> Array:
        return padded(self.distance / math.sqrt(n), self.dim)

    def prior_w(self) -> Tensor:
        import pymc as pm

        return pm.Normal("coefficients", shape=self.dim)

    def coordinates(self) -> Coordinates:
        return Whitened(self.shape)

    def recorded(self, learner: PyMCModel) -> list[str]:
        return ["w"]

    def claim(self) -> Claim:
        return Claim("the theory of regular models", stated={"lambda": float(self.dim), "mu": -float(self.dim)})


class Whitened(Coordinates):
    """The posterior is Gaussian: Uᵀw ~ N(h/p, 1/p), with p = 1 + d."""

    def statistics(self, gram: Array, cross: Array, n: int) -> Arrays:
        return diagonalised(gram, cross)

    def declare(self, data: dict[str, Tensor]) -> Tensor:
        import pymc as pm

        p = 1 + data["d"]
        return data["rotation"] @ (data["h"] / p + pm.Normal("z", shape=self.shape[0]) / p**0.5)

    def recorded(self, learner: PyMCModel) -> list[str]:
        return ["w"]

    @property
    def terrain(self) -> Terrain:
        return Terrain.ROUND

    def quadrature(self) -> Quadrature:
        return _gaussian


def _gaussian(data: Arrays, nodes: int) -> Mixture:
    h, p, rotation = data["h"], 1 + data["d"], data["rotation"]
    log_bayes_factor = float(np.sum(h**2 / p - np.log(p)) / 2)
    return Mixture(np.zeros(1), (rotation @ (h / p))[None], rotation, 1 / p[None], log_bayes_factor, lambda k, w: {})
