"""Learners y = a Σ f_j(b) e_j(x) with a scalar b, uniform on an interval: eq. (3) of the paper."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from types import ModuleType
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from simulate.bounds import MAX_DISTANCE
from simulate.models.builtin.quadrature import posterior_rule
from simulate.models.convergence import Convergence
from simulate.models.coordinates import Coordinates
from simulate.models.model import PyMCModel, Tensor
from simulate.models.regression import Regression
from simulate.models.targets import Mixture, Quadrature, Terrain
from simulate.values import Amplitude, Array, Arrays


class Curve(Coordinates):
    """Given b, a is N(f·Eᵀy/p, 1/p), with p = 1 + fᵀEᵀEf."""

    interval: ClassVar[tuple[float, float]]

    @abstractmethod
    def f(self, b: Tensor, xp: ModuleType) -> Tensor:
        """f_j(b) along a new last axis. `xp` is NumPy or `pytensor.tensor`."""

    def _given_b(self, b: Tensor, data: Mapping[str, Tensor], xp: ModuleType) -> tuple[Tensor, ...]:
        """f, the mean and the precision of a, and the log Bayes factor against y = 0."""
        f = self.f(b, xp)
        p = 1 + (f @ data["gram"] * f).sum(axis=-1)
        mean = f @ data["cross"] / p
        return f, mean, p, (mean**2 * p - xp.log(p)) / 2

    def declare(self, data: dict[str, Tensor]) -> Tensor:
        """Sample (u, z), where b = Φ(u) stretched over the interval, and a = mean + z/√p."""
        import pymc as pm
        import pytensor.tensor as pt

        low, high = self.interval
        b = pm.Deterministic("b", low + (high - low) * (1 + pt.erf(pm.Normal("u") / math.sqrt(2))) / 2)
        f, mean, p, log_evidence = self._given_b(b, data, pt)
        pm.Potential("evidence", log_evidence)
        return pm.Deterministic("a", mean + pm.Normal("z") / pt.sqrt(p)) * f

    def _mixture(self, data: Arrays, nodes: int) -> Mixture:
        low, high = self.interval
        b, log_weights, log_integral = posterior_rule(lambda b: self._given_b(b, data, np)[3], low, high, nodes)
        f, mean, p, _ = self._given_b(b, data, np)

        def variables(k: Array, w: Array) -> Arrays:
            return {"a": (w * f[k]).sum(axis=1) / (f[k] ** 2).sum(axis=1), "b": b[k]}

        log_bayes_factor = log_integral - math.log(high - low)
        return Mixture(log_weights, mean[:, None] * f, f.T, np.diag(1 / p), log_bayes_factor, variables)

    def quadrature(self) -> Quadrature:
        return self._mixture

    def recorded(self, learner: PyMCModel) -> list[str]:
        return ["a", "b", "w"]

    @property
    def terrain(self) -> Terrain:
        return Terrain.STANDARDISED


class ScaledCurve(Regression):
    has_one_peak = False

    a0: Amplitude = 0.0
    b0: float

    @abstractmethod
    def coordinates(self) -> Curve: ...

    @property
    def shape(self) -> tuple[int, int]:
        return self.coordinates().shape

    @model_validator(mode="after")
    def _check_distance(self) -> Self:
        if (distance := np.linalg.norm(self.true_w(1))) > MAX_DISTANCE:
            raise ValueError(f"a0 and b0 give the distance {distance:g}; allowed: at most {MAX_DISTANCE:,}")
        return self

    def true_w(self, n: int) -> Array:
        return np.asarray(self.a0 / math.sqrt(n) * self.coordinates().f(np.array(self.b0), np))

    def convergence(self) -> Convergence:
        """Given b, the prior of w has the scale ‖f(b)‖. Where that is under 1, it outweighs the data for longer."""
        rate, onset = super().convergence()
        curve = self.coordinates()
        lengths = np.linalg.norm(curve.f(np.linspace(*curve.interval, 16), np), axis=1)
        return Convergence(rate, onset * max(float(np.mean(lengths**-2)), 1))

    def prior_w(self) -> Tensor:
        import pymc as pm
        import pytensor.tensor as pt

        return pm.Normal("a") * self.coordinates().f(pm.Uniform("b", *self.coordinates().interval), pt)
