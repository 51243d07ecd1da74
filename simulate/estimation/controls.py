"""Control variates: functions of a dataset whose mean is zero by the way it is drawn. They use no theory."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from simulate.models.truths import RegressionDataset
from simulate.values import Array


class Polar(NamedTuple):
    """g = along · axis + across, where the truth is √n·w0 = distance · axis."""

    distance: float
    along: float
    axis: Array
    across: Array

    @property
    def g(self) -> Array:
        return self.along * self.axis + self.across


QUADRATIC = 3
"""So many of the controls, at the front, are all that a regular model needs in the limit."""

_BENDS = np.array([2, 0.7, 6])
_LEADING = 3


def control_variates(polar: Polar, dataset: RegressionDataset, radial: bool) -> Array:
    """The most useful come first, since a small cell can afford only a few."""
    x, r2, size = polar.along, float(np.vdot(polar.across, polar.across)), polar.axis.size
    radius, shifted = r2 - (size - 1), polar.distance + x
    # E[∇·F(g) − g·F(g)] = 0 for any smooth field F (Stein). These fields point along the estimate √n·w0 + g, and
    # along the axis, and fade with the estimate's squared length s.
    s = shifted**2 + r2
    fade = 1 / (1 + s / (size * _BENDS))
    slope = -(fade**2) / (size * _BENDS)
    stein = np.column_stack([(size - x * shifted - r2) * fade + 2 * s * slope, 2 * shifted * slope - x * fade]).ravel()
    # The inputs and the raw noise are independent of g, so any function of g may multiply their fluctuations.
    trace, aa, ac, cc = _fluctuations(polar, dataset)
    own = shifted**2 * aa + 2 * shifted * ac + cc
    quadratic, bounded = ((), ()) if radial else _directional(polar.g.ravel()[:_LEADING])
    first = [[x * x - 1, radius, x], quadratic, stein[:4], trace, cc, x * ac, x * x * aa, aa, fade[0] * own]
    second = [stein[4:], fade[0] * trace, bounded, ac, x * aa, fade[0] * (shifted * aa + ac), fade[0] ** 2 * own]
    third = [x * trace, r2 * trace, x * cc, [x**3 - 3 * x, x * radius, (x * x - 1) * radius]]
    return np.concatenate([*first, *second, *third])


def _directional(g: Array) -> tuple[Array, Array]:
    """Hermite polynomials and cosines in the leading entries of g, for priors that tell directions apart."""
    from scipy.special import ndtr

    pairs, orders = _indices(len(g))
    quadratic = np.concatenate([(np.outer(g, g) - np.eye(len(g)))[pairs], g])
    return quadratic, np.cos(np.pi * orders * ndtr(g)).prod(axis=1)


@cache
def _indices(size: int) -> tuple[tuple[Array, ...], Array]:
    orders = sorted((order for order in np.ndindex((5,) * size) if 0 < sum(order) <= 4), key=sum)
    return np.triu_indices(size), np.array(orders)


def _fluctuations(polar: Polar, dataset: RegressionDataset) -> Array:
    """Two matrices of mean zero, EᵀE/n − I and the mean of (ξ² − 1)·eeᵀ, as (contraction, matrix).

    The contractions are the trace, and the forms in (axis, axis), (axis, across) and (across, across).
    """
    features, noise, gram = dataset.features, dataset.raw_noise, dataset.gram
    n, outputs = noise.shape
    directions = np.stack([polar.axis, polar.across])
    scores = np.einsum("dno,no->dn", features @ directions, noise)
    flat = directions.reshape(2, -1)
    forms = flat @ (gram @ directions).reshape(2, -1).T
    trace = np.einsum("nj,nj->n", features, features) @ np.einsum("no,no->n", noise, noise)
    upper = ([0, 0, 1], [0, 1, 1])
    of_inputs = [np.trace(gram) - n * len(gram), *(forms - n * flat @ flat.T)[upper]]
    of_noise = [trace - outputs * np.trace(gram), *(scores @ scores.T - forms)[upper]]
    return np.asarray(np.column_stack([of_inputs, of_noise]) / math.sqrt(n))
