"""What a pilot tempers: a few points that stand for the mean of l over the truth.

Where l has low rank, they are a skeleton. Elsewhere no few points give that mean: its noise moves the peak far from the
truth, and negative weights let the tempering run away. The points then carry l − (e^l − 1) in place of l. That has the
same mean, as far as the truth's points reach the learner's mass; and at any points, it is highest where l is zero.
"""

from dataclasses import dataclass

import numpy as np

from simulate.models.model import Tensor
from simulate.models.points import WEIGHTS, OnPoints
from simulate.models.truths import AnyTruth, Dataset
from simulate.values import Array, Arrays

_LOG_Q, _PINNING = "log_q_data", "pinning_data"
_HIGHEST = 30
"""Of l in e^l, which must not overflow."""


@dataclass(frozen=True)
class Rough(OnPoints):
    @property
    def key(self) -> str:
        return f"{super().key} rough"

    def data(self, x: Array, y: Array, weights: Array) -> Arrays:
        data = super().data(x, y, weights)
        return {**data, **dict.fromkeys([_LOG_Q, _PINNING], np.zeros_like(data[WEIGHTS]))}

    def pinned(self, truth: AnyTruth, points: Dataset, weights: Array) -> Arrays:
        """The data for l − (e^l − 1), at as many points as the target has rows."""
        return {**self.data(points.x, points.y, weights), _LOG_Q: truth.log_q(points.x, points.y), _PINNING: weights}

    def total(self, log_likelihood: Tensor) -> Tensor:
        import pymc as pm

        log_q, pinning = (pm.Data(name, self.example()[name]) for name in (_LOG_Q, _PINNING))
        ratio = pm.math.exp(pm.math.minimum(log_likelihood - log_q, _HIGHEST))
        return super().total(log_likelihood) - (pinning * (ratio - 1)).sum()
