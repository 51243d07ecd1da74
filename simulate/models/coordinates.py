"""Targets for a regression. Its likelihood needs only EᵀE and Eᵀy, so a fit does not grow with n."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from simulate.models.model import PyMCModel, Tensor
from simulate.models.targets import Target
from simulate.models.tensors import data_variables
from simulate.values import Array, Arrays


@dataclass(frozen=True)
class Coordinates(Target):
    """The variables that a regression is sampled in. The graph can depend on the fields alone, so they are its key."""

    shape: tuple[int, int]
    """The numbers of features and of outputs."""

    @abstractmethod
    def declare(self, data: dict[str, Tensor]) -> Tensor:
        """Declare the variables, with all of their density, and return w."""

    def statistics(self, gram: Array, cross: Array, n: int) -> Arrays:
        """β·EᵀE and β·Eᵀy as `declare` and the quadrature want them."""
        return {"gram": gram, "cross": cross}

    @property
    def key(self) -> str:
        return repr(self)

    @property
    def entries(self) -> int:
        return self.shape[0] * self.shape[1]

    def example(self) -> Arrays:
        return self.statistics(np.eye(self.shape[0]), squeezed(np.ones(self.shape), self.shape), 1)

    def build(self) -> PyMCModel:
        import pymc as pm

        with pm.Model() as learner:
            pm.Deterministic("w", self.declare(data_variables(self.example())))
        return learner


def squeezed(values: Tensor, shape: tuple[int, int]) -> Tensor:
    """Drop the axis of outputs where there is just one."""
    return values[:, 0] if shape[1] == 1 else values


def diagonalised(gram: Array, cross: Array) -> dict[str, Array]:
    """EᵀE = U·diag(d)·Uᵀ and h = UᵀEᵀy, with U as `rotation`."""
    d, rotation = np.linalg.eigh(gram)
    return {"d": np.maximum(d, 0), "h": rotation.T @ cross, "rotation": rotation}
