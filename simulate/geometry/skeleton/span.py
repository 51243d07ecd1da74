"""A few functions l(·, w_a) = log p(· | w_a) − log q that span l(·, w) for every w of interest."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simulate.models.likelihoods import likelihood_of
from simulate.models.model import Model
from simulate.models.truths import AnyTruth, Dataset
from simulate.values import Array, Arrays

RUN = 2**14
"""The points that are worked on together, so that memory does not grow with n."""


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

    This is a pivoted QR that can stop at the rank; LAPACK's would go on through all of a thousand columns.
    """
    from scipy.linalg.blas import dger

    rest = np.array(matrix, order="F")
    for _ in range(min(rest.shape)):
        squares = np.einsum("ij,ij->j", rest, rest)
        column = int(np.argmax(squares))
        yield column, math.sqrt(squares[column])
        direction = rest[:, column] / math.sqrt(squares[column])
        rest = dger(-1.0, direction, direction @ rest, a=rest, overwrite_a=True)


def orthonormalised(columns: Array) -> tuple[Array, Array]:
    """Q, and the matrix that takes the columns to it."""
    from scipy.linalg import solve_triangular

    basis, triangle = np.linalg.qr(columns)
    return basis, solve_triangular(triangle, np.eye(len(triangle)))
