"""Learners of the form y = wᵀe(x) + N(0, I), where e is orthonormal and w is a function of the parameters.

Their likelihood needs only EᵀE and Eᵀy, so a fit does not grow with n, and the noise that matters can be steered.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulate.models.tensors import data_variables, product
from simulate.models.model import Arrays, Dataset, Effort, Model, PyMCModel, Tensor, named_columns
from simulate.values import Array


@dataclass
class RegressionDataset(Dataset):
    """A dataset with its features E, (n, J), and its noise, (n, outputs).

    `raw_noise` is the noise before any steering: independent of both E and g. `gram` is EᵀE and `cross` is Eᵀy.
    """

    features: Array
    noise: Array
    raw_noise: Array
    gram: Array
    cross: Array


class Mixture(NamedTuple):
    """A posterior of w with one output: Σ_k exp(log_weights_k) · N(means_k, basis · diag(variances_k) · basisᵀ)."""

    log_weights: Array
    means: Array
    basis: Array
    variances: Array
    log_bayes_factor: float
    variables: Callable[[Array, Array], Arrays]
    """The model's own variables, from draws of the component k and of w."""


class Regression(Model):
    """The base of such learners. Their PyMC models name the (J, outputs) or (J,) array `w`."""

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

    def sampled_w(self, data: dict[str, Tensor]) -> Tensor:
        """Declare the variables of the fast form, with all of their density, and return w."""
        import pymc as pm

        w = self.prior_w()
        pm.Potential("likelihood", (w * (data["cross"] - product(data["gram"], w) / 2)).sum())
        return w

    def inputs(self, n: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((n, self.shape[0]))

    def features(self, x: Array) -> Array:
        return x

    def mean(self, learner: PyMCModel, x: Array) -> Tensor:
        """The regression function of the literal model."""
        return self.features(x) @ learner["w"]

    def exact(self, data: Arrays, nodes: int) -> Mixture:
        """The posterior by quadrature, for the models that override this."""
        raise NotImplementedError

    @property
    def point_size(self) -> int:
        return max(self.shape)

    @property
    def radial(self) -> bool:
        """Whether the prior of w is the same in every direction."""
        return False

    def onset(self) -> float:
        """A prior of unit scale outweighs the data until it is wider than both the truth and the posterior."""
        return float(self.shape[0] + np.sum(self.true_w(1) ** 2)) / 2

    def w0(self, n: int) -> Array:
        return self.true_w(n).reshape(self.shape)

    def draw(self, n: int, rng: np.random.Generator, g: Array | None = None) -> RegressionDataset:
        """n points from the truth. Given `g`, the noise is moved so that (EᵀE)^(-1/2)·Eᵀ·noise = g.

        If g ~ N(0, I), the dataset has the true distribution either way.
        """
        x = self.inputs(n, rng)
        features = self.features(x)
        gram = features.T @ features
        raw_noise = noise = rng.standard_normal((n, self.shape[1]))
        if g is not None:
            d, rotation = np.linalg.eigh(gram)
            kept = d > 1e-9 * d[-1]  # a direction lost in rounding keeps its raw noise, which is as true
            d, rotation = d[kept, None], rotation[:, kept]
            change = rotation.T @ g / np.sqrt(d) - rotation.T @ (features.T @ raw_noise) / d
            noise = raw_noise + features @ (rotation @ change)
        y = features @ self.w0(n) + noise
        return RegressionDataset(x, self.squeezed(y), features, noise, raw_noise, gram, features.T @ y)

    def squeezed(self, values: Tensor) -> Tensor:
        """Drop the axis of outputs where there is just one."""
        return values[:, 0] if self.shape[1] == 1 else values

    def statistics(self, dataset: Dataset) -> Arrays:
        assert isinstance(dataset, RegressionDataset)
        return self.sufficient(dataset.gram, self.squeezed(dataset.cross), len(dataset.y))

    def sufficient(self, gram: Array, cross: Array, n: int) -> Arrays:
        """EᵀE and Eᵀy as `sampled_w` and `exact` want them."""
        return {"gram": gram, "cross": cross}

    def literal(self, data: Arrays) -> PyMCModel:
        import pymc as pm

        with pm.Model() as learner:
            pm.Deterministic("w", self.prior_w())
            pm.Normal("y", self.mean(learner, data["x"]), 1, observed=data["y"])
        return learner

    def as_seen(self, x: Array) -> Array:
        return self.features(x)

    def y_shape(self) -> tuple[int, ...]:
        return () if self.shape[1] == 1 else self.shape[1:]

    def learner(self, x: Tensor, y: Tensor) -> None:
        import pymc as pm

        pm.Normal("y", x @ pm.Deterministic("w", self.prior_w()), 1, observed=y)

    def fast(self, data: Arrays) -> PyMCModel:
        import pymc as pm

        with pm.Model() as learner:
            pm.Deterministic("w", self.sampled_w(data_variables(data)))
        return learner

    def effort(self) -> Effort:
        size = self.shape[0] * self.shape[1]
        return Effort(chains=1, warmup=100 if size <= 16 else 200, draws=1000, batch=64 if size <= 64 else 4)

    def columns(self, dataset: Dataset) -> dict[str, Array]:
        return named_columns("e", self.features(dataset.x)) | named_columns("y", dataset.y)


def diagonalised(gram: Array, cross: Array) -> dict[str, Array]:
    """EᵀE = U·diag(d)·Uᵀ and h = UᵀEᵀy, with U as `rotation`."""
    d, rotation = np.linalg.eigh(gram)
    return {"d": np.maximum(d, 0), "h": rotation.T @ cross, "rotation": rotation}
