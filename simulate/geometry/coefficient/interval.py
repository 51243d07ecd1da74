"""From independent runs to the learning coefficient, with an interval that spans the forms of the slope that fit.

Each form gives its own rlct, by generalised least squares, and counts by its weight times its likelihood.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simulate.geometry.coefficient.forms import Forms, forms_over
from simulate.geometry.coefficient.tracks import LOG_SIZES, Track
from simulate.values import Array

LEVEL = 0.99
SETTLING = 6
"""The fit starts so far in log n after the slope has reached half of its last value."""
LATER = 2
"""A second fit starts so many decades later, and counts as much: the first may still feel terms that no form has."""
FEWEST = 6
"""The decades of n that a fit needs."""
UNSEEN = 0.004
"""A standard deviation, as a share of rlct, for the bias that twice the moves do not show."""
POSSIBLE = 0.001
"""The range of the multiplicity holds each one that has at least this share."""


class Interval(NamedTuple):
    rlct: float
    low: float
    high: float
    multiplicity: int
    """The one that fits best."""
    multiplicity_share: float
    """How sure that is, from 0 to 1."""
    multiplicity_low: int
    multiplicity_high: int
    change: float
    """What twice the moves did to the slope. The interval counts it as error."""
    mean_multiplicity: float = 1.0

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2


class Noise(NamedTuple):
    """Of the runs' mean slope in each decade of n."""

    whitening: Array
    """It turns their errors into independent standard normals."""
    degrees: int


class Stretch(NamedTuple):
    """The forms, fitted from one decade on."""

    forms: Forms
    limits: Array
    shares: Array
    se: float
    """Of each limit."""
    change: float
    p_value: float
    """The chance of a worse fit than the best form's."""


def fit(tracks: Sequence[Track], parameters: int) -> Interval | None:
    """Nothing where too few decades of n follow any form. The tracks have two numbers of moves."""
    length = min(track.length for track in tracks)
    moves = np.array([track.moves for track in tracks], dtype=float)
    # The curve has two points in a decade, and neighbours share their particles. Each pair becomes one.
    slopes, log_n = _pairs(np.array([track.slope[:length] for track in tracks])), _pairs(LOG_SIZES[:length])
    if len(log_n) < FEWEST:
        return None
    mean = np.average(slopes, axis=0, weights=moves)
    settled = log_n[np.argmax(mean >= mean[-1] / 2)] + SETTLING
    starts = [start for start in range(len(log_n) - FEWEST + 1) if log_n[start] >= settled]
    stretches = [_stretch(slopes[:, k:], moves, forms_over(log_n[k:], log_n[starts[0]], parameters)) for k in starts]
    # The longest stretch that some form fits well; or failing that, the longest that one fits at all.
    for rarest in (0.1, 0.001):
        for k, stretch in enumerate(stretches):
            if stretch.p_value > rarest:
                return _combined(stretch, stretches[min(k + LATER, len(stretches) - 1)], 2 * len(tracks))
    return None


def _pairs(values: Array) -> Array:
    kept = values[..., values.shape[-1] % 2 :]
    return np.asarray((kept[..., ::2] + kept[..., 1::2]) / 2)


def _stretch(slopes: Array, moves: Array, forms: Forms) -> Stretch:
    from scipy.special import fdtrc

    noise, freedom, more = _noise(slopes, moves), slopes.shape[1] - 2, moves == moves.max()
    ones = noise.whitening.sum(axis=1)
    implied = (np.average(slopes, axis=0, weights=moves) + forms.gaps) @ noise.whitening.T
    limits = implied @ ones / (ones @ ones)
    misfit = np.sum((implied - np.outer(limits, ones)) ** 2, axis=1)
    widening = max(misfit.min() / freedom, 1)  # where even the best form misses, the noise was understated
    evidence = forms.weights * np.exp((misfit.min() - misfit) / widening / 2)
    change = float(slopes[more].mean() - slopes[~more].mean())
    p_value = float(fdtrc(freedom, noise.degrees, misfit.min() / freedom))
    return Stretch(forms, limits, evidence / evidence.sum(), math.sqrt(widening / (ones @ ones)), change, p_value)


def _combined(first: Stretch, later: Stretch, degrees: int) -> Interval:
    """The mean and the quantiles of a mixture of Student's t, one about each form's limit."""
    from scipy.optimize import brentq
    from scipy.special import stdtr

    rlct = max(float(first.shares @ first.limits + later.shares @ later.limits) / 2, 0)

    def share_below(value: float, less: float) -> float:
        # A bias that falls like 1/moves is 4/3 of the change, and half of the change gives about that at 99%.
        scores = ((value - one.limits) / math.hypot(one.se, one.change / 2, UNSEEN * rlct) for one in (first, later))
        below = [one.shares @ stdtr(degrees, score) for one, score in zip((first, later), scores, strict=True)]
        return float(np.mean(below) - less)

    reach = 100 * (1 + rlct + first.se + abs(first.change))
    low, high = (brentq(share_below, -reach, reach, args=(tail,)) for tail in ((1 - LEVEL) / 2, (1 + LEVEL) / 2))
    of_first, of_later = (np.bincount(one.forms.multiplicity, one.shares) for one in (first, later))
    possible = np.flatnonzero(np.maximum(of_first, of_later) >= POSSIBLE)
    multiplicity = int(np.argmax(of_first)), float(of_first.max()), int(possible[0]), int(possible[-1])
    mean = float(first.shares @ first.forms.multiplicity)
    return Interval(rlct, max(low, 0), max(high, 0), *multiplicity, first.change, mean)


def _noise(slopes: Array, moves: Array) -> Noise:
    """A run's errors are taken as AR(1) over the decades, with a variance in proportion to 1/moves.

    Where whole runs differ by more than that allows, as when particles keep to one branch, the excess is added.
    """
    runs, decades = slopes.shape
    errors = (slopes - np.average(slopes, axis=0, weights=moves)) * np.sqrt(moves[:, None] / moves.sum() / (runs - 1))
    variance = max(float(np.sum(errors**2)) / decades, 1e-12)
    correlation = np.clip(np.sum(errors[:, 1:] * errors[:, :-1]) / (decades - 1) / variance, 0, 0.9)
    covariance = variance * correlation ** np.abs(np.subtract.outer(range(decades), range(decades)))
    covariance += max(np.sum(errors.mean(axis=1) ** 2) - covariance.mean(), 0)
    return Noise(np.linalg.inv(np.linalg.cholesky(covariance)), (runs - 1) * decades // 2)
