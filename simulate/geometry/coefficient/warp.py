"""Coordinates v with w = centre + width·sinh(v), which are logarithmic away from the centre.

The mass of π_t often spreads over many powers of ten, along curves such as a·b = c or a² = b³. In logarithms those are
straight, so one step can cross what would take hundreds in w.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from simulate.geometry.coefficient.landscape import Landscape, Particles
from simulate.values import Array

TINY = 1e-12


class Warp(NamedTuple):
    centre: Array
    width: Array

    @classmethod
    def around(cls, cloud: Array, centres: Array) -> Self:
        """For each coordinate, the centre that the cloud gathers at, and the distance of its nearest tenth."""
        distances = np.abs(cloud - centres[:, None]) + TINY
        centre = np.choose(np.nanargmin(np.log(distances).mean(axis=1), axis=0), centres)
        return cls(centre, np.quantile(np.abs(cloud - centre), 0.1, axis=0) + TINY)

    def forward(self, positions: Array) -> Array:
        return np.asarray(np.arcsinh((positions - self.centre) / self.width))

    def backward(self, warped: Array) -> tuple[Array, Array]:
        """w, and dw/dv."""
        return self.centre + self.width * np.sinh(warped), self.width * np.cosh(warped)

    def of_landscape(self, landscape: Landscape) -> Landscape:
        def log_prior(warped: Array) -> Sequence[Array]:
            positions, stretch = self.backward(warped)
            values, gradient = landscape.log_prior(positions)
            return values + np.log(stretch).sum(axis=1), gradient * stretch + np.tanh(warped)

        def residuals(warped: Array) -> Sequence[Array]:
            positions, stretch = self.backward(warped)
            values, jacobian = landscape.residuals(positions)
            return values, jacobian * stretch[:, :, None]

        return Landscape(log_prior, residuals)

    def of_particles(self, plain: Particles) -> Particles:
        stretch = self.backward(warped := self.forward(plain.positions))[1]
        log_prior, gradient = plain.log_prior + np.log(stretch).sum(axis=1), plain.gradient * stretch + np.tanh(warped)
        return Particles(warped, log_prior, gradient, plain.residuals.copy(), plain.jacobian * stretch[:, :, None])

    def undone(self, warped: Particles) -> Particles:
        positions, stretch = self.backward(warped.positions)
        log_prior = warped.log_prior - np.log(stretch).sum(axis=1)
        gradient = (warped.gradient - np.tanh(warped.positions)) / stretch
        return Particles(positions, log_prior, gradient, warped.residuals, warped.jacobian / stretch[:, :, None])
