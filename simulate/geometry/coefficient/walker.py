"""The moves of a stage: in plain or in logarithmic coordinates, and at the scales that have served the model best."""

from typing import NamedTuple

import numpy as np

from simulate.geometry.coefficient.landscape import Landscape, Particles
from simulate.geometry.coefficient.move import move, rounding
from simulate.geometry.coefficient.scales import Scales
from simulate.geometry.coefficient.warp import Warp
from simulate.values import Array

PROBES = 32
"""The particles that are probed for rounding."""
LEAST_WARPED = 0.03
"""The smallest scale in logarithmic coordinates."""
SELDOM = 0.35
"""After a stage that accepted fewer moves than this, each is followed by a short one. That goes nowhere, but costs half
as much, is nearly always accepted, and renews t·K, whose noise is that of the slope."""


class Walk(NamedTuple):
    positions: Array
    """The state after each move, chain by chain."""
    divergence: Array
    acceptance: float


class Walker:
    def __init__(self, landscape: Landscape, starts: Array, centres: Array, rng: np.random.Generator) -> None:
        self._landscape, self._centres, self._rng = landscape, centres, rng
        low, high = np.quantile(starts, [0.25, 0.75], axis=0)
        self._spread = np.maximum((high - low) / 1.35, 1e-12)  # a normal's quartiles are 1.35 sd apart
        self._plain, self._warped = Scales(self._spread), Scales(np.ones(starts.shape[1]))
        self._owed, self._acceptance = 0.0, 1.0

    def walk(self, particles: Particles, t: float, moves: int) -> Walk:
        """Move the particles in place."""
        cloud = particles.positions.copy()
        ordered, warp = np.sort(cloud, axis=0), Warp.around(cloud, self._centres)
        states, divergence, ranks, accepted = [], [], _ranks(ordered, cloud), 0.0
        for _ in range(moves):
            if self._warp_is_due():
                scales, warped = self._warped, warp.of_particles(particles)
                entries, drawn = scales.draw(len(cloud), LEAST_WARPED, warp.forward(cloud), self._rng)
                moved = move(warp.of_landscape(self._landscape), warped, t, drawn, self._rng)
                particles.put(moved, warp.undone(warped.take(moved)))
            else:
                scales = self._plain
                entries, drawn = scales.draw(len(cloud), _least(t), cloud, self._rng)
                moved = move(self._landscape, particles, t, drawn, self._rng)
            before, ranks = ranks, _ranks(ordered, particles.positions)
            scales.learn(entries, np.mean((ranks - before) ** 2, axis=0))
            if self._acceptance < SELDOM:
                move(self._landscape, particles, t, np.tile(_least(t) * self._spread, (len(cloud), 1)), self._rng)
                ranks = _ranks(ordered, particles.positions)
            states.append(particles.positions.copy())
            divergence.append(particles.divergence)
            accepted += len(moved) / len(cloud) / moves
        self._acceptance = accepted
        return Walk(np.concatenate(np.swapaxes(states, 0, 1)), np.ravel(divergence, order="F"), accepted)

    def rounding(self, particles: Particles, t: float) -> float:
        few = particles.take(np.linspace(0, len(particles.positions) - 1, PROBES).astype(int))
        scales = self._plain.draw(PROBES, _least(t), particles.positions, self._rng)[1]
        return rounding(self._landscape, few, t, scales, self._rng)

    def _warp_is_due(self) -> bool:
        """The two kinds of move take turns, in proportion to their merit, and each has at least one in five."""
        self._owed += np.clip(self._warped.merit / (self._warped.merit + self._plain.merit), 0.2, 0.8)
        due, self._owed = divmod(self._owed, 1)
        return bool(due)


def _least(t: float) -> float:
    """A residual that is quadratic in w is flat over t^(−1/4), and this is a little less."""
    return float(min(0.25, t**-0.3))


def _ranks(ordered: Array, positions: Array) -> Array:
    """(d, particles), from 0 to 1. Jumps are measured in these, so that small scales count as much as large ones."""
    pairs = zip(ordered.T, positions.T, strict=True)
    return np.array([np.searchsorted(among, values) / len(ordered) for among, values in pairs])
