"""The target for any model: its own variables, and a likelihood that is a weighted sum over points."""

from dataclasses import dataclass

import numpy as np

from simulate.models.graph import X, Y, graph_of
from simulate.models.model import Model, PyMCModel, Tensor
from simulate.models.targets import LIKELIHOOD, Target
from simulate.values import Array, Arrays

WEIGHTS = "weights_data"
FEWEST_ROWS = 32
"""NUTS spends more on its own steps than on so many points, so one compiled function serves every smaller number."""


def padded_size(points: int) -> int:
    """The rows of the compiled function that serves a skeleton of so many points."""
    return max(1 << (points - 1).bit_length(), FEWEST_ROWS)


@dataclass(frozen=True)
class OnPoints(Target):
    model: Model
    size: int | None
    """The rows of the data, where they are fixed. Fewer points are filled up with copies that weigh nothing."""
    weighted: bool = True
    """If not, this is the learner just as its author wrote it."""
    is_padded: bool = False
    """Whether its size is a `padded_size`, and not that of one dataset."""

    @property
    def key(self) -> str:
        return f"{self.model.identity()} {self.size} {self.weighted} {self.is_padded}"

    @property
    def is_ours(self) -> bool:
        return not self.model.fingerprint

    def data(self, x: Array, y: Array, weights: Array) -> Arrays:
        rows = np.arange(self.size or len(y)) % len(y)
        data = {X: x[rows].astype(float), Y: y[rows]}
        return data | ({WEIGHTS: np.pad(weights, (0, len(rows) - len(y)))} if self.weighted else {})

    def example(self) -> Arrays:
        graph = graph_of(self.model)
        x, y = graph.x[: self.size], graph.y[: self.size]
        return self.data(x, y, np.ones(len(y)))

    def build(self) -> PyMCModel:
        import pymc as pm

        graph, data = graph_of(self.model), self.example()
        learner = graph.literal(data[X], data[Y])
        if self.weighted:
            learner.observed_RVs.pop()
            log_likelihood = graph.pointwise_at(*learner.free_RVs, learner[X], learner[Y])
            with learner:
                total = self.total(log_likelihood)
                # A point with no density must not give +∞ through a negative weight.
                pm.Potential(LIKELIHOOD, pm.math.switch(total < np.inf, total, -np.inf))
        return learner

    def total(self, log_likelihood: Tensor) -> Tensor:
        """From that of each point, in the model that is being built."""
        import pymc as pm

        return (pm.Data(WEIGHTS, self.example()[WEIGHTS]) * log_likelihood).sum()

    def recorded(self, learner: PyMCModel) -> list[str]:
        return self.model.recorded(learner)
