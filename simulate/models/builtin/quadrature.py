"""Gauss–Legendre nodes for a one-dimensional posterior, placed where its mass is."""

from collections.abc import Callable
from functools import cache

import numpy as np

from simulate.values import Array

_GRID = np.linspace(0, 1, 65)
_NEGLIGIBLE = 30.0


@cache
def unit_rule(nodes: int) -> tuple[Array, Array]:
    """Gauss–Legendre on [0, 1]."""
    points, weights = np.polynomial.legendre.leggauss(nodes)
    return (points + 1) / 2, weights / 2


def posterior_rule(
    log_density: Callable[[Array], Array], low: float, high: float, nodes: int
) -> tuple[Array, Array, float]:
    """Nodes, normalised log weights and the log integral of a density on [low, high]."""
    while True:
        grid = low + (high - low) * _GRID
        values = log_density(grid)
        first, last = np.flatnonzero(values >= values.max() - _NEGLIGIBLE)[[0, -1]]
        low, high = grid[max(first - 1, 0)], grid[min(last + 1, len(grid) - 1)]
        if last - first >= len(grid) // 4:
            break
    points, weights = unit_rule(nodes)
    points = low + (high - low) * points
    log_weights = log_density(points) + np.log((high - low) * weights)
    log_integral = float(np.logaddexp.reduce(log_weights))
    return points, log_weights - log_integral, log_integral
