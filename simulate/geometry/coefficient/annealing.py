"""Sequential Monte Carlo from the prior through π_t ∝ prior(w)·exp(−t·K(w)), for ever larger t.

Each stage draws a few chains from all the states of the last, and keeps every state that they pass through.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simulate.geometry.coefficient.landscape import Landscape
from simulate.geometry.coefficient.tracks import Effort
from simulate.geometry.coefficient.walker import Walker
from simulate.inference.tempering import resample
from simulate.values import Array

STEP = 0.7
"""The rise in log t, times the standard deviation of t·K: about two thirds of the weighted particles still count."""
SMOOTH = 1e8
"""Below this t, rounding is not looked for."""
BURN_IN = 8
"""The stages that are spent at the first t, where the starts are not draws from the prior."""


class Stage(NamedTuple):
    """Equally weighted particles from π_t, with their K."""

    t: float
    free_energy: float
    """−log ∫ prior·exp(−t·K). It lacks a constant where the starts were not draws from the prior."""
    positions: Array
    divergence: Array
    acceptance: float
    rounding: float
    """The rounding error of √t·r. Moves fail as it nears their tolerance."""


class Start(NamedTuple):
    positions: Array
    is_prior: bool
    """Whether they are draws from the prior. If not, the first stage has to find it."""
    centres: Array
    """Positions at which a singularity may lie, a row each. They only guide the moves."""


def anneal(landscape: Landscape, start: Start, effort: Effort, rng: np.random.Generator) -> Iterator[Stage]:
    """Stages without end, from a t at which π_t is nearly the prior; or none, where K is finite at no start."""
    positions, divergence = start.positions, landscape.at(start.positions).divergence
    if not (finite := np.isfinite(divergence)).any():
        return
    walker, last, free_energy = Walker(landscape, positions[finite], start.centres, rng), 0.0, 0.0
    t, settling = 0.1 / max(float(np.median(divergence[finite])), 0.2), 0 if start.is_prior else BURN_IN
    while True:
        weights = np.exp(-(t - last) * (divergence - divergence.min()))
        free_energy += (t - last) * divergence.min() - math.log(weights.mean())
        particles = landscape.at(positions[resample(weights, effort.chains, rng)])
        for _ in range(settling + 1):
            positions, divergence, acceptance = walker.walk(particles, t, effort.moves)
        rounding = walker.rounding(particles, t) if t > SMOOTH else 0.0
        yield Stage(t, free_energy, positions, divergence, acceptance, rounding)
        last, t, settling = t, t * math.exp(STEP / _spread(t * divergence)), 0


def _spread(energy: Array) -> float:
    """The standard deviation of t·K is about the root of its mean. It is less in particles that lag behind π_t, and
    those need short steps the most; but beyond a mean of 100 they are lost, and had better be so quickly."""
    return max(1, float(energy.std()), math.sqrt(min(float(energy.mean()), 100)))
