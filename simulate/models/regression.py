"""Learners of the form y = wᵀe(x) + N(0, I), where e is orthonormal and w is a function of the parameters."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from simulate.models.convergence import REGULAR, Convergence, Rate
from simulate.models.coordinates import Coordinates
from simulate.models.model import Model, PyMCModel, Tensor
from simulate.models.targets import LIKELIHOOD, Terrain
from simulate.models.tensors import product
from simulate.values import Array


class Regression(Model):
    """Their PyMC models name the (J, outputs) or (J,) array `w`, and it is all that the measures read."""

    of_truth = ("distance", "a0", "b0", "true_rank")
    terrain: ClassVar[Terrain] = Terrain.UNKNOWN
    """In the learner's own variables."""
    has_one_peak: ClassVar[bool] = True
    """As for any product of free matrices."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of features and of outputs."""

    @abstractmethod
    def true_w(self, n: int) -> Array:
        """The truth's w, with J · outputs entries."""

    @abstractmethod
    def prior_w(self) -> Tensor:
        """Declare the learner's own variables with their priors, and return w."""

    def coordinates(self) -> Coordinates:
        """Those in which NUTS does best."""
        return AsWritten.of(self)

    def inputs(self, n: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((n, self.shape[0]))

    def features(self, x: Array) -> Array:
        return x

    @property
    def family(self) -> str:
        """Names the distribution of x and the features. Two regressions of one family and shape share both."""
        return "gaussian"

    @property
    def radial(self) -> bool:
        """Whether the prior of w is the same in every direction."""
        return False

    @property
    def rate(self) -> Rate:
        return REGULAR

    def convergence(self) -> Convergence:
        """A prior of unit scale outweighs the data until it is wider than both the truth and the posterior."""
        return Convergence(self.rate, float(self.shape[0] + np.sum(self.true_w(1) ** 2)) / 2)

    def w0(self, n: int) -> Array:
        return self.true_w(n).reshape(self.shape)

    def truth(self, n: int) -> Mapping[str, Array]:
        return {"w": self.w0(n)}

    def learner(self, x: Tensor, y: Tensor) -> None:
        import pymc as pm

        pm.Normal("y", x @ pm.Deterministic("w", self.prior_w()), 1, observed=y)

    def y_shape(self) -> tuple[int, ...]:
        return () if self.shape[1] == 1 else self.shape[1:]

    def as_seen(self, x: Array) -> Array:
        return self.features(x)

    def recorded(self, learner: PyMCModel) -> list[str]:
        return [*super().recorded(learner), "w"]

    @property
    def point_size(self) -> int:
        return max(self.shape)


@dataclass(frozen=True)
class AsWritten(Coordinates):
    """The learner's own variables."""

    identity: str
    model: Regression = field(repr=False)

    @classmethod
    def of(cls, model: Regression) -> "AsWritten":
        return cls(model.shape, model.identity(), model)

    def declare(self, data: dict[str, Tensor]) -> Tensor:
        """Up to a constant, the log-likelihood is wᵀEᵀy − wᵀEᵀE·w/2."""
        import pymc as pm

        w = self.model.prior_w()
        pm.Potential(LIKELIHOOD, (w * (data["cross"] - product(data["gram"], w) / 2)).sum())
        return w

    def recorded(self, learner: PyMCModel) -> list[str]:
        return self.model.recorded(learner)

    @property
    def terrain(self) -> Terrain:
        return self.model.terrain

    @property
    def has_one_peak(self) -> bool:
        return self.model.has_one_peak
