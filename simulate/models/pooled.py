"""A regression's dataset with Gaussian features, drawn in a time that does not grow with n.

A point's features and noise are then independent standard normals. The matrix of k such points is Q·R, where R is
Bartlett's triangular factor of a Wishart matrix, and Q is uniformly random with orthonormal columns. The rows of R have
the sums of products of those k points, which is all that a regression's posterior depends on. So Q is drawn only when
the points themselves are asked for.
"""

from functools import cached_property

import numpy as np

from simulate.models.truths import RegressionDataset, RegressionTruth
from simulate.values import Array

# Stored rows are replayed from their index, so this may not change under the name `wishart`.
APART = 4096
"""The first points are drawn one by one, as a sample for the measures."""


class PooledDataset(RegressionDataset):
    """Its features and its noise hold the points that are apart, and then the rows of R. Its x and y are whole."""

    def __init__(self, truth: RegressionTruth, rng: np.random.Generator, g: Array) -> None:
        features, size, self._n = truth.model.shape[0], sum(truth.model.shape), truth.n
        diagonal = np.sqrt(rng.chisquare(self.pooled - np.arange(size)))
        factor = np.triu(rng.standard_normal((size, size)), 1) + np.diag(diagonal)
        x, noise = np.hsplit(np.vstack([rng.standard_normal((APART, size)), factor]), [features])
        rows = truth.steered(x.copy(), noise.copy(), g)
        self.truth, self.gram, self.cross = rows.truth, rows.gram, rows.cross
        self.features, self.noise, self.raw_noise = rows.features, rows.noise, rows.raw_noise
        self._rows, self._seed = (rows.x, rows.y), rng.integers(2**63)

    @property
    def n(self) -> int:
        return self._n

    @property
    def apart(self) -> int:
        return APART

    @cached_property
    def x(self) -> Array:  # type: ignore[override]
        return self._whole[0]

    @cached_property
    def y(self) -> Array:  # type: ignore[override]
        return self._whole[1]

    @cached_property
    def _whole(self) -> list[Array]:
        """Q is a Gaussian matrix, made orthonormal."""
        gaussian = np.random.default_rng(self._seed).standard_normal((self.pooled, len(self.features) - APART))
        triangle = np.linalg.cholesky(gaussian.T @ gaussian).T
        return [
            np.concatenate([rows[:APART], gaussian @ np.linalg.solve(triangle, rows[APART:])]) for rows in self._rows
        ]
