"""What one run of the annealing leaves: its curve over n, and why that ends where it does."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from simulate.values import Array

SIZES = 10 ** (np.arange(37) / 2)
"""The n of a curve: 1, 3.2, 10, … 10¹⁸. Beyond that, √n·r is lost in the rounding of float64."""
LOG_SIZES = np.log(SIZES)


class Effort(NamedTuple):
    chains: int
    moves: int
    """For each chain, at each stage."""


class CurveEnd(Enum):
    """Each value ends a sentence about the n at which a curve stops."""

    COMPLETE = "the curve is complete"
    ROUNDING = "rounding errors swamp the likelihood"
    STUCK = "the particles no longer move"
    KINKED = "a few points no longer stand for the likelihood, as in a model with kinks"
    LOST = "the particles have not found the truth, which the prior may all but exclude"
    NO_START = "the divergence from the truth is infinite at every draw from the prior"


class Track(NamedTuple):
    free_energy: Array
    """F(n) = −log ∫ prior·exp(−n·K) at each of `SIZES`, and NaN beyond the end."""
    slope: Array
    """dF/d log n, which is the mean of n·K."""
    ending: CurveEnd
    moves: int
    """For each chain at each stage."""

    @property
    def length(self) -> int:
        return int(np.isfinite(self.slope).sum())
