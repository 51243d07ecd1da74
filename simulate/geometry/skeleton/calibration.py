"""A sample of a dataset's own points, weighted so that it has the whole dataset's Σ φ. Surveys call this calibration.

It needs two to eight times the points of a skeleton. But its weights stay near the inverse chances of being drawn, so
it is far more accurate in what the features miss, and has no false peaks.
"""

import numpy as np

from simulate.inference.tempering import resample
from simulate.values import Array

_EVEN = 0.3
"""What every point gets beside its leverage, as a multiple of the mean leverage."""


def whitening_of(gram: Array) -> Array:
    """What makes the features orthonormal over a dataset. Over its rarest points they can be far from that."""
    squares, axes = np.linalg.eigh(gram)
    kept = squares > 1e-14 * squares[-1]
    return np.asarray(axes[:, kept] / np.sqrt(squares[kept]))


def drawn_by_leverage(leverages: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """So many different rows, and the inverse of each one's chance. Those that stand out most are sure to be drawn."""
    sizes = leverages + (_EVEN * leverages.mean() or 1)
    falling = np.sort(sizes)[::-1]
    # With the first k sure, the others share the remaining draws.
    scales = (count - np.arange(count)) / np.cumsum(falling[::-1])[::-1][:count]
    chances = np.minimum(sizes * scales[np.argmax(falling[:count] * scales <= 1)], 1)
    rows = resample(chances, count, rng)
    return rows, 1 / chances[rows]


def calibrated(counts: Array, features: Array, total: Array) -> Array:
    """The weights nearest to `counts` under which the features sum to `total`. A point that was sure keeps its 1."""
    spread = np.sqrt(counts * (counts - 1))
    return np.asarray(counts + spread * np.linalg.lstsq(features.T * spread, total - counts @ features)[0])
