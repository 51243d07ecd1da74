"""The posterior of the deviation δ = w − w0 in a regression, as draws or as a Gaussian mixture.

At a point with features e and noise ε, the log-likelihood ratio is l = ε·u − ‖u‖²/2, where u = δᵀe.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simulate.measures.pointwise import Pointwise, loo_excess, pointwise, predictive_loss
from simulate.models.targets import Mixture
from simulate.values import Array

_ENTRIES = 2**22


class Points(NamedTuple):
    features: Array
    noise: Array

    def scores(self) -> Array:
        """φ = e ⊗ ε, a row for each point, so that ε·u = φ·δ."""
        return np.asarray(self.features[:, :, None] * self.noise[:, None]).reshape(len(self.noise), -1)


class SampledDeviation:
    """`mean` and `covariance` are those of δ, flattened."""

    def __init__(self, w: Array, w0: Array) -> None:
        flat = w.reshape(-1, w0.size) - w0.ravel()
        self.mean = flat.mean(axis=0)
        centred = flat - self.mean
        self.covariance = centred.T @ centred / len(flat)
        self._by_output = np.ascontiguousarray(flat.reshape(-1, *w0.shape).T)

    def log_ratio(self, points: Points) -> Array:
        total = None
        for delta, noise in zip(self._by_output, points.noise.T, strict=True):
            u = points.features @ delta
            term = u * -0.5
            term += noise[:, None]
            term *= u
            total = term if total is None else total + term
        return np.asarray(total)

    def loss(self, points: Points) -> tuple[Array, Array]:
        loss, bias = np.hstack([predictive_loss(part) for part in self._in_parts(points)])
        return loss, bias

    def pointwise(self, points: Points) -> Pointwise:
        return Pointwise(*np.hstack([pointwise(part) for part in self._in_parts(points)]))

    def loo_excess(self, points: Points) -> Array:
        return np.hstack([loo_excess(part) for part in self._in_parts(points)])

    def _in_parts(self, points: Points) -> Iterator[Array]:
        """l for a few points at a time, so that memory does not hold points × draws."""
        step = max(_ENTRIES // self._by_output.shape[2], 1)
        for start in range(0, len(points.noise), step):
            yield self.log_ratio(Points(*(values[start : start + step] for values in points)))


class ExactDeviation:
    """In component k, ε − u is N(r_k, v_k), so every average over w has a closed form."""

    def __init__(self, mixture: Mixture, w0: Array) -> None:
        self._mixture, self._weights, self._means = mixture, np.exp(mixture.log_weights), mixture.means - w0.ravel()
        self.mean = self._weights @ self._means
        centred = self._means - self.mean
        within = mixture.basis * (self._weights @ mixture.variances) @ mixture.basis.T
        self.covariance = centred.T * self._weights @ centred + within

    def _components(self, points: Points) -> tuple[Array, Array]:
        """r² and v, as (component, point)."""
        r = points.noise.T - self._means @ points.features.T
        return r * r, self._mixture.variances @ np.square(self._mixture.basis.T @ points.features.T)

    def _log_mean(self, points: Points, r2: Array, v: Array, sign: int) -> Array:
        """log E[e^(sign·l)]: in a component, e^(sign·(ε² − r²/s)/2)/√s with s = 1 + sign·v."""
        spread = 1 + sign * v
        exponent = self._mixture.log_weights[:, None] - sign / 2 * r2 / spread
        top = exponent.max(axis=0)
        total = (np.exp(exponent - top) / np.sqrt(spread)).sum(axis=0)
        return np.asarray(np.log(total) + top + sign / 2 * points.noise[:, 0] ** 2)

    def loss(self, points: Points) -> tuple[Array, Array]:
        return -self._log_mean(points, *self._components(points), 1), np.zeros(len(points.noise))

    def pointwise(self, points: Points) -> Pointwise:
        r2, v = self._components(points)
        means = (r2 + v) / 2
        variance = self._weights @ (v * (r2 + v / 2) + (means - self._weights @ means) ** 2)
        return Pointwise(-self._log_mean(points, r2, v, 1), variance)

    def loo_excess(self, points: Points) -> Array:
        loss, variance = self.pointwise(points)
        return np.asarray(self._log_mean(points, *self._components(points), -1) - loss - variance)
