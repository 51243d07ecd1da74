"""What inference gives for one dataset: draws, a mixture in closed form, or an optimum."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from simulate.models.targets import Quadrature
from simulate.values import Array, Arrays

NODES = 48
_EXACT_DRAWS = 1000


class Draws(NamedTuple):
    """Every array starts with the axes (chain, draw)."""

    variables: Arrays
    diverging: Array | None = None
    """None where the draws are independent, and so need no diagnostics."""

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.variables.values())).shape[:2]

    def pooled(self) -> Arrays:
        """With a row for each draw, chain after chain."""
        return {name: values.reshape(-1, *values.shape[2:]) for name, values in self.variables.items()}

    def draws(self) -> "Draws":
        return self


class Solved:
    """A posterior by quadrature."""

    def __init__(self, quadrature: Quadrature, data: Arrays, seed: int) -> None:
        self._quadrature, self._data, self._seed = quadrature, data, seed
        self.mixture = quadrature(data, NODES)

    def draws(self) -> Draws:
        """Independent ones, on nodes so fine that a histogram does not show them."""
        rng, mixture = np.random.default_rng(self._seed), self._quadrature(self._data, 2 * _EXACT_DRAWS)
        k = rng.choice(len(mixture.log_weights), _EXACT_DRAWS, p=np.exp(mixture.log_weights))
        deviations = np.sqrt(mixture.variances[k])
        w = mixture.means[k] + (deviations * rng.standard_normal(deviations.shape)) @ mixture.basis.T
        return Draws({name: values[None] for name, values in {**mixture.variables(k, w), "w": w}.items()})


class Ending(Enum):
    """How an optimiser's best start ended."""

    REACHED = auto()
    RUNS_AWAY = auto()
    """The objective has levelled off, on a way that leads to infinity."""
    CREEPS = auto()
    """The objective has levelled off, but the steps ran out before the point came to rest."""
    FALLS = auto()
    """The objective was still falling, or had no value."""


class Optimum(NamedTuple):
    """A point as four equal draws, or independent draws of a variational posterior."""

    end: Draws
    ending: Ending
    parameters: int
    """How many the model has."""
    before_edge: Draws | None
    """Where the optimum is on the edge of a parameter's range: a fit that is nearly as good, and further inside."""

    def draws(self) -> Draws:
        return self.end


type Fit = Draws | Solved | Optimum
