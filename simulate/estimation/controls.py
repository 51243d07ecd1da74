"""Control variates: functions of a dataset whose mean is zero by the way it is drawn. They use no theory."""

import math
from typing import NamedTuple

import numpy as np

from simulate.models.regression import RegressionDataset
from simulate.values import Array


class Polar(NamedTuple):
    """g = along · axis + across, with the two uniform numbers that gave `along` and ‖across‖."""

    uniform: Array
    along: float
    axis: Array
    across: Array

    @property
    def g(self) -> Array:
        return self.along * self.axis + self.across


_WAVES = np.array(sorted(((j, k) for j in range(5) for k in range(4) if 0 < j + k <= 4), key=sum))
_PAIRS = np.triu_indices(3)


def control_variates(polar: Polar, dataset: RegressionDataset) -> Array:
    """The most useful come first, since a small cell can afford only a few."""
    x, r2 = polar.along, float(np.vdot(polar.across, polar.across))
    radial = r2 - (polar.axis.size - 1)
    waves = np.cos(np.pi * _WAVES * polar.uniform).prod(axis=1)
    # The inputs and the raw noise are independent of g, so any function of g may multiply their fluctuations.
    trace, aa, ac, cc = _fluctuations(polar, dataset)
    # Where the prior is not radial, the direction of g matters too.
    leading = np.resize(polar.g.ravel(), 3)
    products = np.outer(leading, leading) - np.equal.outer(*[np.arange(3) % polar.axis.size] * 2)
    return np.concatenate(
        [
            [x * x - 1, radial, x],
            *(trace, waves[:5], aa, cc, x * ac, waves[5:], x * x * aa, x * aa, ac, x * trace, r2 * trace, x * cc),
            [x**3 - 3 * x, x * radial, (x * x - 1) * radial],
            *(leading, products[_PAIRS]),
        ]
    )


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
    return np.column_stack([of_inputs, of_noise]) / math.sqrt(n)
