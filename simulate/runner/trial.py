"""Once for each cell: on which weighted points its fits are made, and whether they need the moves into necks.

The trial's datasets give no row. If a row's own chains decided how it is sampled, that would be a bias.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, cycle, islice, repeat, tee
from typing import NamedTuple

import numpy as np

from simulate.experiment.cells import Cell
from simulate.geometry.skeleton.pilot import Pilot
from simulate.geometry.skeleton.stiffness import has_necks
from simulate.inference.posing import pose
from simulate.inference.tuning import THOROUGH, THRIFTY, Moves, Tuning
from simulate.measures.sketch import Sketch
from simulate.models.graph import graph_of
from simulate.models.likelihoods import rows_of
from simulate.models.points import padded_size
from simulate.models.truths import Dataset
from simulate.models.work import Work, work_of
from simulate.runner.attempts import fitter_of

_MOST_FITTED = 2
"""Of the ways. Each costs a compilation, in the trial and for a row."""
_MARGINS = (16, 2)
"""The particles chose the skeleton's points, so their errors can be that much smaller there than in a fit: at the
farthest draws, since chains go farther, and at typical ones. To fail only when fitted wastes a compilation."""
_MOST_FITS = 8
_AFFORDABLE = 40_000
"""The shared work of one gradient, times the trial's fits: about three seconds, which no skeleton saves."""
_OVERHEAD = 4
"""Shared work is many small steps, and can take this many times longer than as much work on points."""
_HARMLESS = 0.005
"""Of a wary chain's draws. Regular models show none, and plain NUTS has shown no bias at ten times this share."""
_LONGEST_CHAIN = 1000
"""A cell with longer ones is tried with the usual length, which costs a compilation but bounds the time."""


class Finding(NamedTuple):
    ways: tuple[int, ...] = ()
    into_necks: Moves | None = None


class _Fitted(NamedTuple):
    is_confirmed: bool
    divergences: int


def try_ways(cell: Cell, pilot: Pilot, ways: Sequence[int], rng: np.random.Generator) -> Finding:
    """The first that holds, and the one after it. The particles come first, since they need nothing compiled."""
    tuning = cell.tuning if cell.tuning.draws <= _LONGEST_CHAIN else cell.engine.tuning(cell.target)
    tuning = tuning._replace(is_wary=cell.engine.enters_necks)
    hopeful = (way for way in ways if _two_of_three(_on_particles(pilot, way, cell.learner.beta, rng)))
    for way in islice(hopeful, _MOST_FITTED):
        work = work_of(graph_of(cell.learner.model))
        count = int(np.clip(_AFFORDABLE // max(work.shared, 1), 1, _MOST_FITS))
        for_check, for_necks = tee(islice(_plain_fits(cell, tuning, pilot, way, rng), count))
        if _two_of_three(cycle(fit.is_confirmed for fit in for_check)):  # of fewer than three, the first decides
            diverges = cell.engine.enters_necks and _often_diverge(for_necks, count, tuning)
            moves = _affordable_moves(work, cell.n, padded_size(way or pilot.skeleton.size)) if diverges else None
            return Finding(tuple(ways[ways.index(way) :][:_MOST_FITTED]), moves)
    # Trial fits on all the points would cost too much, and so would the thorough moves.
    needs_moves = cell.engine.enters_necks and has_necks(pilot, cell.learner.beta, rng)
    return Finding(into_necks=THRIFTY if needs_moves else None)


def _affordable_moves(work: Work, n: int, rows: int) -> Moves:
    """The thorough ones double all the work, so the points that are left out must pay for that."""
    return THOROUGH if (n - 2 * rows) * work.per_point >= _OVERHEAD * work.shared else THRIFTY


def _two_of_three(checks: Iterator[bool]) -> bool:
    first, second = islice(checks, 2)
    return first if first == second else next(checks)


def _often_diverge(fits: Iterable[_Fitted], count: int, tuning: Tuning) -> bool:
    so_far = accumulate(fit.divergences for fit in fits)
    return any(total > _HARMLESS * count * tuning.chains * tuning.draws for total in so_far)


def _on_particles(pilot: Pilot, way: int, beta: float, rng: np.random.Generator) -> Iterator[bool]:
    """Whether one dataset after another bears the way out. With kinks, they do not."""
    skeleton, particles = pilot.skeleton, pilot.particles
    if not len(rows := particles.typical(rng)):
        return repeat(False)
    draws = rows_of(particles.values, rows)
    sketches = (Sketch(skeleton, dataset, rng, way) for dataset in _datasets(pilot, rng))
    return (sketch.is_finite and sketch.confirms(draws, beta, (1, 1) if way else _MARGINS) for sketch in sketches)


def _plain_fits(cell: Cell, tuning: Tuning, pilot: Pilot, way: int, rng: np.random.Generator) -> Iterator[_Fitted]:
    """Chains go farther than particles, and in a network with several inputs they find the skeleton's false peaks."""
    for dataset in _datasets(pilot, rng):
        if not (sketch := Sketch(pilot.skeleton, dataset, rng, way)).is_finite:
            yield _Fitted(False, 0)
            continue
        posed = pose(cell.learner, cell.engine, dataset, cell.true_values, sketch.weighted_points)
        problem = posed.problem(int(rng.integers(2**63)), tuning.chains, None)
        (fit,) = fitter_of(cell.engine, posed.target, tuning)([problem])
        draws = fit.draws()
        divergences = 0 if draws.diverging is None else int(draws.diverging.sum())
        yield _Fitted(sketch.confirms(draws.pooled(), cell.learner.beta), divergences)


def _datasets(pilot: Pilot, rng: np.random.Generator) -> Iterator[Dataset]:
    return map(pilot.skeleton.span.log_ratio.truth.draw, repeat(rng))
