"""Whether a cell's posteriors have necks, from the pilot's particles alone.

The *stiffness* at a position is the trace of the likelihood's Fisher information there, with each coordinate in units
of its posterior standard deviation. One step size suits all of a posterior only if that is much the same everywhere.
"""

import numpy as np

from simulate.geometry.skeleton.pilot import Pilot
from simulate.models.likelihoods import values_at
from simulate.values import Array

_POINTS, _NUDGE = 256, 1e-4
_UNEVEN = 1.5
"""The 95th percentile of the stiffness, over its median. Regular models have 1.0 to 1.3 at large n."""
_STIFF = 4
"""That percentile, for each parameter. An uncorrelated normal posterior has at most 1."""


def has_necks(pilot: Pilot, beta: float, rng: np.random.Generator) -> bool:
    positions = pilot.particles.positions[pilot.particles.typical(rng)]
    if not len(positions):
        return False
    median, high = np.quantile(_stiffness(pilot, positions, beta), [0.5, 0.95])
    return bool(high > max(_UNEVEN * median, _STIFF * positions.shape[1]))


def _stiffness(pilot: Pilot, positions: Array, beta: float) -> Array:
    log_ratio, points = pilot.skeleton.span.log_ratio, pilot.points.rows(slice(_POINTS))
    nudges = np.diag(_NUDGE * positions.std(axis=0))
    here, *nearby = (log_ratio(values_at(log_ratio.learner, positions + nudge), points) for nudge in [0, *nudges])
    with np.errstate(invalid="ignore"):  # a point may have no density
        slopes = np.nan_to_num((nearby - here) / _NUDGE, posinf=0, neginf=0)
    return np.asarray(beta * log_ratio.truth.n * (slopes**2).mean(axis=1).sum(axis=0))
