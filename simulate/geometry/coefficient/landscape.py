"""A model as the annealing sees it: a prior, and K = ½‖r‖² for a few residuals r."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulate.values import Array

type Indices = NDArray[np.intp]


class Landscape(NamedTuple):
    """Each function takes positions, a row for each particle, in PyMC's unconstrained coordinates."""

    log_prior: Callable[[Array], Sequence[Array]]
    """The log density, and its gradient."""
    residuals: Callable[[Array], Sequence[Array]]
    """r, and the transpose of its Jacobian: (particles, k) and (particles, d, k)."""

    def at(self, positions: Array) -> "Particles":
        parts = (positions, *self.log_prior(positions), *self.residuals(positions))
        return Particles(*(np.array(part) for part in parts))


class Particles(NamedTuple):
    """Positions with all that a move needs to know of them."""

    positions: Array
    log_prior: Array
    gradient: Array
    residuals: Array
    jacobian: Array

    @property
    def divergence(self) -> Array:
        """K, which is infinite where the prior or the likelihood is not finite."""
        values = squared(self.residuals) / 2
        return np.where(np.isfinite(values + self.log_prior), values, np.inf)

    def take(self, rows: Indices) -> "Particles":
        return Particles(*(part[rows] for part in self))

    def put(self, rows: Indices, others: "Particles") -> None:
        for part, new in zip(self, others, strict=True):
            part[rows] = new


def squared(vectors: Array) -> Array:
    """The squared length of each row."""
    return np.asarray(np.einsum("pk,pk->p", vectors, vectors))
