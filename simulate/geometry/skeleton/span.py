"""A few functions l(·, w_a) = log p(· | w_a) − log q that span l(·, w) for every w of interest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simulate.models.likelihoods import likelihood_of
from simulate.models.model import Model
from simulate.models.truths import AnyTruth, Dataset
from simulate.values import Array, Arrays

RUN = 2**14
"""The points that are worked on together, so that memory does not grow with n."""
_PANEL, _PRECISION = 32, 1e-8


@dataclass(frozen=True)
class LogRatio:
    """l for one learner against one truth."""

    truth: AnyTruth
    learner: Model

    def __call__(self, draws: Arrays, points: Dataset) -> Array:
        """As (points, draws)."""
        log_p = likelihood_of(self.learner).log_density(draws, points.x, points.y)
        with np.errstate(invalid="ignore"):  # NaN at a point that neither can give
            return np.subtract(log_p, self.truth.log_q(points.x, points.y)[:, None], out=log_p)

    def summed(self, draws: Arrays, points: Dataset) -> Array:
        return np.sum([self(draws, run).sum(axis=0) for run in points.runs(RUN)], axis=0)


@dataclass(frozen=True)
class Span:
    """The features φ(z) = l(z, anchors)·mixing are orthonormal over the sample of points that chose the anchors."""

    log_ratio: LogRatio
    anchors: Arrays
    mixing: Array

    def features(self, points: Dataset) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.log_ratio(self.anchors, points) @ self.mixing)


def pivots(matrix: Array) -> Iterator[tuple[int, float]]:
    """Columns in turn, each the farthest from the span of those before it, with that distance.

    This is a pivoted QR that can stop at the rank; LAPACK's would go on through all of a thousand columns. Like that
    one, it updates the distances alone, and the matrix only once for each panel of columns.
    """
    rest, left = np.array(matrix, order="F"), min(matrix.shape)
    while left:
        squares = np.einsum("ij,ij->j", rest, rest)
        basis, loadings = np.zeros((len(rest), _PANEL)), np.zeros((_PANEL, len(squares)))
        lost_in_rounding = _PRECISION * squares.max()
        for k in range(min(_PANEL, left)):
            column, left = int(np.argmax(squares)), left - 1
            residual = rest[:, column] - basis @ loadings[:, column]
            yield column, (distance := float(np.linalg.norm(residual)))
            basis[:, k] = direction = residual / distance
            loadings[k] = direction @ rest - direction @ basis @ loadings
            squares -= loadings[k] ** 2
            if squares.max() <= lost_in_rounding:
                break
        rest -= (loadings.T @ basis.T).T


def orthonormalised(columns: Array) -> tuple[Array, Array]:
    """Q, and the matrix that takes the columns to it."""
    from scipy.linalg import solve_triangular

    basis, triangle = np.linalg.qr(columns)
    return basis, solve_triangular(triangle, np.eye(len(triangle)))
