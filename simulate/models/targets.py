"""A posterior as inference takes it: a PyMC model that is built once, and whose `pm.Data` change with each fit.

Its density is log prior + β·log likelihood. β is part of the data, so one compiled function serves every β.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from simulate.models.model import PyMCModel
from simulate.values import Array, Arrays

LIKELIHOOD = "tempered_likelihood"
"""The name of the Potential that holds β·log likelihood, in a target that keeps the learner's own variables."""


class Terrain(Enum):
    """What a posterior looks like in a target's coordinates."""

    ROUND = auto()
    """Nearly Gaussian, with a gradient that costs next to nothing."""
    STANDARDISED = auto()
    """One mode, of about unit scale."""
    SHEET = auto()
    """A thin, curved sheet, along which the variables can turn into each other."""
    UNKNOWN = auto()


class Mixture(NamedTuple):
    """A posterior of w with one output: Σ_k exp(log_weights_k) · N(means_k, basis · diag(variances_k) · basisᵀ)."""

    log_weights: Array
    means: Array
    basis: Array
    variances: Array
    log_bayes_factor: float
    variables: Callable[[Array, Array], Arrays]
    """The model's own variables, from draws of the component k and of w."""


type Quadrature = Callable[[Arrays, int], Mixture]
"""The posterior for a target's data, on so many nodes."""


class Target(ABC):
    @property
    @abstractmethod
    def key(self) -> str:
        """Equal for two targets only if `build` gives the same graph: the key of every cache of code."""

    @abstractmethod
    def example(self) -> Arrays:
        """Fixed data of the right shapes, so that no compiled code depends on which fit asked for it first."""

    @abstractmethod
    def build(self) -> PyMCModel:
        """The model, with a `pm.Data` for each array of the data."""

    @abstractmethod
    def recorded(self, learner: PyMCModel) -> list[str]:
        """The variables to keep from each draw."""

    @property
    def terrain(self) -> Terrain:
        return Terrain.UNKNOWN

    @property
    def has_one_peak(self) -> bool:
        """Whether all local maxima are known to be the same function of x, so that an optimiser needs few starts."""
        return False

    @property
    def entries(self) -> int:
        """The numbers in one draw, where they are known without building the model."""
        return 1

    @property
    def is_ours(self) -> bool:
        """Whether this package's source holds all that the graph depends on, beside the key."""
        return True

    @property
    def is_padded(self) -> bool:
        """Whether its data have the shape of a skeleton's, so that its compiled code may serve cells of any n."""
        return False

    def quadrature(self) -> Quadrature | None:
        return None
