"""A few points that stand for many: K as a sum of a few squares."""

import math
from typing import NamedTuple

import numpy as np

from simulate.geometry.coefficient.landscape import Indices, squared
from simulate.values import Array

NEAR = 1e-6
"""Below this K, a position is near the truth: there its residuals are linear in log p to a part in a thousand."""
FAR_WEIGHT = 0.05
"""What the other positions count for. They matter only at small t, where reweighting makes up for a poor match."""
SPARE = 8
"""The points that are kept beyond those that span the positions near the truth."""


class Points(NamedTuple):
    """With the log density of each under the truth, q, and under what it was drawn from, m."""

    x: Array
    y: Array
    log_q: Array
    log_m: Array

    def take(self, rows: Indices) -> "Points":
        return Points(*(part[rows] for part in self))


class FewSquares(NamedTuple):
    points: Points
    weights: Array
    """The residuals of the points, times this matrix, have nearly the K of all the points."""


def squares_of(points: Points, residuals: Array, count: int, thrifty: bool = False) -> FewSquares:
    """The `count` points that best span `residuals`, (positions, points), by pivoted QR.

    With `thrifty` they are fewer where fewer serve. The positions must then show every way of being near the truth.
    """
    import scipy.linalg

    lengths = np.sqrt(squared(residuals))
    usable = np.isfinite(lengths) & (lengths > 0)
    directions, near = residuals[usable] / lengths[usable, None], lengths[usable] ** 2 / 2 < NEAR
    if thrifty and near.sum() > count:
        count = min(count, int(np.sum(scipy.linalg.svdvals(directions[near]) > 0.01)) + SPARE)
    directions = np.vstack(
        [directions * np.where(near, 1, FAR_WEIGHT)[:, None], np.zeros(len(points.y))]
    )  # never empty
    chosen = scipy.linalg.qr(directions, mode="r", pivoting=True)[1][:count]
    # Every point's residual is a combination of theirs, r = r_chosen·B; and ‖r_chosen·B‖ = ‖r_chosen·Rᵀ‖ for Bᵀ = Q·R.
    combination = np.linalg.lstsq(directions[:, chosen], directions, rcond=1e-6)[0]
    combination[:, chosen] = np.eye(count)
    return FewSquares(points.take(chosen), np.linalg.qr(combination.T, mode="r").T / math.sqrt(len(points.y)))
