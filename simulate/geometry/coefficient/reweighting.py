"""From the stages of an annealing to F and its slope at any n, for the true K.

Together the stages are a sample of the density prior·Σ_s exp(F_s − t_s·K̃)/S, where K̃ is the K that was annealed on.
Weighting by exp(−n·K) over that gives π_n, even where K is a large multiple of K̃: other stages then serve.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from simulate.geometry.coefficient.tracks import SIZES
from simulate.values import Array


class Visit(NamedTuple):
    """What is kept of a stage."""

    t: float
    free_energy: float
    every: Array
    """K̃ of all its particles."""
    few: Array
    """K̃ of a few of them."""
    truly: Array
    """The true K of those few."""


def curve_of(visits: Sequence[Visit]) -> Array:
    """F and the slope at each of `SIZES`: those of K̃ from all particles, plus what K changes from the few."""
    every, few, truly = (np.concatenate(part) for part in list(zip(*visits, strict=True))[2:])
    of_every, of_few = _log_density(visits, every), _log_density(visits, few)
    return np.asarray(_moments(every, of_every) + _moments(truly, of_few) - _moments(few, of_few))


def _log_density(visits: Sequence[Visit], stand_in: Array) -> Array:
    """Of the pooled sample, relative to the prior. It is smooth in log K̃, so a grid of that serves for all."""
    t, free_energy = np.array([visit[:2] for visit in visits]).T
    logs = np.log(np.maximum(stand_in, 1e-9 / t[-1]))
    grid = np.arange(logs.min(), logs.max() + 0.02, 0.01)
    on_grid = logsumexp(free_energy - np.outer(np.exp(grid), t), axis=1, b=1 / len(t))
    return np.asarray(np.interp(logs, grid, on_grid))


def _moments(divergence: Array, log_density: Array) -> Array:
    count, finite, moments = len(divergence), np.isfinite(divergence), []
    divergence, log_density = divergence[finite], log_density[finite]
    for n in SIZES:
        log_weights = -n * divergence - log_density
        weights = np.exp(log_weights - (top := log_weights.max(initial=-np.inf)))
        moments.append([-top - np.log(weights.sum() / count), n * (weights @ divergence) / weights.sum()])
    return np.transpose(moments)
