"""How much annealing a model gets, and what its runs add up to. No clock and no theory enters either."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simulate.geometry.coefficient.interval import Interval, fit
from simulate.geometry.coefficient.tracks import SIZES, CurveEnd, Effort, Track
from simulate.values import Array

RUNS = 4
"""The independent runs of a round."""
FIRST_MOVES = 3
SMALL = 8
"""Parameters. A larger model mixes more slowly."""
SECONDS, SECONDS_IF_LARGE = (36, 120), (60, 200)
"""The forecast time up to which rounds are added: to settle the multiplicity, and to narrow a wide interval."""
SECONDS_IF_TINY, TINY = 64, 22
"""To tell one logarithm from two, where a move costs so little. That takes a round more than telling one from none."""


class Size(NamedTuple):
    parameters: int
    residuals: int

    @property
    def cost(self) -> float:
        """Roughly the microseconds of a move, which grow with the entries of the Jacobian."""
        return 12 + self.parameters * self.residuals / 4


class Coefficient(NamedTuple):
    """What is known of a model's learning coefficient."""

    fit: Interval | None = None
    remark: str = ""
    """Why there is no fit, or why its curve stops early."""
    parameters: int = 0
    curve: Array = np.zeros((4, 0))
    """n, the free energy, the slope and its standard error."""


def tolerance(rlct: float) -> float:
    """The greatest half-width that counts as narrow."""
    return max(0.06, 0.05 * rlct)


def next_round(tracks: Sequence[Track], size: Size) -> Effort | None:
    """That of each of its runs: twice the last round's moves, or else as many. None if not needed, or too costly."""
    chains = 256 if size.parameters <= SMALL or size.cost < 50 else 128
    if any(track.ending in (CurveEnd.KINKED, CurveEnd.NO_START) for track in tracks):  # more moves would not mend these
        return None
    if len(tracks) < 2 * RUNS:
        return Effort(chains, 2 * tracks[-1].moves if tracks else FIRST_MOVES)
    found, last = conclude(tracks, size.parameters), tracks[-1].moves
    slope = np.clip(np.median(found.curve[2]) if found.curve.size else 1, 1, size.parameters)
    seconds = chains * 65 * math.sqrt(slope) * size.cost * 1e-6  # of one move at each of a run's 65·√slope stages
    affordable = (_seconds_allowed(found.fit, size) / seconds - sum(track.moves for track in tracks)) / RUNS
    # Without a fit, more runs of the same kind would not help: a faulty one would still count.
    choices = (2 * last, last) if found.fit else (2 * last,)
    return next((Effort(chains, moves) for moves in choices if moves <= affordable), None)


def _seconds_allowed(found: Interval | None, size: Size) -> float:
    cheap, most = SECONDS if size.parameters <= SMALL else SECONDS_IF_LARGE
    if found is None or found.half_width > tolerance(found.rlct):
        return most
    if size.cost < TINY and found.mean_multiplicity > 2:
        cheap = SECONDS_IF_TINY
    return cheap if size.parameters > SMALL or found.multiplicity_share < 0.9 else 0


def conclude(tracks: Sequence[Track], parameters: int) -> Coefficient:
    """From the runs with the last two numbers of moves."""
    tracks = [track for track in tracks if 2 * track.moves >= tracks[-1].moves]
    faults = [track for track in tracks if track.ending not in (CurveEnd.COMPLETE, CurveEnd.ROUNDING)]
    shortest = min(faults or tracks, key=lambda track: track.length)
    where = f"beyond n = {SIZES[shortest.length - 1]:.0e}, " if shortest.length else ""
    stop = "" if shortest.ending is CurveEnd.COMPLETE else where + shortest.ending.value
    found = None if faults else fit(tracks, parameters)
    moving = "" if found or faults else "the slope has not settled for long enough to give its limit"
    if found and parameters > SMALL:  # such a model's particles can lose the logarithm, and go straight to the limit
        found = found._replace(multiplicity_high=max(found.multiplicity_high, found.multiplicity + 2))
    return Coefficient(found, "; ".join(filter(None, [moving, stop])), parameters, _curve(tracks))


def _curve(tracks: Sequence[Track]) -> Array:
    """The mean of the runs, each weighted by its moves."""
    length, weights = min(track.length for track in tracks), np.array([track.moves for track in tracks], dtype=float)
    weights /= weights.sum()
    free_energy, slopes = np.array([(track.free_energy[:length], track.slope[:length]) for track in tracks]).swapaxes(
        0, 1
    )
    variance = weights @ (slopes - weights @ slopes) ** 2 / (len(tracks) - 1)
    return np.array([SIZES[:length], weights @ free_energy, weights @ slopes, np.sqrt(variance)])
