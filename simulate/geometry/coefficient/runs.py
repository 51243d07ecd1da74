"""The two tasks that a worker does for a model: choose its set of squares, and anneal on that once. Workers only."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from simulate.geometry.coefficient.annealing import Stage, anneal
from simulate.geometry.coefficient.divergence import Check, Divergence, Truly, divergence_of
from simulate.geometry.coefficient.few_squares import FewSquares, squares_of
from simulate.geometry.coefficient.move import TOLERANCE
from simulate.geometry.coefficient.reweighting import Visit, curve_of
from simulate.geometry.coefficient.tracks import SIZES, CurveEnd, Effort, Track
from simulate.models.model import Model
from simulate.values import Array

STARTS = 1024
PILOT = Effort(chains=64, moves=3)
PILOTS = 2
"""The most trial runs. Each shows where the last set of squares was blind, and the next one is chosen to see there."""
FLATTERY = 3
"""Where a trial run's particles have a true K so many times their squares', the next run has twice the points."""
CHECKED = 32
"""The particles of each stage whose true K is worked out."""
FACTOR = 20
"""The K that is annealed on matches the true one where each is within this factor of the other."""
MISMATCH = 0.1
"""The share of a stage's particles that need not match."""
LAST_CHECKS = 16
"""The end of a run is checked on so many times the points. A kink beyond the last point of the few squares also escapes
one fresh set of as many, half of the time."""
MARGIN = 2.0
"""The factor by which the annealing goes beyond the last n of its curve."""
FAR = 1e4
"""A slope that no model has. Particles get there when they are all in a mode where K is not zero."""


class Seen(NamedTuple):
    visit: Visit
    positions: Array
    ending: CurveEnd | None
    """What would be wrong with a curve that ended here."""


def choose_squares(model: Model, seed: np.random.SeedSequence) -> FewSquares | None:
    """First from the prior's draws, and then from the particles of a short run. A regression needs none."""
    divergence, rng = divergence_of(model), np.random.default_rng(seed)
    if (pointwise := divergence.pointwise) is None:
        return None
    with np.errstate(all="ignore"):
        positions = divergence.start(STARTS // 4, rng).positions
        # In general, 2d + 1 points tell apart the members of a family with d parameters.
        points, usual = pointwise.draw(positions, rng), 2 * divergence.graph.size + 6
        # Draws from a vague prior show nothing of the points that matter near the truth.
        positions, count = np.vstack([positions, divergence.around_truth(positions, rng)]), usual
        squares = squares_of(points, pointwise.residuals(positions, points), count)
        for _ in range(PILOTS):
            seen = list(_stages(divergence, squares, PILOT, rng))
            positions = np.vstack([positions, *(stage.positions[::4] for stage in seen)])
            failed = bool(seen) and seen[-1].ending in (CurveEnd.KINKED, CurveEnd.LOST)
            misled = failed or any(_misleads(stage.visit, divergence.graph.size) for stage in seen)
            count = min(2 * count, len(points.y)) if misled else count
            squares = squares_of(points, pointwise.residuals(positions, points), count, thrifty=count == usual)
            if not misled:
                break
    return squares


def _misleads(visit: Visit, parameters: int) -> bool:
    """Whether the particles are where the set of squares makes K look small, and it is not.

    That matters only on the steep way down to the truth, where the slope is above any that a settled model has.
    """
    steep = visit.t * visit.every.mean() > parameters
    return bool(steep and np.median(visit.truly - FLATTERY * visit.few) > 0)


def track(model: Model, squares: FewSquares | None, effort: Effort, seed: np.random.SeedSequence) -> Track:
    """One independent run. Its curve stops where it can no longer be trusted."""
    divergence, rng, curve = divergence_of(model), np.random.default_rng(seed), np.full((2, len(SIZES)), math.nan)
    with np.errstate(all="ignore"):
        seen = list(_stages(divergence, squares, effort, rng))
        ending = (seen[-1].ending or CurveEnd.COMPLETE) if seen else CurveEnd.NO_START
        while seen and seen[-1].ending:
            seen.pop()
        if seen and divergence.pointwise:
            checks = [divergence.check(seen[0].positions, rng) for _ in range(LAST_CHECKS)]
            while seen and _fails(seen[-1], checks):
                ending = CurveEnd.KINKED
                seen.pop()
        if seen:
            curve = np.where(seen[-1].visit.t >= MARGIN * SIZES, curve_of([stage.visit for stage in seen]), math.nan)
    if not divergence.start(1, rng).is_prior:
        curve[0] = math.nan
    return Track(curve[0], curve[1], ending, effort.moves)


def _stages(
    divergence: Divergence, squares: FewSquares | None, effort: Effort, rng: np.random.Generator
) -> Iterator[Seen]:
    """Up to the last n, or until ten stages in a row have something wrong: a poor match at small t can pass."""
    start, troubled, last_rounding = divergence.start(STARTS, rng), 0, 0.0
    check = divergence.check(start.positions, rng)
    for stage in anneal(divergence.landscape(squares), start, effort, rng):
        few = np.sort(rng.choice(len(stage.positions), CHECKED, replace=False))
        truly = check(stage.positions[few])
        visit = Visit(stage.t, stage.free_energy, stage.divergence, stage.divergence[few], truly.divergence)
        # Rounding grows with t, so it shows a stage ahead. A lone large error is a slow solve.
        rounded = stage.rounding > TOLERANCE / 10 and last_rounding > TOLERANCE / 300
        ending, last_rounding = CurveEnd.ROUNDING if rounded else _trouble(stage, visit.few, truly), stage.rounding
        yield Seen(visit, stage.positions[few], ending)
        troubled = troubled + 1 if ending and stage.t > 1 else 0
        if stage.t >= MARGIN * SIZES[-1] or troubled == 10 or ending is CurveEnd.ROUNDING:
            return


def _trouble(stage: Stage, stand_in: Array, truly: Truly) -> CurveEnd | None:
    if stage.t * stage.divergence.mean() > FAR:
        return CurveEnd.LOST
    if _mismatched(stage.t, stand_in, truly):
        return CurveEnd.KINKED
    return CurveEnd.STUCK if stage.acceptance < 0.05 else None


def _fails(stage: Seen, checks: Sequence[Check]) -> bool:
    pooled = Truly(*np.mean([check(stage.positions) for check in checks], axis=0))
    return _mismatched(stage.visit.t, stage.visit.few, pooled)


def _mismatched(t: float, stand_in: Array, truly: Truly) -> bool:
    """A difference in t·K of less than 1 hardly changes π_t."""
    apart = np.maximum(truly.divergence - FACTOR * stand_in, stand_in - FACTOR * truly.divergence) > 1 / t
    return bool(np.maximum(apart, truly.missed).mean() > MISMATCH)
