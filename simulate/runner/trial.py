"""Once for each cell: whether its fits are made on the skeleton, and whether they need the moves into necks.

The trial's datasets give no row. If a row's own chains decided how it is sampled, that would be a bias.
"""

import math
from collections.abc import Iterator
from itertools import accumulate, islice, tee
from typing import NamedTuple

import numpy as np

from simulate.experiment.cells import Cell
from simulate.geometry.skeleton.pilot import Pilot
from simulate.inference.posing import pose
from simulate.inference.tempering import resample
from simulate.measures.sketch import Sketch
from simulate.models.likelihoods import rows_of
from simulate.runner.attempts import fitter_of

_CHANCES = 3
"""The datasets of which one must bear the skeleton out."""
_PARTICLES, _MARGIN = 256, 2
"""The particles chose the skeleton, so its errors can be that much smaller there than in a fit."""
_DRAWS, _HARMLESS = 8000, 0.001
"""Plain NUTS has shown no bias where twice this share of its draws diverged."""


class Finding(NamedTuple):
    fits_skeleton: bool = False
    enters_necks: bool = False


class _Fitted(NamedTuple):
    is_confirmed: bool
    divergences: int


def try_skeleton(cell: Cell, pilot: Pilot, rng: np.random.Generator) -> Finding:
    """The particles come first, since they need nothing compiled. Each question takes only the fits that it needs."""
    for_check, for_necks = tee(_plain_fits(cell, pilot, rng))
    if not _holds_on_particles(pilot, cell.learner.beta, rng):
        return Finding()
    if not any(fit.is_confirmed for fit in islice(for_check, _CHANCES)):
        return Finding()
    draws = cell.tuning.chains * cell.tuning.draws
    fits = math.ceil(_DRAWS / draws)
    so_far = accumulate(fit.divergences for fit in islice(for_necks, fits))
    return Finding(True, cell.engine.enters_necks and any(count > _HARMLESS * fits * draws for count in so_far))


def _holds_on_particles(pilot: Pilot, beta: float, rng: np.random.Generator) -> bool:
    """With kinks, it does not."""
    skeleton, particles = pilot.skeleton, pilot.particles
    # The posteriors of all datasets together are about as wide as one at half the β.
    log_weights = particles.log_likelihood / 2 - particles.log_density
    if not (usable := np.isfinite(log_weights)).any():
        return False
    log_weights = np.where(usable, log_weights, -np.inf)
    draws = rows_of(particles.values, resample(np.exp(log_weights - log_weights.max()), _PARTICLES, rng))
    sketches = (Sketch(skeleton, skeleton.span.log_ratio.truth.draw(rng), rng) for _ in range(_CHANCES))
    return any(sketch.is_finite and sketch.confirms(draws, _MARGIN * beta) for sketch in sketches)


def _plain_fits(cell: Cell, pilot: Pilot, rng: np.random.Generator) -> Iterator[_Fitted]:
    """Chains go farther than particles, and in a network with several inputs they find the skeleton's false peaks."""
    while True:
        dataset = pilot.skeleton.span.log_ratio.truth.draw(rng)
        if not (sketch := Sketch(pilot.skeleton, dataset, rng)).is_finite:
            yield _Fitted(False, 0)
            continue
        posed = pose(cell.learner, cell.engine, dataset, cell.true_values, sketch.weighted_points())
        problem = posed.problem(int(rng.integers(2**63)), cell.tuning.chains, None)
        (fit,) = fitter_of(cell.engine, posed.target, cell.tuning)([problem])
        draws = fit.draws()
        divergences = 0 if draws.diverging is None else int(draws.diverging.sum())
        yield _Fitted(sketch.confirms(draws.pooled(), cell.learner.beta), divergences)
