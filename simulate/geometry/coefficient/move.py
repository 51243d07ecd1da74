"""A Metropolis move for π_t that does not slow down with t.

It lifts w to X(w) = (√t·r(w), w/s), where the thin, curved ridges of π_t are wide, and steps along that surface
(Zappa, Holmes-Cerfon and Goodman 2018; Au, Graham and Thiery 2023). The scales s say how far w may go where r is flat.
"""

import math
from typing import NamedTuple

import numpy as np

from simulate.geometry.coefficient import kernels
from simulate.geometry.coefficient.landscape import Indices, Landscape, Particles, squared
from simulate.values import Array

TOLERANCE = 1e-3
"""How well Newton's method must solve a step, in X. The rounding of X grows like √t, so it cannot be much tighter."""
ITERATIONS = 8
SPREADS = (0.7, 1.0)
"""The standard deviation of a step in X is log-uniform between these. At 1, a step would forget where it started."""
STEEPEST = 3.0
"""The most that the prior may pull on a coordinate of X: a step must not overshoot in a tail such as exp(−eʷ)."""


class Frame:
    """The factors Q·R of X's Jacobian at each particle. A step is a vector in the basis Q."""

    def __init__(self, particles: Particles, t: float, scales: Array) -> None:
        count, size, k = particles.jacobian.shape
        self.particles, self.root, self.scales = particles, math.sqrt(t), scales
        self.basis, self.log_det = np.zeros((count, size, k + size)), np.zeros(count)
        kernels.factorise(particles.jacobian, self.root, scales, self.basis, self.log_det)
        self.all = np.arange(count)

    def lifted(self, rows: Indices, residuals: Array, positions: Array) -> Array:
        """X(w′) − X(w), from each of `rows` to a w′ with these residuals."""
        change = self.root * (residuals - self.particles.residuals[rows])
        return np.concatenate([change, (positions - self.particles.positions[rows]) / self.scales[rows]], axis=1)

    def project(self, rows: Indices, lifted: Array) -> Array:
        projected = np.zeros((len(rows), self.basis.shape[1]))
        kernels.project(self.basis, rows, lifted, projected)
        return projected

    def drift(self, spread: Array) -> Array:
        """The mean of a step. With it, every move is accepted where X is linear and standard normal."""
        pull = np.clip(self.particles.gradient * self.scales, -STEEPEST, STEEPEST)
        lifted = np.concatenate([self.root * self.particles.residuals, -pull], axis=1)
        return np.asarray((np.sqrt(1 - spread**2) - 1) * self.project(self.all, lifted))


class Solved(NamedTuple):
    """Where Newton's method led. `error` is the least that it reached; the rest is zero where that was not enough."""

    error: Array
    positions: Array
    residuals: Array
    jacobian: Array


def move(landscape: Landscape, particles: Particles, t: float, scales: Array, rng: np.random.Generator) -> Indices:
    """Move each particle once, in place, with its own row of `scales`. Returns the rows that moved."""
    count, size = particles.positions.shape
    spread = np.exp(rng.uniform(math.log(SPREADS[0]), math.log(SPREADS[1]), (count, 1)))
    noise, threshold = rng.standard_normal((count, size)), -rng.exponential(size=(count,))

    here = Frame(particles, t, scales)
    error, *found = solve(landscape, here, here.all, here.drift(spread) + spread * noise)
    rows = np.flatnonzero(error < TOLERANCE)
    positions, residuals, jacobian = (part[rows] for part in found)
    log_prior, gradient = landscape.log_prior(positions)
    new = Particles(positions, log_prior, gradient, residuals, jacobian)

    there = Frame(new, t, scales[rows])
    way_back = -here.lifted(rows, residuals, positions)
    back = there.project(there.all, way_back)
    noise_back = (back - there.drift(spread[rows])) / spread[rows]
    # The ratio of π_t/|det R|, times that of the densities of the two steps.
    log_ratio = new.log_prior - particles.log_prior[rows] - t * (new.divergence - particles.divergence[rows])
    log_ratio += here.log_det[rows] - there.log_det + (squared(noise[rows]) - squared(noise_back)) / 2
    passed = np.flatnonzero(log_ratio > threshold[rows])

    # The move is reversible only where the same solver leads back. That is checked last, as it costs the most.
    undone = solve(landscape, there, passed, back[passed])
    miss = squared(there.lifted(passed, undone.residuals, undone.positions) - way_back[passed])
    accepted = passed[(undone.error < TOLERANCE) & (miss < (10 * TOLERANCE) ** 2)]
    particles.put(rows[accepted], new.take(accepted))
    return rows[accepted]


def rounding(landscape: Landscape, particles: Particles, t: float, scales: Array, rng: np.random.Generator) -> float:
    """The rounding error of X where it is worst: the upper quartile of what Newton's method leaves of short steps."""
    here = Frame(particles, t, scales)
    step = 0.1 * rng.standard_normal(particles.positions.shape)
    error = solve(landscape, here, here.all, step, tolerance=0).error
    solved = error[error < 30 * TOLERANCE]  # a larger error is a failure of the method
    return float(np.quantile(solved, 0.75)) if len(solved) else 0.0


def solve(landscape: Landscape, frame: Frame, rows: Indices, step: Array, tolerance: float = TOLERANCE) -> Solved:
    """Solve Qᵀ(X(w′) − X(w)) = step by Newton's method. A particle drops out once it arrives, or gets no nearer."""
    start, count = frame.particles, len(rows)
    shapes = (part.shape[1:] for part in (start.positions, start.residuals, start.jacobian))
    solved = Solved(np.full(count, np.inf), *(np.zeros((count, *shape)) for shape in shapes))
    # The first guess is w + R⁻¹·step. The lower block of Q is (s·R)⁻¹.
    lower = frame.basis[rows, :, start.residuals.shape[1] :]
    positions, going = start.positions[rows] + frame.scales[rows] * np.vecmat(step, lower), np.arange(count)
    for _ in range(ITERATIONS):
        residuals, jacobian = landscape.residuals(positions)
        gap = step[going] - frame.project(rows, frame.lifted(rows, residuals, positions))
        error = np.sqrt(squared(gap))
        nearer, arrived = error < solved.error[going], error < tolerance
        solved.error[going[nearer]] = error[nearer]
        if len(done := np.flatnonzero(arrived)):
            for part, found in zip(solved[1:], (positions, residuals, jacobian), strict=True):
                part[going[done]] = found[done]
        if not len(left := np.flatnonzero(nearer & ~arrived)):
            break
        going, rows, gap = going[left], rows[left], gap[left]
        kernels.newton_step(frame.basis, frame.scales, rows, frame.root, jacobian[left], gap)
        positions = positions[left] + gap
    return solved
