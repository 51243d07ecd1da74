"""Orthonormal functions e_j(x), with the distribution of x that makes them so."""

from typing import Annotated, Literal

import numpy as np

from simulate.models.regression import Regression
from simulate.values import Array, Dim, Distance, Word


class Linear(Regression):
    """A learner with one output and `dim` features from a named basis.

    gaussian: e(x) = x ~ N(0, I). fourier: √2·cos(πx), √2·sin(πx), √2·cos(2πx), … legendre: √(2j + 1)·P_j(x) from
    j = 1. For the last two, x ~ U[-1, 1].
    """

    dim: Dim = 2
    distance: Distance = 0.0
    basis: Annotated[Literal["gaussian", "fourier", "legendre"], Word] = "gaussian"

    @property
    def shape(self) -> tuple[int, int]:
        return self.dim, 1

    @property
    def family(self) -> str:
        return self.basis

    def inputs(self, n: int, rng: np.random.Generator) -> Array:
        return super().inputs(n, rng) if self.basis == "gaussian" else rng.uniform(-1, 1, n)

    def features(self, x: Array) -> Array:
        if self.basis == "gaussian":
            return x
        j = np.arange(self.dim)
        if self.basis == "legendre":
            values: Array = np.polynomial.legendre.legvander(x, self.dim)[:, 1:]
            values *= np.sqrt(2 * j + 3)
            return np.asarray(values)
        values = np.multiply.outer(x, np.pi * (j // 2 + 1))
        values -= np.pi / 2 * (j % 2)
        np.cos(values, out=values)
        values *= np.sqrt(2)
        return np.asarray(values)
